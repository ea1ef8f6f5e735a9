/* Reads one trace file, in order and at random.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "compat/wiretap.h"

typedef enum {
    START_AT_RECORD,
    START_INSIDE_RECORD,
    START_DAMAGED
} ReaderStart;

wtap_open_return_val reader_open(wtap *wth, int file_type, ReaderStart start, int *err,
                                 char **err_info);
