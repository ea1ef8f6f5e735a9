/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/telemetry.h"

#include "etf/alias.h"
#include "etf/hash.h"
#include "event/coverage/term_cut.h"
#include "event/exits/reason.h"
#include "event/log_text.h"
#include "syntax/escape.h"

#include <glib.h>

/* An event with a longer name is no part of any work. */
#define MOST_WORDS 16

/* The events of one library that mean the same. */
typedef struct SpanSource {
    const char *start; /* the first atoms of their names, with dots between */
    const char *needs; /* a detail that they have, or NULL */
    SpanPhase phase;   /* SPAN_START stands for all events that end in start, stop or exception */
    RequestKind kind;
    enum {
        SERVED,
        MADE,
        CHORE
    } side;
    const char *callback; /* what the module or the pipeline is doing, if the details name one */
} SpanSource;

/* The first row that fits counts. */
/* clang-format off */
static const SpanSource sources[] = {
    { "",                                    "repo",   SPAN_WHOLE, REQUEST_QUERY, MADE,   NULL },
    { "db_connection.connection_error",      NULL,     SPAN_NOTE,  REQUEST_QUERY, MADE,   NULL },
    { "redix.pipeline",                      NULL,     SPAN_START, REQUEST_QUERY, MADE,   NULL },

    { "finch.request",                       NULL,     SPAN_START, REQUEST_HTTP,  MADE,   NULL },
    { "finch.queue",                         NULL,     SPAN_NOTE,  REQUEST_HTTP,  MADE,   NULL },
    /* A request that needs the connection tells of the same time and failure. */
    { "finch.connect",                       NULL,     SPAN_START, REQUEST_SPAN,  CHORE,  NULL },
    { "tesla.request",                       NULL,     SPAN_START, REQUEST_HTTP,  MADE,   NULL },
    { "bandit.request",                      NULL,     SPAN_START, REQUEST_HTTP,  SERVED, NULL },
    { "phoenix.error_rendered",              NULL,     SPAN_NOTE,  REQUEST_HTTP,  SERVED, NULL },
    /* Cowboy, the routers of Phoenix and Plug, and Plug.Telemetry under any name. */
    { "",                                    "method", SPAN_START, REQUEST_HTTP,  SERVED, NULL },

    { "phoenix.live_view.mount",             NULL,     SPAN_START, REQUEST_SPAN,  SERVED, "mount" },
    { "phoenix.live_view.handle_params",     NULL,     SPAN_START, REQUEST_SPAN,  SERVED, "handle_params" },
    { "phoenix.live_view.handle_event",      NULL,     SPAN_START, REQUEST_SPAN,  SERVED, "handle_event" },
    { "phoenix.live_component.handle_event", NULL,     SPAN_START, REQUEST_SPAN,  SERVED, "handle_event" },
    { "phoenix.socket_connected",            NULL,     SPAN_WHOLE, REQUEST_SPAN,  SERVED, "connect" },
    { "phoenix.channel_joined",              NULL,     SPAN_WHOLE, REQUEST_SPAN,  SERVED, "join" },
    { "phoenix.channel_handled_in",          NULL,     SPAN_WHOLE, REQUEST_SPAN,  SERVED, "handle_in" },

    { "oban.job",                            NULL,     SPAN_START, REQUEST_JOB,   SERVED, NULL },
    { "broadway.processor.message",          NULL,     SPAN_START, REQUEST_JOB,   SERVED, "handle_message" },
    { "broadway.batch_processor",            NULL,     SPAN_START, REQUEST_JOB,   SERVED, "handle_batch" },

    /* Of Oban's engine, these are what an application calls. All else is Oban's own work. */
    { "oban.engine.insert_job",              NULL,     SPAN_START, REQUEST_SPAN,  SERVED, NULL },
    { "oban.engine.insert_all_jobs",         NULL,     SPAN_START, REQUEST_SPAN,  SERVED, NULL },
    { "oban",                                NULL,     SPAN_START, REQUEST_SPAN,  CHORE,  NULL },
    { "thousand_island",                     NULL,     SPAN_START, REQUEST_SPAN,  CHORE,  NULL },
    { "bandit.websocket",                    NULL,     SPAN_START, REQUEST_SPAN,  CHORE,  NULL },
    { "telemetry_poller",                    NULL,     SPAN_START, REQUEST_SPAN,  CHORE,  NULL },

    { "",                                    NULL,     SPAN_START, REQUEST_SPAN,  SERVED, NULL },
};

