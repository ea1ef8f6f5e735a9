/* Tells who has filled a mailbox.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/story/writer.h"

/* Adds a detail for each of the kinds of process that had the most messages in it at its peak. */
void write_senders(const Writer *writer, ProcessId process);
