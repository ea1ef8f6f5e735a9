/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/queries/work_story.h"
#include "event/exits/reason.h"
#include "event/log.h"
#include "event/work_text.h"
#include "report/guesses.h"
#include "report/lines/reason_line.h"
#include "report/party.h"
#include "report/syntax.h"
#include "report/time_split.h"
#include "report/timeline/span_draft.h"
#include "report/wording.h"
#include "secrets/in_text.h"

#define REASON_SIZE 500

/* What an exit or a logged error says. Only an exit has a type. */
typedef struct {
    char *type, *message;
} Fault;

struct SpanSource {
    const Analysis *analysis;
    EtfStyle style;
    GHashTable *faults;  /* by frame */
    GStringChunk *texts; /* of the latest answer */
    GArray *secrets;     /* room for those of one text */
};

static void free_fault(void *data)
{
    Fault *fault = data;
    g_free(fault->type);
    g_free(fault->message);
    g_free(fault);
}

/* The frame that says why a request has failed, unless the request's own details do. */
static FrameNumber fault_behind(const Analysis *analysis, const Findings *found, bool *is_guess)
{
    const RequestFindings *request = &found->request;
    *is_guess = false;
    if (request->work.details[DETAIL_FAILURE])
        return NO_FRAME;
    if (request->server_exit_in || !request->work.has_failed)
        return request->server_exit_in;
    FaultsBehind faults = faults_behind_failure(analysis, found, true);
    *is_guess = faults.is_guess;
    return faults.crash_in ? faults.crash_in : faults.error_in;
}

SpanSource *span_source_new(const Analysis *analysis, const RequestTree *tree)
{
    SpanSource *source = g_new(SpanSource, 1);
    *source = (SpanSource){ analysis,
                            { .syntax = report_likely_syntax(analysis) },
                            g_hash_table_new_full(NULL, NULL, NULL, free_fault),
                            g_string_chunk_new(SPAN_TEXT_SIZE),
                            g_array_new(false, false, sizeof(Secret)) };
    for (guint i = 0; i < tree->order->len; i++) {
        const Branch *branch = branch_at(tree, request_tree_nth(tree, i));
        if (!branch->has_failed)
            continue;
        Findings found;
        bool is_guess;
        analysis_find(analysis, branch->frame, true, &found);
        FrameNumber frame = fault_behind(analysis, &found, &is_guess);
        if (frame)
            g_hash_table_insert(source->faults, GUINT_TO_POINTER(frame), g_new0(Fault, 1));
    }
    return source;
}

void span_source_free(SpanSource *source)
{
    g_hash_table_unref(source->faults);
    g_string_chunk_free(source->texts);
    g_array_unref(source->secrets);
    g_free(source);
}

static Fault *fault_in(const SpanSource *source, FrameNumber frame)
{
    return g_hash_table_lookup(source->faults, GUINT_TO_POINTER(frame));
}

bool span_source_wants_any(const SpanSource *source)
{
    return g_hash_table_size(source->faults) > 0;
}

bool span_source_wants(const SpanSource *source, FrameNumber frame)
{
    return fault_in(source, frame) != NULL;
}

void span_source_see(SpanSource *source, const ReportFrame *frame)
{
    g_auto(SharedFrame) shared = { 0 };
    frame = report_frame_for_sharing(frame, &shared);
    const TraceEvent *event = &frame->record.event;
    EtfStyle style = source->style;
    style.local_node = trace_event_node(event);
    TEXT_ON_STACK(type, REASON_SIZE);
    TEXT_ON_STACK(message, REASON_SIZE);
    TraceLog log;
    if (event->kind == EVENT_EXIT) {
        trace_add_reason_name(&type, event->elements[ELEMENT_REASON]);
        trace_add_reason(&message, event->elements[ELEMENT_REASON], &style);
    } else if (trace_log_of_event(&log, event, &frame->message)) {
        trace_add_log_text(&message, &log, &style);
    }
    *fault_in(source, frame->number) =
        (Fault){ g_strdup(text_string(&type)), g_strdup(text_string(&message)) };
}

/* Every text of a span passes through here. NULL if it is absent or empty. */
static const char *keep(SpanSource *source, const char *text)
{
    if (!text || !*text)
        return NULL;
    char *copy = g_string_chunk_insert(source->texts, text);
    g_array_set_size(source->secrets, 0);
    secrets_find_in_text(analysis_secrets(source->analysis), (const uint8_t *)copy, strlen(copy),
                         source->secrets);
    for (guint i = 0; i < source->secrets->len; i++) {
        const Secret *secret = &g_array_index(source->secrets, Secret, i);
        memset(copy + ((const char *)secret->start - copy), '*',
               (size_t)(secret->end - secret->start));
    }
    TEXT_ON_STACK(cut, SPAN_TEXT_SIZE);
    text_add(&cut, copy);
    return cut.cut ? g_string_chunk_insert(source->texts, text_string(&cut)) : copy;
}