/* The product of a database, by the start of the name of its driver's results and errors. */
static const char *const systems[][2] = {
    { "Elixir.Postgrex.", "postgresql" },
    { "Elixir.MyXQL.",    "mysql" },
    { "Elixir.Exqlite.",  "sqlite" },
    { "Elixir.Tds.",      "microsoft.sql_server" },
};

/* Elixir's names for Erlang's errors. Of the records of one failure, some have each. */
static const char *const elixir_errors[][2] = {
    { "badarg",          "ArgumentError" },
    { "badarith",        "ArithmeticError" },
    { "badkey",          "KeyError" },
    { "badmatch",        "MatchError" },
    { "case_clause",     "CaseClauseError" },
    { "function_clause", "FunctionClauseError" },
    { "undef",           "UndefinedFunctionError" },
    { "with_clause",     "WithClauseError" },
};
/* clang-format on */

/* Reading the details */

static EtfTerm detail_of(const TraceSpan *span, const char *key)
{
    return etf_lookup(span->details, key);
}

/* -1 if it is absent or negative. */
static int64_t number_of(const TraceSpan *span, const char *key)
{
    EtfToken number;
    return etf_match(detail_of(span, key), ETF_INTEGER, &number) ? MAX(number.integer, -1) : -1;
}

/* The bytes of an atom, of a binary, or of what a cut has left of one. Else they are absent. */
static EtfTerm bytes_of(const TraceSpan *span, const char *key)
{
    EtfTerm term = detail_of(span, key);
    EtfToken token;
    if (etf_match(trace_is_term_cut(term) ? trace_term_cut_start(term) : term, ETF_BINARY, &token))
        return (EtfTerm){ token.data.bytes, token.data.bytes + token.count };
    if (!trace_is_term_cut(term) && etf_match(term, ETF_ATOM, &token))
        return (EtfTerm){ token.atom.bytes, token.atom.bytes + token.atom.size };
    return (EtfTerm){ 0 };
}

static bool starts_with(EtfTerm bytes, const char *start)
{
    return bytes.start && etf_size(bytes) >= strlen(start) &&
           memcmp(bytes.start, start, strlen(start)) == 0;
}

static bool ends_with(EtfTerm bytes, const char *end)
{
    return bytes.start && etf_size(bytes) >= strlen(end) &&
           memcmp(bytes.end - strlen(end), end, strlen(end)) == 0;
}

/* Cowboy's may be a text such as "200 OK". -1 if there is none. */
static int64_t status_of(const TraceSpan *span)
{
    EtfTerm text = bytes_of(span, "status");
    int64_t status = 0;
    for (size_t i = 0; i < MIN(etf_size(text), 3) && g_ascii_isdigit(text.start[i]); i++)
        status = status * 10 + (text.start[i] - '0');
    return status > 0 ? status : number_of(span, "status");
}

/* What a record means */

/* Returns how many atoms the name has, or 0 if it is no list of atoms or is too long. */
static size_t read_name(EtfTerm name, EtfAtom *words)
{
    EtfElements elements = etf_elements(name);
    size_t count = 0;
    EtfToken word;
    for (EtfTerm element; etf_next_element(&elements, &element); words[count++] = word.atom) {
        if (count == MOST_WORDS || !etf_match(element, ETF_ATOM, &word))
            return 0;
    }
    return count;
}

static bool name_starts_with(const EtfAtom *words, size_t count, const char *start)
{
    for (size_t i = 0; *start; i++) {
        size_t size = strcspn(start, ".");
        if (i == count || words[i].size != size || memcmp(words[i].bytes, start, size) != 0)
            return false;
        start += size + (start[size] == '.');
    }
    return true;
}

