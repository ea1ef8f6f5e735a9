/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/redact/kept.h"

#include "cli/redact/numbers.h"
#include "etf/alias.h"
#include "etf/bytes.h"
#include "etf/term.h"
#include "event/coverage/notice.h"
#include "syntax/escape.h"

#define MOST_NOTED 1000
#define MOST_NAMED 8

/* Texts */

/* Each word of ours is of letters or is a number, and may have a sign after it. Any other word
 * starts a name, a path or a term of the traced system. */
#define OWN_WORDS                                                                                  \
    "(?:(?:\\(?[A-Za-z-][\\w-]*(?:'s|\\))?|\"[a-z]+\"(?= from)|[+-]?[0-9]{1,9}(?:\\.[0-9]+)?)?"    \
    "[,.:;]?(?: |\\z))*"

/* The start of a notice's text, after any node's name, that quotes nothing of the traced system. */
static EtfTerm own_words(const TraceEvent *event)
{
    TraceNotice notice = trace_notice_parse(event);
    EtfToken text;
    if (!etf_match(event->elements[ELEMENT_TEXT], ETF_BINARY, &text))
        return (EtfTerm){ 0 };
    /* A fault's description can start with a plain word. */
    if (notice.kind == NOTICE_AWAITED_CRASH || notice.kind == NOTICE_AWAITED_ERROR ||
        notice.kind == NOTICE_AWAITED_SLOW)
        return notice.words;
    const uint8_t *start = text.data.bytes + notice.node.size;
    g_autoptr(GRegex) pattern = g_regex_new(OWN_WORDS, G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int size = 0;
    if (g_regex_match_full(pattern, (const char *)start, text.end - start, 0, 0, &match, NULL))
        g_match_info_fetch_pos(match, 0, NULL, &size);
    return (EtfTerm){ start, start + size };
}

/* The file of a frame {Module, Function, Arity, Location}. Absent for any other term. */
static EtfTerm file_of_frame(const EtfToken *token, const uint8_t *end)
{
    EtfTerm term = { token->start, end }, frame[4];
    EtfToken file;
    TraceMfa mfa;
    bool has_file = token->kind == ETF_TUPLE && token->count == 4 && trace_mfa_parse(&mfa, term) &&
                    etf_tuple(term, frame, 4) && etf_is(frame[3], ETF_LIST) &&
                    etf_is(etf_lookup(frame[3], "line"), ETF_INTEGER) &&
                    etf_match(etf_lookup(frame[3], "file"), ETF_BYTE_LIST, &file);
    return has_file ? (EtfTerm){ file.start, file.end } : (EtfTerm){ 0 };
}

static void restore(const TraceEvent *event, EtfTerm span, uint8_t *copy)
{
    if (span.start)
        memcpy(copy + (span.start - event->term.start), span.start, etf_size(span));
}

/* These details of telemetry are from the program's source or from HTTP, and are nobody's data. */
static void restore_telemetry(const TraceEvent *event, uint8_t *copy)
{
    static const char *const keys[] = { "method", "route", "status", "worker" };
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        EtfToken text;
        if (etf_match(etf_lookup(event->elements[ELEMENT_DETAILS], keys[i]), ETF_BINARY, &text))
            restore(event, (EtfTerm){ text.start, text.end }, copy);
    }
}

void kept_restore_texts(const TraceEvent *event, uint8_t *copy)
{
    EtfReader reader = etf_reader(event->term);
    if (event->kind == EVENT_NOTICE)
        restore(event, own_words(event), copy);
    if (event->kind == EVENT_TELEMETRY)
        restore_telemetry(event, copy);
    if (!bytes_contain(event->term.start, etf_size(event->term), "file", strlen("file")))
        return;
    for (EtfToken token; etf_next(&reader, &token);)
        restore(event, file_of_frame(&token, event->term.end), copy);
}

/* The account */

Kept kept_new(void)
{
    return (Kept){ g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), false, false };
}

void kept_clear(Kept *kept)
{
    g_hash_table_unref(kept->hosts);
    g_hash_table_unref(kept->odd_atoms);
}

static void note(GHashTable *set, EtfAtom atom)
{
    TEXT_ON_STACK(name, ETF_NAME_SIZE);
    etf_add_name(&name, atom);
    if (g_hash_table_size(set) < MOST_NOTED && !g_hash_table_contains(set, text_string(&name)))
        g_hash_table_add(set, g_strdup(text_string(&name)));
}

void kept_note_host(Kept *kept, EtfAtom host)
{
    note(kept->hosts, host);
}

/* An atom that a program has made of data seldom looks like a name in its source. */
void kept_note_atom(Kept *kept, EtfAtom atom)
{
    if (atom.size == 0 || atom.bytes[0] == '-' || etf_is_elixir_module(atom))
        return;
    bool is_odd = g_ascii_isdigit(atom.bytes[0]);
    for (uint32_t i = 0; i < atom.size; i++)
        is_odd |= atom.bytes[i] == '.' || atom.bytes[i] == '/' || atom.bytes[i] == ' ';
    if (is_odd)
        note(kept->odd_atoms, atom);
}

static void add_names(GString *text, const char *before, GHashTable *set)
{
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(set), (GCompareFunc)g_strcmp0);
    guint count = 0;
    for (const GList *name = names; name && count < MOST_NAMED; name = name->next)
        g_string_append_printf(text, "%s%s", count++ == 0 ? before : ", ", (char *)name->data);
    if (count < g_hash_table_size(set))
        g_string_append(text, ", and more");
}

char *kept_describe(const Kept *kept, bool has_all_numbers)
{
    GString *text = g_string_new("these were kept as they are:\n"
                                 "  lengths, pids, times, and the files in stack traces\n");
    if (kept->has_samples)
        g_string_append(text,
                        "  the figures of vital signs, such as memory, reductions and rows\n");
    if (kept->has_telemetry)
        g_string_append(text, "  the durations, methods, routes and workers in telemetry\n");
    if (has_all_numbers)
        g_string_append(text, "  all numbers of up to 64 bits, and so addresses (--keep-numbers)");
    else
        g_string_append_printf(text, "  integers of up to %d digits", MOST_KEPT_DIGITS);
    g_string_append(text, "\n  atoms");
    add_names(text, ", of which these may be data: ", kept->odd_atoms);
    add_names(text, "\n  the hosts of nodes, which --hosts renames: ", kept->hosts);
    return g_string_free(text, false);
}
