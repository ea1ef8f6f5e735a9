/* The term reader and the printer, on one encoded term.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "support.h"

#include "etf/embedded.h"
#include "etf/term.h"
#include "syntax/print.h"

static bool is_outside(void *data G_GNUC_UNUSED, const EtfToken *token, const uint8_t *end)
{
    return token->end > end;
}

static void check_reading(EtfTerm term)
{
    EtfReader by_token = etf_reader(term), skipping = etf_reader(term);
    EtfToken token;
    while (etf_next(&by_token, &token))
        REQUIRE(token.start < token.end && token.end <= term.end);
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
