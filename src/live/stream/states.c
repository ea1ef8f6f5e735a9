/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/stream/states.h"

#include "analysis/states/compare.h"
#include "etf/writer.h"
#include "event/coverage/term_cut.h"
#include "secrets/names.h"

#define PART_MARK "$erltrace_part"
#define LEFT_OUT_MARK "$erltrace_left_out"

/* Exits may not be traced. So beyond this many servers all are forgotten, which costs repeats. */
#define MOST_SERVERS 500000

/* So many servers get a notice of their own. */
#define MOST_NOTICES 5

/* The elements that stand beside a part of a larger tuple than this are not spelled out. */
#define LARGEST_TUPLE 255

#define NOTICE_SIZE 1000

typedef struct {
    uint64_t key, digest;
    GByteArray *next_event; /* the one that a gen_statem has first in its own queue, or NULL */
} Server;

struct StateBook {
    GHashTable *servers; /* by their keys */
    Table noticed;       /* the servers that have had a notice */
    NodeTracker *nodes;
    GByteArray *state, *details;
    bool has_any, lacks_key;
};

static void free_server(void *data)
{
    g_clear_pointer(&((Server *)data)->next_event, g_byte_array_unref);
    g_free(data);
}

StateBook *state_book_new(void)
{
    StateBook *book = g_new(StateBook, 1);
    *book = (StateBook){ g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_server),
                         .nodes = nodes_new(), .state = g_byte_array_new(),
                         .details = g_byte_array_new() };
    return book;
}

void state_book_free(StateBook *book)
{
    g_hash_table_unref(book->servers);
    table_clear(&book->noticed);
    nodes_free(book->nodes);
    g_byte_array_unref(book->state);
    g_byte_array_unref(book->details);
    g_free(book);
}

void state_book_note_gap(StateBook *book)
{
    g_hash_table_remove_all(book->servers);
}

/* Parts */

static void write_left_out(GByteArray *out, int64_t count)
{
    for (; count > 0; count--)
        etf_write_name(out, LEFT_OUT_MARK);
}

/* A map has one more pair, which says that it is not whole. */
static void begin_map(GByteArray *out, uint32_t own_pairs)
{
    etf_write_u8(out, TAG_MAP_EXT);
    etf_write_u32(out, own_pairs + 1);
    write_left_out(out, 2);
}

static bool is_secret_name(EtfTerm term)
{
    return secret_name_of_leaf(term.start, term.end) != NULL;
}

/* Writes a tuple of the real size up to the part, and returns how many elements must follow that.
 * Of the elements in `labels`, only those stay that say what the tuple or the part is. */
static int64_t begin_tuple(GByteArray *out, int64_t position, int64_t size, const EtfTerm labels[3])
{
    size = size > LARGEST_TUPLE ? position : size;
    etf_write_u8(out, TAG_LARGE_TUPLE_EXT);
    etf_write_u32(out, (uint32_t)size);
    for (int64_t at = 1; at < position; at++) {
        if (at == 1 && (etf_is(labels[0], ETF_ATOM) || is_secret_name(labels[0])))
            etf_write_term(out, labels[0]);
        else if (at == 2 && etf_is_atom(labels[0], "xmlel"))
            etf_write_term(out, labels[1]);
        else if (at == position - 1 && is_secret_name(labels[2]))
            etf_write_term(out, labels[2]);
        else
            write_left_out(out, 1);
    }
    return size - position;
}

/* Puts a part back where it stood, so that its path and its secrets are those in the whole state.
 */
static void write_state(StateBook *book, EtfTerm term)
{
    GByteArray *out = g_byte_array_set_size(book->state, 0);
    EtfTerm mark[3], inner[4], place[2];
    EtfToken position, size;
    int64_t owed = 0;
    while (etf_tuple(term, mark, 3) && etf_is_atom(mark[0], PART_MARK)) {
        if (etf_tuple(mark[2], inner, 4) && etf_tuple(mark[1], place, 2) &&
            etf_match(place[0], ETF_INTEGER, &position) &&
            etf_match(place[1], ETF_INTEGER, &size)) {
            owed += begin_tuple(out, position.integer, size.integer, inner);
            term = inner[3];
        } else if (etf_tuple(mark[2], inner, 2)) {
            begin_map(out, 1);
            etf_write_term(out, inner[0]);
            term = inner[1];
        } else {
            term = mark[2]; /* The tracer has cut it. */
        }
    }
    book->lacks_key = etf_leads_with_one_of(term, (const char *[]){ PART_MARK, NULL });
    if (book->lacks_key)
        begin_map(out, 0);
    else
        etf_write_term(out, etf_alone(term));
    write_left_out(out, owed);
}

