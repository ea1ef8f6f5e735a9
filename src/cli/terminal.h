/* Prepares text for the stream that it goes to. On a terminal it gets colour and fits the width.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/lines/tone.h"

#include <stdio.h>

/* A zeroed one is any stream that is no terminal. */
typedef struct {
    bool has_colour;
    size_t width; /* in columns, or 0 for no limit */
} Terminal;

/* It honours NO_COLOR and TERM=dumb. */
Terminal terminal_of(FILE *stream);

/* Appends text in the tone's colour. Control characters and invalid bytes become U+FFFD, so that no
 * text can command a terminal. */
void terminal_add(GString *out, Terminal terminal, Tone tone, const char *text, size_t size);

/* Appends a line with its end. What is too wide of `prose` goes on in further lines, which are
 * indented. It is broken only at spaces, and nothing of it is left out. */
void terminal_add_line(GString *out, Terminal terminal, Tone tone, const char *lead,
                       const char *prose);
