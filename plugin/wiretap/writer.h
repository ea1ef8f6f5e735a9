/* Lets Wireshark save frames as a trace file that dbg reads. Damaged, cut and malformed frames are
 * replaced by records of their loss, with a warning. Saving fails on a packet of another protocol,
 * and on a record of which only the start was captured.
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#include "compat/wiretap.h"

/* Returns 0 if packets of this encapsulation may be ours, or else a wiretap error code. */
int writer_can_write(int encapsulation);
CompatOpenResult writer_open(wtap_dumper *dumper, int *err, char **err_info);
