/* Writes the details that tell where a process waits, and what keeps a server from answering.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/story/writer.h"

/* Where the process stands when the trace ends, and likewise for what it waits for from there. */
void write_chain_of_waits(const Writer *writer, uint32_t depth, ProcessId process);

/* Where the server of a request was while that waited for so long, and what it had lent. Returns
 * whether the trace shows any of that. */
bool write_servers_whereabouts(const Writer *writer, uint32_t depth, FrameNumber request,
                               ProcessId server, int64_t wait);

/* Who had borrowed from the server before this frame, and never gives back. */
void write_borrowers(const Writer *writer, uint32_t depth, ProcessId server, FrameNumber before);

/* Quotes the record that stills_whereabouts gives, with words that suit its kind. */
void write_look(const Writer *writer, uint32_t depth, const char *who, EventId look);
