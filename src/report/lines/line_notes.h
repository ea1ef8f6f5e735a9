/* The remarks in brackets that a frame's line has from the analysis. Each function adds nothing if
 * the frame has no such remark.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/damage.h"
#include "report/frame.h"
#include "syntax/print.h"

/* What a reader must not miss, with a space after it: "[no reply] ". */
void report_add_warnings(Text *line, const ReportFrame *frame, Damage damage);

/* The frames that this one is tied to: " [reply #12, 49 µs]". */
void report_add_links(Text *line, const ReportFrame *frame, const EtfStyle *style);
