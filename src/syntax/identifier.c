/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/identifier.h"

static void add_number(Text *text, uint64_t number)
{
    text_add_char(text, '.');
    text_add_uint(text, number);
}

void etf_add_identifier_numbers(Text *text, const EtfToken *identifier, EtfSpelling spelling)
{
    const EtfIdentifier *id = &identifier->id;
    text_add_char(text, '<');
    if (spelling == ETF_LOCAL || !id->node.bytes)
        text_add_char(text, '0');
    else
        etf_add_name(text, id->node);

    if (identifier->kind == ETF_REF) {
        for (size_t i = 0; i < identifier->count && !text->cut; i++) {
            size_t word = spelling == ETF_FILE_ORDER ? i : identifier->count - 1 - i;
            add_number(text, etf_u32(id->words + 4 * word));
        }
    } else {
        add_number(text, id->number);
        if (identifier->kind == ETF_PID)
            add_number(text, id->serial);
    }
    text_add_char(text, '>');
}

void etf_add_identifier(Text *text, const EtfToken *identifier, EtfSpelling spelling)
{
    if (identifier->kind == ETF_REF)
        text_add(text, "#Ref");
    else if (identifier->kind == ETF_PORT)
        text_add(text, "#Port");
    etf_add_identifier_numbers(text, identifier, spelling);
}