static void add(Attributes *attributes, Attribute attribute)
{
    assert(attributes->count < MOST_ATTRIBUTES);
    if (attribute.type != ATTRIBUTE_TEXT || attribute.text)
        attributes->items[attributes->count++] = attribute;
}

static void add_text_to(SpanSource *source, Attributes *to, const char *key, const char *text)
{
    add(to, (Attribute){ key, ATTRIBUTE_TEXT, .text = keep(source, text) });
}

void span_set_name(SpanDraft *draft, Text *name)
{
    draft->span.name = keep(draft->source, name->length > 0 ? text_string(name) : "request");
}

void span_add_text(SpanDraft *draft, const char *key, const char *text)
{
    add_text_to(draft->source, &draft->span.attributes, key, text);
}

void span_add_number(SpanDraft *draft, const char *key, AttributeType type, int64_t number)
{
    add(&draft->span.attributes, (Attribute){ key, type, .number = number });
}

static void add_error(SpanDraft *draft, const char *error)
{
    const char *const *details = draft->found.request.work.details;
    bool is_guess;
    const Fault *fault =
        fault_in(draft->source, fault_behind(draft->analysis, &draft->found, &is_guess));
    const char *type = keep(draft->source, fault ? fault->type : details[DETAIL_EXCEPTION]);
    Span *span = &draft->span;
    span->is_error = true;
    span->failure = keep(draft->source, fault ? fault->message : details[DETAIL_FAILURE]);
    if (is_guess)
        span_add_number(draft, "erltrace.guess.error", ATTRIBUTE_FLAG, true);
    span_add_text(draft, "error.type", type ? type : error);
    if (!type)
        return;
    add_text_to(draft->source, &span->exception, "exception.type", type);
    add_text_to(draft->source, &span->exception, "exception.message", span->failure);
}

static void add_own_fields(SpanDraft *draft)
{
    static const char *const parts[TIME_PART_COUNT] = { "erltrace.time.queued",
                                                        "erltrace.time.running",
                                                        "erltrace.time.waiting",
                                                        "erltrace.time.other" };
    const Branch *branch = draft->branch;
    const RequestFindings *request = &draft->found.request;
    span_add_number(draft, "erltrace.frame", ATTRIBUTE_INTEGER, branch->frame);
    span_add_text(draft, "erltrace.request.kind", work_kind_name(request->kind));
    span_add_text(draft, "erltrace.from",
                  analysis_process(draft->analysis, request_caller(&draft->found)).text);
    span_add_text(draft, "erltrace.to",
                  analysis_process(draft->analysis, request->server_process).text);
    if (request->kind && request->work.pool_wait != NO_DURATION)
        span_add_number(draft, "erltrace.pool_wait", ATTRIBUTE_TIME, request->work.pool_wait);
    span_add_text(draft, "erltrace.outcome", outcome_name(request->outcome));
    if (report_outcome_is_guess(draft->found.guesses) || draft->found.deadlock.guesses)
        span_add_number(draft, "erltrace.guess.outcome", ATTRIBUTE_FLAG, true);
    if (draft->is_remote)
        return;
    if (branch->is_guess)
        span_add_number(draft, "erltrace.guess.parent", ATTRIBUTE_FLAG, true);
    TimeSplit split = causes_split_time(analysis_causes(draft->analysis, true), branch->frame,
                                        request->reply_time);
    if (split.queued == NO_DURATION)
        return;
    for (TimePart part = 0; part < TIME_PART_COUNT; part++)
        span_add_number(draft, parts[part], ATTRIBUTE_TIME, time_split_part(&split, part));
    if (has_guess(split.guesses, GUESS_TIME))
        span_add_number(draft, "erltrace.guess.time", ATTRIBUTE_FLAG, true);
}

Span span_of_request(SpanSource *source, const Branch *branch, bool is_remote)
{
    SpanDraft draft = { source, source->analysis, &source->style, branch, .is_remote = is_remote };
    g_string_chunk_clear(source->texts);
    analysis_find(source->analysis, branch->frame, true, &draft.found);
    const char *error = span_describe_kind(&draft);
    if (error)
        add_error(&draft, error);
    add_own_fields(&draft);
    return draft.span;
}

Attributes span_resource(SpanSource *source, const char *node)
{
    Attributes attributes = { .count = 0 };
    g_string_chunk_clear(source->texts);
    g_auto(GStrv) parts = g_strsplit(node, "@", 2);
    bool has_name = parts[0] && *parts[0] && !g_str_equal(node, "nonode@nohost");
    add_text_to(source, &attributes, "service.name", has_name ? parts[0] : "unknown_service:beam");
    add_text_to(source, &attributes, "service.instance.id", node);
    add_text_to(source, &attributes, "host.name", has_name ? parts[1] : NULL);
    add_text_to(source, &attributes, "process.runtime.name", "BEAM");
    return attributes;
}
