/* Reads one trace file, in order and at random.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "compat/wiretap.h"

wtap_open_return_val reader_open(wtap *wth, int file_type, bool after_damage, int *err,
                                 char **err_info);
