/* Refuses files that hold trace events in a form that we do not read. Wireshark would only say that
 * they are no capture files, and this says what they are and what to do.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "compat/wiretap.h"

/* A wiretap open routine, which never accepts a file. */
wtap_open_return_val refusal_open(wtap *wth, int *err, char **err_info);
