/* One frame, as the parts of the erltrace dissector share it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/field.h"
#include "report/damage.h"
#include "report/frame.h"

typedef struct {
    packet_info *pinfo;
    tvbuff_t *tvb;
    TermBytes source; /* the buffer that the record's term is in */
    Damage damage;
    ReportFrame report;
} EventFrame;