static bool has_failed(const TraceSpan *span)
{
    bool has_error = span->is_exception || detail_of(span, "exception").start ||
                     detail_of(span, "message").start;
    int64_t status = status_of(span);
    /* A server notes an error when its client has left or has sent nonsense. */
    if (span->kind == REQUEST_HTTP)
        return status >= 500 || (status < 400 && (span->is_made ? has_error : span->is_exception));
    /* An application asks the database to check a constraint, and expects that it may refuse. */
    if (span->kind == REQUEST_QUERY)
        return has_error && !ends_with(bytes_of(span, "code"), "_violation");
    /* A connection ends with an error whenever its peer is slow or leaves. */
    return span->is_housekeeping ? span->is_exception : has_error;
}

/* Oban passes its configuration with each query. Phoenix holds a long poll until it has news. */
static bool is_housekeeping(const TraceSpan *span)
{
    return span->source->side == CHORE || etf_is_atom(detail_of(span, "option"), "oban_conf") ||
           (span->kind == REQUEST_HTTP && ends_with(bytes_of(span, "path"), "/longpoll"));
}

static void identify(TraceSpan *span, const EtfAtom *words)
{
    EtfTerm id = detail_of(span, "id").start ? detail_of(span, "id") : detail_of(span, "span");
    span->sort = 0;
    for (size_t i = 0; i < span->words; i++)
        span->sort = etf_mix(span->sort, etf_hash_atom(words[i]));
    span->key = etf_mix(span->sort, id.start ? etf_hash_without_nodes(id) : 0);
}

static bool parse(TraceSpan *span, EtfTerm name, EtfTerm details)
{
    static const char *const edges[] = { "start", "stop", "exception", NULL };
    EtfAtom words[MOST_WORDS];
    size_t count = read_name(name, words);
    bool is_edge = count > 1 && etf_atom_is_one_of(words[count - 1], edges);
    *span = (TraceSpan){ .name = name, .details = details, .words = count - is_edge };
    for (size_t i = 0; count > 0 && !span->source && i < G_N_ELEMENTS(sources); i++) {
        if ((is_edge || sources[i].phase != SPAN_START) &&
            name_starts_with(words, count, sources[i].start) &&
            (!sources[i].needs || detail_of(span, sources[i].needs).start))
            span->source = &sources[i];
    }
    if (!span->source)
        return false;
    span->phase = span->source->phase;
    if (span->phase == SPAN_START && !etf_atom_is(words[count - 1], "start"))
        span->phase = SPAN_STOP;
    span->kind = span->source->kind;
    identify(span, words);
    span->is_made = span->source->side == MADE;
    span->is_exception = is_edge && etf_atom_is(words[count - 1], "exception");
    span->is_housekeeping = is_housekeeping(span);
    span->has_failed = span->phase != SPAN_START && has_failed(span);
    /* A note's own duration is not the work's. That of a client is its wait for a connection. */
    bool is_note = span->phase == SPAN_NOTE;
    span->duration = is_note ? -1 : number_of(span, "duration");
    span->pool_wait = number_of(span, is_note && span->is_made ? "duration" : "queue_time");
    return true;
}

bool trace_span_parse(TraceSpan *span, const TraceObservation *seen)
{
    return seen->action == ACTION_TELEMETRY && parse(span, seen->name, seen->facts);
}

/* Texts. Each of these functions returns whether it has added anything. */

static bool add_bytes(Text *text, const char *before, EtfTerm bytes)
{
    if (etf_size(bytes) == 0)
        return false;
    text_add(text, before);
    trace_add_line(text, bytes);
    return true;
}

static bool add_module(Text *text, EtfTerm name)
{
    if (starts_with(name, ETF_ALIAS_PREFIX))
        name.start += ETF_ALIAS_PREFIX_SIZE;
    return add_bytes(text, "", name);
}

