/* Reads the file of redact --cookie-file.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <glib.h>

/* The cookie, which the caller frees. NULL if the file holds anything else, since a cookie that is
 * misread would stay in the trace. The error never quotes the file. */
char *read_cookie_file(const char *path, GError **error);
