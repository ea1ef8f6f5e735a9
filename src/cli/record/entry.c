/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/entry.h"

#include "etf/term.h"
#include "etf/writer.h"
#include "event/coverage/notice.h"
#include "event/shapes.h"
#include "event/source.h"
#include "syntax/escape.h"

#define MOST_ELEMENTS 8
#define MOST_TEXT 2000

static const EntryTopic topics[EVENT_KIND_COUNT] = {
    [EVENT_RECORDING] = TELLS_RECORDING, [EVENT_STOPPED] = TELLS_STOP,
    [EVENT_PROCESS] = TELLS_FACTS,       [EVENT_WAITING] = TELLS_WAIT,
    [EVENT_STACK] = TELLS_WAIT,          [EVENT_NAME] = TELLS_NAME,
    [EVENT_REGISTER] = TELLS_NAME,       [EVENT_UNREGISTER] = TELLS_NO_NAME,
    [EVENT_SPAWNED] = TELLS_START,       [EVENT_EXIT] = TELLS_EXIT,
    [EVENT_ALARM] = TELLS_ALARM,
};

/* The tag or the name is enough for this, so the rest of the record is not decoded. */
static TraceEventKind kind_of(const EtfTerm *parts, size_t count, bool is_traced)
{
    EtfToken name;
    if (!etf_match(parts[is_traced ? 2 : 0], ETF_ATOM, &name))
        return EVENT_NONE;
    const TraceShape *shape =
        is_traced ? trace_event_shape(name.atom) : trace_record_shape(name.atom, count);
    return shape ? shape->kind : EVENT_NONE;
}

/* Returns the timestamp, which is the last element of every record that has one. */
static EtfTerm interpret(Entry *entry)
{
    EtfTerm parts[MOST_ELEMENTS], none = { 0 };
    if (entry->bytes[0] == TRACE_OP_DROP) {
        entry->kind = ENTRY_DROP;
        return none;
    }
    if (entry->size <= TRACE_HEADER_SIZE)
        return none;
    EtfTerm term = { entry->bytes + TRACE_HEADER_SIZE + 1, entry->bytes + entry->size };
    size_t count = etf_tuple_elements(term, parts, MOST_ELEMENTS);
    if (count < 2)
        return none;
    entry->is_traced = count > 2 && etf_is_atom(parts[0], "trace_ts");
    TraceEventKind kind = kind_of(parts, count, entry->is_traced);
    entry->kind = kind == EVENT_NOTICE                       ? ENTRY_NOTICE
                  : trace_counts_as(kind) == COUNTS_AS_EVENT ? ENTRY_EVENT
                                                             : ENTRY_EVIDENCE;
    entry->topic = topics[kind];
    if (entry->kind == ENTRY_NOTICE) {
        entry->detail = parts[1];
        return none;
    }
    entry->who = parts[1];
    entry->detail = parts[count - 2];
    entry->ns = trace_time_of(parts[count - 1]).ns;
    return parts[count - 1];
}

/* Also gives the entry's timestamp. */
static Entry *copy(const uint8_t *record, size_t size, uint32_t node, EtfTerm *stamp)
{
    Entry *entry = g_malloc(sizeof *entry + size);
    *entry = (Entry){ .kind = ENTRY_EVIDENCE, .node = node, .size = size };
    memcpy(entry->bytes, record, size);
    *stamp = interpret(entry);
    return entry;
}

/* Ends a record that trace_record_begin has begun. */
static Entry *stamped(GByteArray *record, int64_t ns, uint32_t node)
{
    TraceFrame frame;
    EtfTerm stamp;
    trace_write_time(record, (TraceTime){ CLOCK_WALL, ns }, false);
    trace_record_finish(record, &frame);
    return copy(frame.bytes, frame.size, node, &stamp);
}

Entry *entry_new(const uint8_t *record, size_t size, uint32_t node, int64_t shift_ns)
{
    EtfTerm stamp;
    g_autofree Entry *entry = copy(record, size, node, &stamp);
    if (shift_ns == 0 || entry->ns == 0)
        return g_steal_pointer(&entry);

    g_autoptr(GByteArray) shifted = g_byte_array_sized_new((guint)size + 16);
    trace_record_begin(shifted);
    etf_write_term(shifted, (EtfTerm){ entry->bytes + shifted->len, stamp.start });
    return stamped(shifted, MAX(entry->ns + shift_ns, 0), node);
}

Entry *entry_new_notice(const char *text, uint32_t node)
{
    g_autoptr(GByteArray) record = trace_notice_record(text);
    return entry_new(record->data, record->len, node, 0);
}

Entry *entry_new_name(const Entry *source)
{
    g_autoptr(GByteArray) record = g_byte_array_new();
    trace_record_begin(record);
    etf_write_tuple(record, 4);
    etf_write_name(record, "name");
    etf_write_term(record, source->who);
    if (source->topic == TELLS_NO_NAME)
        etf_write_u8(record, TAG_NIL_EXT);
    else
        etf_write_term(record, source->detail);
    return stamped(record, source->ns, source->node);
}

char *entry_safe_text(const uint8_t *bytes, size_t size)
{
    TEXT_ON_STACK(text, MOST_TEXT);
    etf_add_name(&text, (EtfAtom){ .bytes = bytes, .size = (uint32_t)MIN(size, MOST_TEXT + 1) });
    return g_strdup(text_string(&text));
}

char *entry_notice_text(const Entry *notice)
{
    EtfToken text;
    return etf_match(notice->detail, ETF_BINARY, &text)
               ? entry_safe_text(text.data.bytes, text.count)
               : g_strdup("");
}

/* One node always encodes a pid in the same way, so its bytes will do. */
guint entry_hash_who(const void *entry)
{
    EtfTerm who = ((const Entry *)entry)->who;
    guint hash = 0;
    for (size_t i = 0; i < etf_size(who); i++)
        hash = hash * 257 + who.start[i];
    return hash;
}

gboolean entry_has_same_who(const void *one, const void *other)
{
    EtfTerm a = ((const Entry *)one)->who, b = ((const Entry *)other)->who;
    return etf_size(a) == etf_size(b) && memcmp(a.start, b.start, etf_size(a)) == 0;
}
