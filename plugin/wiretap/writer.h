/* Writes frames back as a trace file that dbg reads.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "compat/wiretap.h"

int writer_can_write(int encapsulation);
CompatOpenResult writer_open(wtap_dumper *dumper, int *err, char **err_info);
