/* One frame, as the parts of the erltrace dissector share it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/field.h"
#include "trace/protocol.h"
#include "trace/record.h"

typedef struct {
    packet_info *pinfo;
    tvbuff_t *tvb;
    TermBytes source;
    TraceRecord record;
    TraceMessage message; /* of a send or receive */
} EventFrame;
