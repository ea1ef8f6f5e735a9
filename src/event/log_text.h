/* Writes a traced program's text as one line, with each run of blanks and line ends as one space.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "syntax/print.h"

/* From a string, a binary, an atom or a deep list of those. */
void trace_add_chardata(Text *text, EtfTerm chardata);

/* From a span of UTF-8. */
void trace_add_line(Text *text, EtfTerm bytes);

/* As io_lib:format would, except that widths and precisions are ignored. */
void trace_add_formatted(Text *text, EtfTerm format, EtfTerm arguments, const EtfStyle *style);
