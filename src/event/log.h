/* Puts what was logged into words. logger passes it on unformatted, as {string, Text},
 * {Format, Arguments} or {report, Report}.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "syntax/print.h"

/* Adds it as one line. A format's widths and precisions are ignored. */
void trace_add_log_text(Text *text, EtfTerm logged, const EtfStyle *style);

/* Adds the characters of a string, a binary, an atom or a deep list of those, as one line. */
void trace_add_chardata(Text *text, EtfTerm chardata);