static void add_words(Text *text, EtfTerm name, size_t most)
{
    EtfAtom words[MOST_WORDS];
    size_t count = read_name(name, words);
    if (count == 0)
        etf_print(text, name, &etf_plain_style);
    for (size_t i = 0; i < MIN(count, most); i++) {
        text_add(text, i > 0 ? "." : "");
        etf_add_name(text, words[i]);
    }
}

static bool add_name(Text *text, const TraceSpan *span)
{
    if (span->kind == REQUEST_HTTP)
        return false;
    if (span->kind == REQUEST_QUERY)
        return add_bytes(text, "", bytes_of(span, "query"));
    if (add_bytes(text, "", bytes_of(span, "worker")))
        return true;
    bool has_module = add_module(text, bytes_of(span, "module"));
    text_add(text, has_module ? " " : "");
    if (has_module && span->source->callback)
        text_add(text, span->source->callback);
    else
        add_words(text, span->name, span->words);
    add_bytes(text, " ", bytes_of(span, "event"));
    return true;
}

/* Tesla has it as an atom in lower case. */
static bool add_method(Text *text, const TraceSpan *span)
{
    size_t from = text->length;
    bool is_known = add_bytes(text, "", bytes_of(span, "method"));
    for (size_t i = from; etf_is(detail_of(span, "method"), ETF_ATOM) && i < text->length; i++)
        text->data[i] = g_ascii_toupper(text->data[i]);
    return is_known;
}

/* The host and port of Tesla's URL, without a login. The path follows, also where this is empty. */
static EtfTerm authority_of(EtfTerm url)
{
    const uint8_t *slash = url.start ? memchr(url.start, '/', etf_size(url)) : NULL;
    if (!slash || !starts_with((EtfTerm){ slash, url.end }, "//"))
        return (EtfTerm){ url.start, url.start };
    EtfTerm authority = { slash + 2, slash + 2 };
    while (authority.end < url.end && *authority.end != '/') {
        if (*authority.end++ == '@')
            authority.start = authority.end;
    }
    return authority;
}

static bool add_path(Text *text, const TraceSpan *span)
{
    EtfTerm url = bytes_of(span, "url");
    if (!url.start)
        return add_bytes(text, "", bytes_of(span, "path"));
    if (!add_bytes(text, "", (EtfTerm){ authority_of(url).end, url.end }))
        text_add_char(text, '/');
    return true;
}

static bool add_route(Text *text, const TraceSpan *span)
{
    return add_bytes(text, "", bytes_of(span, "route"));
}

static bool add_number(Text *text, const char *before, int64_t number)
{
    if (number < 0)
        return false;
    text_add(text, before);
    text_add_int(text, number);
    return true;
}

static bool add_status(Text *text, const TraceSpan *span)
{
    return span->phase != SPAN_START && add_number(text, "", status_of(span));
}

static bool add_peer(Text *text, const TraceSpan *span)
{
    EtfTerm host = bytes_of(span, "host");
    if (etf_size(host) == 0)
        return add_bytes(text, "", authority_of(bytes_of(span, "url")));
    bool is_ipv6 = memchr(host.start, ':', etf_size(host)) != NULL;
    add_bytes(text, is_ipv6 ? "[" : "", host);
    text_add(text, is_ipv6 ? "]" : "");
    add_number(text, ":", number_of(span, "port"));
    return true;
}

static bool add_system(Text *text, const TraceSpan *span)
{
    const char *system = g_str_has_prefix(span->source->start, "redix") ? "redis" : NULL;
    for (size_t i = 0; !system && i < G_N_ELEMENTS(systems); i++) {
        if (starts_with(bytes_of(span, "result"), systems[i][0]))
            system = systems[i][1];
    }
    text_add(text, system ? system : "");
    return system != NULL;
}

static bool add_queue(Text *text, const TraceSpan *span)
{
    return add_bytes(text, "", bytes_of(span, "queue"));
}

static bool add_exception(Text *text, const TraceSpan *span)
{
    TracePlace place;
    bool is_elixir = trace_stack_place(detail_of(span, "stack"), &place) &&
                     etf_is_elixir_module(place.function.module);
    for (size_t i = 0; is_elixir && i < G_N_ELEMENTS(elixir_errors); i++) {
        if (etf_is_atom(detail_of(span, "exception"), elixir_errors[i][0])) {
            text_add(text, elixir_errors[i][1]);
            return true;
        }
    }
    return add_module(text, bytes_of(span, "exception"));
}

