/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/states/path.h"

#include "etf/term.h"
#include "syntax/escape.h"

#define LONGEST_KEY 200

EtfAtom path_step_name(const PathStep *step, const EtfRecords *records)
{
    EtfToken name;
    EtfTerm fields;
    if (!etf_match(step->label, ETF_ATOM, &name))
        return (EtfAtom){ 0 };
    if (step->kind == STEP_BY_KEY)
        return name.atom;
    if (!records || step->position < 2 ||
        !etf_records_find(records, name.atom, step->size - 1, &fields))
        return (EtfAtom){ 0 };
    for (uint32_t position = 2; etf_peek(fields, &name) && position < step->position; position++)
        fields.start = name.end;
    return name.atom;
}

/* Any other name could be mistaken for several steps. */
static bool is_word(EtfAtom name)
{
    for (uint32_t i = 0; i < name.size; i++) {
        if (!g_ascii_isalnum(name.bytes[i]) && name.bytes[i] < 0x80 &&
            !memchr("_@?!$", name.bytes[i], 5))
            return false;
    }
    return name.size > 0;
}

/* A binary is spelled as in Elixir, and a string as in Erlang, so both are in plain quotes. */
static void add_key(Text *text, EtfTerm key, const EtfStyle *style)
{
    EtfToken binary;
    bool is_text = etf_match(key, ETF_BINARY, &binary) &&
                   etf_text_kind(&binary, binary.end, binary.count) != ETF_NOT_TEXT;
    EtfStyle own = { is_text ? &etf_elixir : etf_plain_style.syntax,
                     .is_hidden = style->is_hidden };
    Text part = text_part(text, LONGEST_KEY);
    etf_print(&part, key, &own);
    text_join(text, &part);
}

void path_add_step(Text *text, const PathStep *step, bool is_first, const EtfStyle *style)
{
    EtfAtom name = path_step_name(step, style->records);
    if (is_word(name)) {
        text_add(text, is_first ? "" : ".");
        etf_add_name(text, name);
        return;
    }
    text_add_char(text, step->kind == STEP_INTO_TUPLE ? '{' : '[');
    if (step->kind == STEP_BY_KEY)
        add_key(text, step->label, style);
    else
        text_add_uint(text, step->position);
    text_add_char(text, step->kind == STEP_INTO_TUPLE ? '}' : ']');
}

void path_add(Text *text, const Path *path, const EtfStyle *style)
{
    if (path->length == 0)
        text_add_char(text, '.');
    for (size_t i = 0; i < path->length; i++)
        path_add_step(text, &path->steps[i], i == 0, style);
}
