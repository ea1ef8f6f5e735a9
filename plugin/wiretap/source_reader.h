/* Lets Wireshark open inputs whose frames have to be made or merged first: a whole run of ttb or
 * inviso, given by one of its .ti files; a probe log; or traces that are packed in a way
 * that Wireshark does not know.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "compat/wiretap.h"

/* A wiretap open routine. If it accepts the file, it attaches a reader to `wth` and marks the file
 * as being of `file_type`. */
wtap_open_return_val source_reader_open(wtap *wth, int file_type, int *err, char **err_info);