/* Notices */

static void add_notice(const EventSink *sink, const char *text)
{
    GByteArray *out = g_byte_array_set_size(sink->scratch, 0);
    TraceEvent notice;
    etf_write_tuple(out, 2);
    etf_write_name(out, "notice");
    etf_write_binary(out, text, strlen(text));
    trace_event_parse(&notice, term_in(out));
    sink->take(sink->data, &notice);
}

static bool is_due_notice(const StateBook *book, EtfTerm who)
{
    return book->noticed.used < MOST_NOTICES && !table_get(&book->noticed, term_key(who));
}

static void add_notice_about(StateBook *book, EtfTerm who, const char *words, const EventSink *sink)
{
    EtfToken pid;
    if (!is_due_notice(book, who) || !etf_match(who, ETF_PID, &pid))
        return;
    table_set(&book->noticed, term_key(who), true);
    TEXT_ON_STACK(text, NOTICE_SIZE);
    text_add(&text, "The state of ");
    etf_print(&text, who, &(EtfStyle){ &etf_erlang, .local_node = pid.id.node });
    text_add(&text, words);
    add_notice(sink, text_string(&text));
}

/* The start of a cut's path that --state can take, and that holds no text of the traced system. */
static Path usable_start(const Path *path)
{
    Path start = *path;
    for (start.length = 0; start.length < path->length; start.length++) {
        const PathStep *step = &path->steps[start.length];
        if (step->kind != STEP_INTO_TUPLE && !etf_is(step->label, ETF_ATOM))
            break;
    }
    return start;
}

/* Of a LiveView, only the assigns are of interest. Of any other state, the first cut is taken. */
static bool choose_cut(void *chosen, const Difference *cut)
{
    bool is_in_assigns = cut->path->length > 1 && etf_is_atom(cut->path->steps[1].label, "assigns");
    if (is_in_assigns || ((Path *)chosen)->length == 0)
        *(Path *)chosen = usable_start(cut->path);
    return !is_in_assigns;
}

static void advise_on_cut(StateBook *book, EtfTerm who, const EventSink *sink)
{
    Path cut = { .length = 0 };
    compare_states(book->nodes, term_in(book->state), term_in(book->state), choose_cut, &cut);
    TEXT_ON_STACK(path, PATH_TEXT_SIZE / 4);
    if (cut.length > 0)
        path_add(&path, &cut, &etf_plain_style);
    g_autofree char *words =
        g_strdup_printf(" is cut, and changes may not show%s%s. Unless that is a bitstring or a "
                        "native record, record a smaller part, as with "
                        "--state TARGET:%s[KEY], or raise --max-term-size",
                        cut.length > 0 ? " in " : "", text_string(&path), path.data);
    add_notice_about(book, who, words, sink);
}

/* Records */

static Server *server_of(StateBook *book, uint64_t key)
{
    Server *server = g_hash_table_lookup(book->servers, &key);
    if (server)
        return server;
    if (g_hash_table_size(book->servers) >= MOST_SERVERS)
        state_book_note_gap(book);
    server = g_new(Server, 1);
    *server = (Server){ .key = key };
    g_hash_table_insert(book->servers, &server->key, server);
    return server;
}

static void add_record(StateBook *book, const TraceEvent *source, const Hook *hook, bool is_found,
                       const GByteArray *queued, const EventSink *sink)
{
    static const uint8_t yes[] = { TAG_SMALL_ATOM_UTF8_EXT, 4, 't', 'r', 'u', 'e' };
    const EtfTerm absent = { 0 };
    EtfTerm server[2] = { hook->parts[1], absent };
    etf_tuple(hook->parts[1], server, 2);
    const struct {
        const char *key;
        EtfTerm value;
    } details[] = { { "module", server[0] },
                    { "name", server[1] },
                    { "event", queued && !is_found ? term_in(queued) : absent },
                    { "found", is_found ? (EtfTerm){ yes, yes + sizeof yes } : absent } };
    GByteArray *out = g_byte_array_set_size(book->details, 0);
    uint32_t count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(details); i++)
        count += details[i].value.start != NULL;
    if (count > 0)
        etf_write_list(out, count);
    for (size_t i = 0; i < G_N_ELEMENTS(details); i++) {
        if (details[i].value.start) {
            etf_write_tuple(out, 2);
            etf_write_name(out, details[i].key);
            etf_write_term(out, etf_alone(details[i].value));
        }
    }
    etf_write_u8(out, TAG_NIL_EXT);
    sink_add_event(sink, source, "state", (EtfTerm[]){ term_in(book->state), term_in(out) }, 2);
}

