/* An attribute that the trace does not show is absent, even where the conventions require it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/syntax.h"
#include "report/timeline/request_names.h"
#include "report/timeline/span_draft.h"
#include "report/wording.h"

#define NAME_SIZE 255

/* The conventions' value for what is in none of their lists. */
#define OTHER "_OTHER"

static const char *detail_of(const SpanDraft *draft, WorkDetail detail)
{
    return draft->found.request.work.details[detail];
}

static void add_word(Text *text, const char *word)
{
    text_add(text, word && text->length > 0 ? " " : "");
    text_add(text, word ? word : "");
}

/* The peer is a host or an address, perhaps with a port: "db", "db:5432" or "[::1]:5432". */
static void add_peer(SpanDraft *draft, const char *address_key, const char *port_key)
{
    const char *peer = detail_of(draft, DETAIL_PEER);
    if (!peer)
        return;
    const char *colon = strrchr(peer, ':');
    bool is_bracketed = *peer == '[' && colon && colon[-1] == ']';
    guint64 port;
    bool has_port = colon && (is_bracketed || colon == strchr(peer, ':')) &&
                    g_ascii_string_to_unsigned(colon + 1, 10, 0, UINT16_MAX, &port, NULL);
    g_autofree char *address =
        has_port ? g_strndup(peer + is_bracketed, (size_t)(colon - peer) - (is_bracketed ? 2 : 0))
                 : g_strdup(peer);
    span_add_text(draft, address_key, address);
    if (has_port)
        span_add_number(draft, port_key, ATTRIBUTE_INTEGER, (int64_t)port);
}

static const char *error_of_work(const SpanDraft *draft, const char *status)
{
    Outcome outcome = draft->found.request.outcome;
    if (!draft->branch->has_failed)
        return NULL;
    return status ? status : outcome != OUTCOME_ANSWERED ? outcome_name(outcome) : OTHER;
}

/* A name is of many requests, so it has the kind of the server and never its pid. The function of a
 * task or an rpc says enough by itself. */
static void add_method(Text *text, const SpanDraft *draft)
{
    const RequestFindings *request = &draft->found.request;
    const char *tag = request->tag ? request->tag : "request";
    Party kind = { .role = roles_kind(analysis_roles(draft->analysis), request->server_process) };
    if (!request->is_rpc && !strchr(tag, '/')) {
        report_add_role(text, &kind, draft->style);
        report_add_name(text, !request->server_process && request->server ? request->server : "",
                        draft->style);
        text_add(text, text->length > 0 ? "/" : "");
    }
    report_add_name(text, tag, draft->style);
}

/* OpenTelemetry keeps clients and servers for calls that leave the operating system's process. */
static SpanKind kind_of_message(const SpanDraft *draft)
{
    const Stretch *stretch = draft->is_remote ? &draft->branch->remote : &draft->branch->stretch;
    const char *here = analysis_process(draft->analysis, stretch->process).node;
    const char *caller = analysis_process(draft->analysis, draft->found.from.process).node;
    const RequestFindings *request = &draft->found.request;
    const char *server = request->server_process
                             ? analysis_process(draft->analysis, request->server_process).node
                             : request->server_node;
    if (server && !g_str_equal(server, here))
        return SPAN_CLIENT;
    return caller && caller != here ? SPAN_SERVER : SPAN_INTERNAL;
}

static const char *describe_message(SpanDraft *draft, Text *name)
{
    const RequestFindings *request = &draft->found.request;
    add_method(name, draft);
    draft->span.kind = kind_of_message(draft);
    span_add_text(draft, "rpc.system.name", "erlang");
    span_add_text(draft, "rpc.method", text_string(name));
    if (draft->span.kind == SPAN_CLIENT)
        span_add_text(draft, "server.address", request->server_node);
    /* A server that has replied has not failed, whatever became of the reply. */
    if (!draft->branch->has_failed || (draft->is_remote && request->reply_in))
        return NULL;
    return draft->found.deadlock.closed_in ? "deadlock" : outcome_name(request->outcome);
}

/* A path differs from request to request, so the conventions forbid it in a name. They also count a
 * 4xx as an error of the client. */
