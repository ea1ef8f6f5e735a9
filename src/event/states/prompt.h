/* What a server's callback is asked to handle. gen_statem calls that an event, and a gen_server's
 * callbacks have it in their names and arguments. A prompt borrows the record's bytes.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/term.h"
#include "syntax/text.h"

#include <glib.h>

typedef enum {
    PROMPT_CALL,
    PROMPT_CAST,
    PROMPT_INFO,
    PROMPT_TIMEOUT, /* of a gen_statem, whose callback is not shown the timer's message */
    PROMPT_PHOENIX, /* Phoenix has taken it out of a message that the callback is not shown */
    PROMPT_OWN,     /* no message: a continue, an internal event, or the entry into a state */
} TracePromptKind;

typedef struct {
    TracePromptKind kind;
    EtfTerm content;
    EtfTerm caller; /* the From of a call */
} TracePrompt;

static inline bool trace_prompt_names_message(const TracePrompt *prompt)
{
    return prompt->kind == PROMPT_CALL || prompt->kind == PROMPT_CAST ||
           prompt->kind == PROMPT_INFO;
}

/* False unless `type` is one of gen_statem's types of event. */
bool trace_prompt_of_event(TracePrompt *prompt, EtfTerm type, EtfTerm content);

/* The message that the prompt came in, if it names that. Any other prompt gives a term that only an
 * equal prompt gives. It is written to `room`, and valid until that changes. */
EtfTerm trace_prompt_message(const TracePrompt *prompt, GByteArray *room);

/* Adds the word that a reader would call a prompt by, if it has one: its leading atom, or the name
 * of a struct or of Phoenix's event. No other text counts, since it could be a secret. */
void trace_add_topic(Text *text, const TracePrompt *prompt);
