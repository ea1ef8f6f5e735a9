/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/stream/telemetry.h"

#include "etf/term.h"
#include "etf/writer.h"
#include "event/coverage/term_cut.h"
#include "secrets/hide.h"

/* The agent picks fewer details than this. */
#define MOST_DETAILS 48

typedef struct {
    EtfAtom key;
    EtfTerm value;
} Detail;

/* A match specification gives 'EXIT' for a value that is missing, and ours gives false for one that
 * is of another type. */
static bool is_absent(EtfTerm value)
{
    static const char *const words[] = { "EXIT", "false", "nil", "undefined", NULL };
    EtfToken atom;
    return etf_match(value, ETF_ATOM, &atom) && etf_atom_is_one_of(atom.atom, words);
}

static bool has_key(const Detail *details, size_t count, EtfAtom key)
{
    while (count > 0 && !etf_atoms_equal(details[count - 1].key, key))
        count--;
    return count > 0;
}

/* What follows the path is parameters, and a match specification cannot cut those off. A password
 * is hidden first, since it may have a `?` or `#` and is known only by the `@` after it. */
static void write_url(GByteArray *out, EtfTerm url, const Secrets *secrets)
{
    g_autoptr(GByteArray) hidden = secrets ? secrets_hide_in_term(secrets, url) : NULL;
    if (hidden)
        url = term_in(hidden);
    EtfToken text;
    uint32_t size = 0;
    if (!etf_match(trace_is_term_cut(url) ? trace_term_cut_start(url) : url, ETF_BINARY, &text))
        text = (EtfToken){ .data.bytes = url.start };
    while (size < text.count && text.data.bytes[size] != '?' && text.data.bytes[size] != '#')
        size++;
    etf_write_binary(out, text.data.bytes, size);
}

static void write_details(GByteArray *out, EtfTerm picked, const Secrets *secrets)
{
    Detail details[MOST_DETAILS];
    size_t count = 0;
    EtfElements elements = etf_elements(picked);
    for (EtfTerm element, pair[2]; count < MOST_DETAILS && etf_next_element(&elements, &element);) {
        EtfToken key;
        if (etf_tuple(element, pair, 2) && !is_absent(pair[1]) &&
            etf_match(pair[0], ETF_ATOM, &key) && !has_key(details, count, key.atom))
            details[count++] = (Detail){ key.atom, etf_alone(pair[1]) };
    }
    if (count > 0)
        etf_write_list(out, (uint32_t)count);
    for (size_t i = 0; i < count; i++) {
        etf_write_tuple(out, 2);
        etf_write_atom(out, details[i].key);
        if (etf_atom_is(details[i].key, "url"))
            write_url(out, details[i].value, secrets);
        else
            etf_write_term(out, details[i].value);
    }
    etf_write_u8(out, TAG_NIL_EXT);
}

void telemetry_add_record(const Hook *hook, const TraceEvent *event, const Secrets *secrets,
                          const EventSink *sink)
{
    if (!etf_is_atom(hook->kind, "telemetry") || !hook->parts[1].start)
        return;
    g_autoptr(GByteArray) details = g_byte_array_new();
    write_details(details, hook->parts[1], secrets);
    sink_add_event(sink, event, "telemetry", (EtfTerm[]){ hook->parts[0], term_in(details) }, 2);
}
