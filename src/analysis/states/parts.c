/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/states/parts.h"

#include "analysis/storage/table.h"
#include "event/coverage/term_cut.h"
#include "syntax/escape.h"

/* A reader thinks of each of these structs as one value. */
static const char *const value_structs[] = { "Elixir.Date",
                                             "Elixir.DateTime",
                                             "Elixir.Decimal",
                                             "Elixir.NaiveDateTime",
                                             "Elixir.Range",
                                             "Elixir.Time",
                                             NULL };

/* LiveView notes under these keys what it has rendered or has yet to. A map is known to be one of
 * its own by the second key. */
static const struct {
    const char *key, *beside;
} bookkeeping[] = { { "__changed__", "__changed__" },
                    { "fingerprints", "join_ref" },
                    { "fingerprints", "transport_pid" },
                    { "live_temp", "lifecycle" } };

/* A list of bytes has no encodings of its elements, so they are taken from here. */
#define TWO(n)                                                                                     \
    { TAG_SMALL_INTEGER_EXT, n },                                                                  \
    {                                                                                              \
        TAG_SMALL_INTEGER_EXT, (n) + 1                                                             \
    }
#define EIGHT(n) TWO(n), TWO((n) + 2), TWO((n) + 4), TWO((n) + 6)
#define THIRTY_TWO(n) EIGHT(n), EIGHT((n) + 8), EIGHT((n) + 16), EIGHT((n) + 24)
static const uint8_t encoded_bytes[256][2] = { THIRTY_TWO(0),   THIRTY_TWO(32),  THIRTY_TWO(64),
                                               THIRTY_TWO(96),  THIRTY_TWO(128), THIRTY_TWO(160),
                                               THIRTY_TWO(192), THIRTY_TWO(224) };

static void split(Parts *parts, Shape shape, const EtfToken *head, EtfReader *reader)
{
    EtfReader fields = { .at = head->kind == ETF_RECORD ? head->record.fields : NULL,
                         .end = head->end,
                         .terms_owed = head->kind == ETF_RECORD ? head->count : 0 };
    parts->shape = shape;
    parts->count = head->count;
    parts->all = g_new(Part, head->count);
    for (uint32_t i = 0; i < head->count; i++) {
        Part *part = &parts->all[i];
        part->key = etf_skip_term(head->kind == ETF_MAP ? reader : &fields);
        if (head->kind == ETF_BYTE_LIST) {
            const uint8_t *encoded = encoded_bytes[head->data.bytes[i]];
            part->value = (EtfTerm){ encoded, encoded + sizeof encoded_bytes[0] };
        } else {
            part->value = etf_skip_term(reader);
        }
    }
    EtfTerm last = parts->count > 0 ? parts->all[parts->count - 1].value : (EtfTerm){ 0 };
    parts->may_lack_end = shape != SHAPE_MAP && etf_is(last, ETF_ATOM) && trace_is_term_cut(last);
}

static bool has_key(const Parts *map, const char *key)
{
    for (uint32_t i = 0; i < map->count; i++) {
        if (etf_is_atom(map->all[i].key, key))
            return true;
    }
    return false;
}

static void remove_key(Parts *map, const char *key)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < map->count; i++) {
        if (!etf_is_atom(map->all[i].key, key))
            map->all[kept++] = map->all[i];
    }
    map->count = kept;
}

static void judge_map(Parts *parts)
{
    for (uint32_t i = 0; i < parts->count; i++) {
        if (etf_is_atom(parts->all[i].key, "__struct__"))
            parts->type = parts->all[i].value;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(bookkeeping); i++) {
        if (has_key(parts, bookkeeping[i].beside))
            remove_key(parts, bookkeeping[i].key);
    }
    if (parts->count == 1 && trace_is_term_cut(parts->all[0].key))
        parts->shape = SHAPE_CUT;
    else if (etf_leads_with_one_of(parts->type, value_structs) && !trace_has_cut(parts->term))
        parts->shape = SHAPE_VALUE;
}

Parts parts_of(EtfTerm term)
{
    Parts parts = { term, .shape = SHAPE_VALUE };
    EtfReader reader = etf_reader(term);
    EtfToken head;
    if (trace_is_term_cut(term) || !etf_next(&reader, &head)) {
        parts.shape = SHAPE_CUT;
    } else if (head.kind == ETF_MAP) {
        split(&parts, SHAPE_MAP, &head, &reader);
        judge_map(&parts);
    } else if (head.kind == ETF_RECORD) {
        split(&parts, SHAPE_MAP, &head, &reader);
        parts.type = (EtfTerm){ head.start, head.end };
    } else if (head.kind == ETF_TUPLE) {
        split(&parts, SHAPE_TUPLE, &head, &reader);
        if (parts.count > 0 && etf_is(parts.all[0].value, ETF_ATOM))
            parts.type = parts.all[0].value;
    } else if (head.kind == ETF_NIL) {
        parts.shape = SHAPE_LIST;
    } else if ((head.kind == ETF_LIST || head.kind == ETF_BYTE_LIST) &&
               etf_text_kind(&head, term.end, head.count) != ETF_ASCII_TEXT) {
        split(&parts, SHAPE_LIST, &head, &reader);
        if (head.kind == ETF_LIST && !etf_is(etf_skip_term(&reader), ETF_NIL))
            parts.shape = SHAPE_VALUE;
    }
    return parts;
}

bool parts_are_keywords(const Parts *parts)
{
    Table seen = { 0 };
    bool are_keywords = parts->shape == SHAPE_LIST;
    for (uint32_t i = 0; are_keywords && i < parts->count; i++) {
        EtfTerm pair[2];
        EtfToken key;
        are_keywords = etf_tuple(parts->all[i].value, pair, 2) &&
                       etf_match(pair[0], ETF_ATOM, &key) && !trace_is_cut_atom(key.atom) &&
                       !table_set(&seen, etf_hash_atom(key.atom), true);
    }
    table_clear(&seen);
    return are_keywords;
}

void parts_take_as_map(Parts *parts)
{
    parts->shape = SHAPE_MAP;
    for (uint32_t i = 0; i < parts->count; i++) {
        EtfTerm pair[2];
        etf_tuple(parts->all[i].value, pair, 2);
        parts->all[i] = (Part){ pair[0], pair[1] };
    }
}

PathStep parts_step(const Parts *parts, uint32_t index)
{
    if (parts->shape == SHAPE_MAP)
        return (PathStep){ STEP_BY_KEY, .label = parts->all[index].key };
    if (parts->shape == SHAPE_LIST)
        return (PathStep){ STEP_INTO_LIST, .position = index + 1 };
    return (PathStep){ STEP_INTO_TUPLE, index + 1, parts->count, parts->type };
}