/* A reader needs the content only to find the event's message, and an internal one has none. */
static void note_next_event(Server *server, EtfTerm event)
{
    EtfTerm pair[2];
    g_clear_pointer(&server->next_event, g_byte_array_unref);
    if (!etf_tuple(event, pair, 2))
        return;
    server->next_event = g_byte_array_new();
    etf_write_term(server->next_event, (EtfTerm){ event.start, pair[1].start });
    if (etf_is_atom(pair[0], "internal"))
        write_left_out(server->next_event, 1);
    else
        etf_write_term(server->next_event, etf_alone(pair[1]));
}

static void take_state(StateBook *book, const Hook *hook, const TraceEvent *event,
                       const EventSink *sink)
{
    EtfTerm who = event->elements[ELEMENT_WHO];
    Server *server = server_of(book, term_key(who));
    bool is_left = etf_is_atom(hook->kind, "state_left");
    write_state(book, hook->parts[0]);
    EtfTerm state = term_in(book->state);
    uint64_t digest =
        etf_mix(etf_hash_atom((EtfAtom){ state.start, (uint32_t)etf_size(state), false }),
                nodes_hash_term(book->nodes, hook->parts[1], NULL));
    if (digest != server->digest) {
        book->has_any = true;
        server->digest = digest;
        add_record(book, event, hook, !is_left, server->next_event, sink);
        if (book->lacks_key)
            add_notice_about(book, who, " has nothing at the given path so far", sink);
        else if (is_due_notice(book, who) && trace_has_cut(state))
            advise_on_cut(book, who, sink);
    }
    if (is_left)
        note_next_event(server, hook->parts[2]);
}

/* The agent's note {too_large, Pid, Time} says that it records no more states of that server. */
static void take_exclusion(StateBook *book, const EtfTerm note[3], const EventSink *sink)
{
    TraceEvent source = { .elements = { [ELEMENT_WHO] = note[1], [ELEMENT_TIME] = note[2] } };
    etf_write_name(g_byte_array_set_size(book->state, 0), TERM_CUT_MARK);
    book->has_any = true;
    add_record(book, &source, &(Hook){ 0 }, true, NULL, sink);
    table_set(&book->noticed, term_key(note[1]), false);
    add_notice_about(book, note[1],
                     " is too large for the Erlang tracer, and is not recorded from here on. "
                     "Record a smaller part, as with --state TARGET:KEY",
                     sink);
}

bool state_book_add_records(StateBook *book, const Hook *hook, const TraceEvent *event,
                            const EventSink *sink)
{
    static const char *const kinds[] = { "state_left", "state_before", "state_found", NULL };
    EtfTerm note[3];
    if (event->kind == EVENT_NONE && etf_tuple(event->term, note, 3) &&
        etf_is_atom(note[0], "too_large")) {
        take_exclusion(book, note, sink);
        return true;
    }
    bool is_take = etf_is_atom(hook->kind, "took");
    uint64_t key =
        is_take || event->kind == EVENT_EXIT ? term_key(event->elements[ELEMENT_WHO]) : 0;
    Server *server = is_take ? g_hash_table_lookup(book->servers, &key) : NULL;
    if (etf_leads_with_one_of(hook->kind, kinds))
        take_state(book, hook, event, sink);
    else if (server)
        note_next_event(server, (EtfTerm){ 0 });
    else if (event->kind == EVENT_EXIT)
        g_hash_table_remove(book->servers, &key);
    else if (event->kind == EVENT_DROP)
        state_book_note_gap(book);
    else if (event->kind == EVENT_STOPPED && !book->has_any)
        add_notice(sink, "No state was recorded. It shows only once a gen_server or a gen_statem "
                         "that --state names has started, or has taken a message");
    return false;
}
