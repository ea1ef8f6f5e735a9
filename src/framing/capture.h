/* Wraps a frame as a packet of a Wireshark capture. The packet is an "exported PDU": a short header
 * that names the dissector to call, and then the record. That link type saves to pcapng, merges
 * with network captures and suits extcap.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "framing/frame.h"

#define TRACE_PDU_HEADER_SIZE 16
#define TRACE_MOST_CAPTURE_HEADER (TRACE_PDU_HEADER_SIZE + TRACE_DAMAGE_HEADER_SIZE)

/* Writes what stands before the frame's own bytes in a packet, and returns its size. That is the
 * PDU header and, for damage, the header that frame.h describes. */
size_t trace_capture_header(uint8_t header[TRACE_MOST_CAPTURE_HEADER], const TraceFrame *frame);

/* Returns the offset just after the PDU header, or 0 if the packet is not one of ours. */
size_t trace_capture_payload(const uint8_t *bytes, size_t size);

/* The packet's original length, for the capture's "length on the wire". It is more than the
 * captured length if only the start of a record was kept. `header_size` is what
 * trace_capture_header returned. */
uint32_t trace_capture_length(const TraceFrame *frame, size_t header_size);

/* What the header of damage says: where it began in its file, and how many bytes it covered. */
static inline uint64_t trace_capture_damage_offset(const uint8_t header[TRACE_DAMAGE_HEADER_SIZE])
{
    return etf_u64(header + 1);
}

static inline uint64_t trace_capture_damage_size(const uint8_t header[TRACE_DAMAGE_HEADER_SIZE])
{
    return etf_u64(header + 1 + sizeof(uint64_t));
}
