/* How a frame is held in a capture: as an exported PDU that names our dissector.
 * That link type saves to pcapng, merges with network captures and suits extcap.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "framing/frame.h"

#define TRACE_PDU_HEADER_SIZE 16
#define TRACE_MOST_CAPTURE_HEADER (TRACE_PDU_HEADER_SIZE + TRACE_DAMAGE_HEADER_SIZE)

/* Writes what stands before the frame's own bytes, and returns its size. */
size_t trace_capture_header(uint8_t header[TRACE_MOST_CAPTURE_HEADER], const TraceFrame *frame);

/* Where the frame starts in an exported PDU; 0 if that is not one of ours. */
size_t trace_capture_payload(const uint8_t *bytes, size_t size);

/* The length on the wire, which is more than is captured of a record that is too large. */
uint32_t trace_capture_length(const TraceFrame *frame, size_t header_size);
