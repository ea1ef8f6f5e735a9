/* What a colleague would want in a ticket: what went wrong in a trace and why, or the causes and
 * the consequences of one frame. The command and Wireshark both show this.
 *
 * It is planned from the analysis of the whole file, which keeps no payloads. So it must then be
 * shown the frames that it quotes.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/problems/problems.h"
#include "report/story/outline.h"
#include "syntax/print.h"

typedef struct Explanation Explanation;

typedef struct {
    FrameNumber frame;  /* NO_FRAME for the whole trace */
    bool is_unabridged; /* if not, it keeps to about two screens */
    EtfStyle style;
    ProblemRules rules;
} ExplainRequest;

Explanation *explanation_new(const Analysis *analysis, ExplainRequest request);
void explanation_free(Explanation *explanation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Explanation, explanation_free)

/* Frames that it does not want may be left out. */
bool explanation_wants(const Explanation *explanation, FrameNumber frame);
void explanation_see(Explanation *explanation, const ReportFrame *frame);

/* Call it once, after the frames. Gives OutlineRows, which the explanation owns. */
const GArray *explanation_finish(Explanation *explanation);
