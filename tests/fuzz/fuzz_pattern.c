/* The pattern parsers and the matcher. The input is a pattern, a NUL and a term.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "support.h"

#include "syntax/pattern/pattern.h"

#define MOST_MATCHES 16

static void search(const EtfPattern *pattern, EtfTerm term)
{
    EtfMatch matches[MOST_MATCHES];
    size_t count = etf_pattern_find(pattern, term, matches, MOST_MATCHES);
    REQUIRE(count <= MOST_MATCHES && (count > 0) == etf_pattern_occurs(pattern, term));
    for (size_t i = 0; i < count; i++) {
        EtfTerm bytes = matches[i].bytes;
        REQUIRE(term.start <= bytes.start && bytes.start < bytes.end && bytes.end <= term.end);
        REQUIRE(i == 0 || matches[i - 1].bytes.start <= bytes.start);
        /* What matches does so without its surroundings too. */
        REQUIRE(!matches[i].is_encoding || etf_pattern_occurs(pattern, bytes));
    }
}

static void parse_and_search(const char *text, const EtfStyle *style, EtfTerm term)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(EtfPattern) pattern = etf_pattern_new(text, style, &error);
    REQUIRE(!pattern != !error);
    if (pattern) {
        search(pattern, term);
        return;
    }
    TEXT_ON_STACK(message, 200);
    text_add(&message, error->message);
    require_harmless(&message);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const char source[] = "-record(r, {a, b}). -record(r, {a}). -record(none, {}).";
    const uint8_t *nul = size > 0 ? memchr(bytes, 0, size) : NULL;
    if (!nul)
        return 0;
    g_autofree char *text = g_strdup((const char *)bytes);
    EtfTerm term = { nul + 1, bytes + size };
    EtfRecords *records = etf_records_new();
    etf_records_parse(records, "fuzz.hrl", source, strlen(source));
    parse_and_search(text, &(EtfStyle){ .syntax = &etf_erlang, .records = records }, term);
    parse_and_search(text, &(EtfStyle){ .syntax = &etf_elixir, .records = records }, term);
    etf_records_free(records);
    return 0;
}
