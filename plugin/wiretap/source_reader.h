/* Lets Wireshark open inputs whose frames have to be made or merged first: a whole run of ttb or
 * inviso, given by one of its .ti files; a probe log; or a file that is packed.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "compat/wiretap.h"

/* A wiretap open routine. If it accepts the file, it attaches a reader to `wth` and marks the file
 * as being of `source_type`, or of `file_type` if it is one trace that wiretap could unpack. */
wtap_open_return_val source_reader_open(wtap *wth, int file_type, int source_type, int *err,
                                        char **err_info);