static const char *describe_http(SpanDraft *draft, Text *name)
{
    static const char *const methods[] = { "GET",    "HEAD",  "POST",    "PUT",
                                           "DELETE", "PATCH", "CONNECT", "OPTIONS",
                                           "TRACE",  "QUERY", NULL };
    const char *method = detail_of(draft, DETAIL_METHOD), *status = detail_of(draft, DETAIL_STATUS);
    bool is_made = draft->found.request.work.is_made;
    bool is_known = method && g_strv_contains(methods, method);
    add_word(name, is_known ? method : "HTTP");
    add_word(name, detail_of(draft, DETAIL_ROUTE));
    draft->span.kind = is_made ? SPAN_CLIENT : SPAN_SERVER;
    span_add_text(draft, "http.request.method", is_known ? method : OTHER);
    span_add_text(draft, "http.request.method_original", is_known ? NULL : method);
    span_add_text(draft, is_made ? "url.template" : "http.route", detail_of(draft, DETAIL_ROUTE));
    span_add_text(draft, "url.path", detail_of(draft, DETAIL_PATH));
    add_peer(draft, is_made ? "server.address" : "client.address",
             is_made ? "server.port" : "client.port");
    gint64 code = 0;
    if (status && g_ascii_string_to_signed(status, 10, 100, 999, &code, NULL))
        span_add_number(draft, "http.response.status_code", ATTRIBUTE_INTEGER, code);
    return code >= (is_made ? 400 : 500) ? status : error_of_work(draft, NULL);
}

/* The tag is the query without its strings and numbers, which is how the conventions want it. */
static const char *describe_query(SpanDraft *draft, Text *name)
{
    const char *system = detail_of(draft, DETAIL_SYSTEM), *status = detail_of(draft, DETAIL_STATUS);
    const char *query = detail_of(draft, DETAIL_NAME) ? draft->found.request.tag : NULL;
    draft->span.kind = draft->found.request.work.is_made ? SPAN_CLIENT : SPAN_SERVER;
    report_add_query_summary(name, query ? query : "");
    span_add_text(draft, "db.system.name", system || !query ? system : "other_sql");
    span_add_text(draft, "db.query.summary", text_string(name));
    span_add_text(draft, "db.query.text", query);
    span_add_text(draft, "db.response.status_code", status);
    if (draft->found.request.work.is_made)
        add_peer(draft, "server.address", "server.port");
    if (name->length == 0)
        add_word(name, system ? system : draft->found.request.name);
    return error_of_work(draft, status);
}

static const char *describe_job(SpanDraft *draft, Text *name)
{
    add_word(name, "process");
    add_word(name, detail_of(draft, DETAIL_QUEUE) ? detail_of(draft, DETAIL_QUEUE)
                                                  : draft->found.request.tag);
    draft->span.kind = SPAN_CONSUMER;
    span_add_text(draft, "messaging.system", detail_of(draft, DETAIL_SYSTEM));
    span_add_text(draft, "messaging.operation.name", "process");
    span_add_text(draft, "messaging.operation.type", "process");
    span_add_text(draft, "messaging.destination.name", detail_of(draft, DETAIL_QUEUE));
    span_add_text(draft, "erltrace.request.name", draft->found.request.name);
    return error_of_work(draft, NULL);
}

static const char *describe_span(SpanDraft *draft, Text *name)
{
    add_word(name, draft->found.request.tag);
    draft->span.kind = SPAN_INTERNAL;
    return error_of_work(draft, NULL);
}

const char *span_describe_kind(SpanDraft *draft)
{
    static const char *(*const describers[REQUEST_KIND_COUNT])(SpanDraft *, Text *) = {
        [REQUEST_MESSAGE] = describe_message, [REQUEST_HTTP] = describe_http,
        [REQUEST_QUERY] = describe_query,     [REQUEST_JOB] = describe_job,
        [REQUEST_SPAN] = describe_span,
    };
    TEXT_ON_STACK(name, NAME_SIZE);
    const char *error = describers[draft->found.request.kind](draft, &name);
    span_set_name(draft, &name);
    return error;
}
