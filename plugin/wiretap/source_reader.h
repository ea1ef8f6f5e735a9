/* Reads frames that no one file holds as they are: a whole ttb run, or a probe log.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "compat/wiretap.h"

wtap_open_return_val source_reader_open(wtap *wth, int file_type, int *err, char **err_info);
