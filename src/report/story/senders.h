/* Tells who has filled a mailbox, or fed a process that grows.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/story/writer.h"

/* Adds a detail for each of the kinds of process that sent the most of these messages. */
void write_senders(const Writer *writer, ProcessId process, Arrivals which);
