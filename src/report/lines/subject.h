/* What the Subject column has for a frame.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/frame.h"
#include "syntax/text.h"

/* The one word that the frame is about: a message's tag inside OTP's wrapping, a reply's request's
 * tag, or a function's name. Adds nothing if there is none. */
void report_add_subject(Text *text, const ReportFrame *frame);

/* The subject for people, in which a spawn gives the function that it will run, and a log event its
 * level. */
void report_add_shown_subject(Text *text, const ReportFrame *frame);
