/* Lets Wireshark read one trace file, both in order and by random access.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "compat/wiretap.h"

/* How the file must start to be accepted. These select the three tests in framing/detect.h. */
typedef enum {
    START_AT_RECORD,
    START_INSIDE_RECORD,
    START_DAMAGED
} ReaderStart;

/* A wiretap open routine. If it accepts the file, it attaches a reader to `wth` and marks the file
 * as being of `file_type`. */
wtap_open_return_val reader_open(wtap *wth, int file_type, ReaderStart start, int *err,
                                 char **err_info);