static bool add_placed_exception(Text *text, const TraceSpan *span)
{
    TracePlace place;
    if (!span->has_failed || !trace_stack_place(detail_of(span, "stack"), &place))
        return false;
    text_add(text, add_exception(text, span) ? " in " : "an exception in ");
    trace_add_place(text, &place,
                    &(EtfStyle){ .syntax = etf_is_elixir_module(place.function.module)
                                               ? &etf_elixir
                                               : &etf_erlang });
    return true;
}

static bool add_message(Text *text, const char *before, const TraceSpan *span)
{
    return add_bytes(text, before, bytes_of(span, "message")) ||
           add_bytes(text, before, bytes_of(span, "code"));
}

/* The message comes last, since it may be long. */
static bool add_failure(Text *text, const TraceSpan *span)
{
    if (!span->has_failed)
        return false;
    bool has_exception = add_placed_exception(text, span) || add_exception(text, span);
    return add_message(text, has_exception ? ": " : "", span) || has_exception;
}

bool trace_span_add_detail(Text *text, const TraceSpan *span, WorkDetail detail)
{
    static bool (*const adders[DETAIL_COUNT])(Text *, const TraceSpan *) = {
        [DETAIL_NAME] = add_name,           [DETAIL_METHOD] = add_method,
        [DETAIL_PATH] = add_path,           [DETAIL_ROUTE] = add_route,
        [DETAIL_STATUS] = add_status,       [DETAIL_PEER] = add_peer,
        [DETAIL_SYSTEM] = add_system,       [DETAIL_QUEUE] = add_queue,
        [DETAIL_EXCEPTION] = add_exception, [DETAIL_FAILURE] = add_failure,
    };
    return adders[detail] && adders[detail](text, span);
}

/* The line of a record */

#define SHOWN_NAME_SIZE 80

bool trace_telemetry_has_failed(EtfTerm name, EtfTerm details)
{
    TraceSpan span;
    return parse(&span, name, details) && span.has_failed;
}

void trace_add_telemetry_name(Text *text, EtfTerm name)
{
    add_words(text, name, MOST_WORDS);
}

/* `before` is added only if the detail is there. */
static bool add_part(Text *text, const char *before, const TraceSpan *span, WorkDetail detail)
{
    TEXT_ON_STACK(trial, 1);
    if (!trace_span_add_detail(&trial, span, detail))
        return false;
    text_add(text, before);
    return trace_span_add_detail(text, span, detail);
}

void trace_add_telemetry(Text *text, EtfTerm name, EtfTerm details, const EtfStyle *style)
{
    TraceSpan span;
    bool is_work = parse(&span, name, details);
    bool has_place = is_work && add_placed_exception(text, &span);
    text_add(text, has_place ? ": " : "");
    trace_add_telemetry_name(text, name);
    if (!is_work) {
        if (!etf_is(details, ETF_NIL)) {
            text_add_char(text, ' ');
            etf_print(text, details, style);
        }
        return;
    }
    /* A long query must leave room for the time and the failure. */
    Text what = etf_lesser_part(text, SHOWN_NAME_SIZE, style);
    if (span.kind != REQUEST_SPAN || detail_of(&span, "module").start ||
        detail_of(&span, "event").start)
        add_part(&what, " ", &span, DETAIL_NAME);
    add_part(&what, " ", &span, DETAIL_METHOD);
    add_part(&what, add_part(&what, " ", &span, DETAIL_PEER) ? "" : " ", &span, DETAIL_PATH);
    text_join(text, &what);
    add_part(text, " ", &span, DETAIL_STATUS);
    if (span.duration >= 0) {
        text_add(text, ", ");
        text_add_duration(text, span.duration);
    }
    if (has_place)
        add_message(text, ": ", &span);
    else
        add_part(text, ": ", &span, DETAIL_FAILURE);
}
