/* The term reader and the printer, on one encoded term.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "support.h"

#include "etf/checked.h"
#include "etf/embedded.h"
#include "etf/term.h"
#include "syntax/print.h"

static bool is_outside(void *data G_GNUC_UNUSED, const EtfToken *token, const uint8_t *end)
{
    return token->end > end;
}

static bool is_same_node(EtfAtom a, EtfAtom b)
{
    return a.bytes == b.bytes && a.size == b.size && a.latin1 == b.latin1;
}

/* The reader's shortcuts must give what its full decoder does. */
static void check_token(const EtfToken *token, const uint8_t *end)
{
    EtfToken full;
    REQUIRE(etf_read_checked(token->start, end, &full).status == ETF_OK);
    REQUIRE(token->kind == full.kind && token->count == full.count &&
            token->children == full.children && token->end == full.end);
    REQUIRE(etf_is((EtfTerm){ token->start, end }, full.kind));
    if (etf_is_identifier(token))
        REQUIRE(is_same_node(token->id.node, full.id.node) &&
                token->id.creation == full.id.creation);
    if (token->kind == ETF_PID)
        REQUIRE(token->id.number == full.id.number && token->id.serial == full.id.serial);
    if (token->kind == ETF_REF)
        REQUIRE(token->id.words == full.id.words);
}

static void check_reading(EtfTerm term)
{
    EtfReader by_token = etf_reader(term), skipping = etf_reader(term);
    EtfToken token;
    while (etf_next(&by_token, &token)) {
        REQUIRE(token.start < token.end && token.end <= term.end);
        check_token(&token, term.end);
    }
    etf_skip_until(&skipping, 0);
    REQUIRE(by_token.at == skipping.at && by_token.status == skipping.status);
}

static void check_printing(EtfTerm term, const EtfStyle *style)
{
    TEXT_ON_STACK(line, 4000);
    TEXT_ON_STACK(label, 23);
    etf_print(&line, term, style);
    etf_print_entry(&label, term, style);
    require_harmless(&line);
    require_harmless(&label);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    EtfEnvelope envelope;
    etf_envelope_open(&envelope, bytes, size, 1 << 16);
    check_reading(envelope.term);
    check_printing(envelope.term, &etf_plain_style);
    check_printing(envelope.term, &(EtfStyle){ .syntax = &etf_erlang });
    check_printing(envelope.term, &(EtfStyle){ .syntax = &etf_elixir });
    check_printing(envelope.term,
                   &(EtfStyle){ .syntax = &etf_elixir, .local_node = ETF_ATOM_OF("a@h") });
    REQUIRE(!etf_search(envelope.term, is_outside, NULL));
    etf_envelope_clear(&envelope);
    return 0;
}
