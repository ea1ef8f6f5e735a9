/* A module that gets a VM to run a script of ours while its kernel starts. No flag of erl does that
 * so early: -eval and -s come after the boot script, and with it after a release's applications.
 *
 * It takes the name of user_sup, whose start/0 the kernel calls once on every boot. Files, sockets
 * and the code server work by then. The module that -user names, as iex does, has not run yet, nor
 * has any other application.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <glib.h>

#define STAND_IN_FILE "user_sup.beam"

/* The file must be in a folder named erltrace-SOMETHING on the code path, with the script. That
 * gives a fun, which is called with the result of file:path_script/2. The caller frees the bytes.
 */
GByteArray *stand_in_module(const char *script);
