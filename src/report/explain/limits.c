/* The trace flags are not in a plain trace, so there the absence of a kind of event is all that can
 * be said. Our recorder notes what it was asked for.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "etf/term.h"
#include "event/coverage/loss.h"
#include "event/coverage/notice.h"
#include "report/explain/sections.h"
#include "report/lines/summary.h"

#define NOTICE_SIZE 200
#define MOST_RELOADS 5

/* clang-format off */
static const struct {
    const char *word; /* in our recorder's list of events */
    TraceAction sign, other_sign;
    const char *kind, *text;
} abilities[] = {
    { "procs", ACTION_EXIT, ACTION_SPAWN, "no_exits", "It has no spawn or exit. If `procs` was not traced, no crash would show." },
    { "send", ACTION_SEND, ACTION_SEND, "no_sends", "It has no send, so it shows no cause and no deadlock." },
    { "receive", ACTION_RECEIVE, ACTION_RECEIVE, "no_receives", "It has no receive, so it shows no timeout and nothing of what supervisors do." },
    { "took", ACTION_TAKE, ACTION_TAKE, "no_takes", "It does not show when servers take their messages, so causes are inferred. erltrace record notes that." },
    { "mailbox", ACTION_SAMPLE_MAILBOX, ACTION_ENQUEUE, "no_mailboxes", "It has no lengths of mailboxes. erltrace record samples those." },
    { "vitals", ACTION_SHOW_USAGE, ACTION_SHOW_STILL, "no_vitals", "It has no vital signs, so a process that hangs, grows or spins may not show. erltrace record samples those." },
    { "log", ACTION_LOG, ACTION_LOG, "no_logs", "It shows an error in the log only if a traced process sent it to a handler." },
};
/* clang-format on */

G_STATIC_ASSERT(G_N_ELEMENTS(abilities) <= 32);

static void see_recording(Provenance *provenance, const TraceEvent *event)
{
    provenance->has_recording = true;
    provenance->spares_processes |=
        !etf_is_atom(etf_lookup(event->elements[ELEMENT_DETAILS], "processes"), "all");
    EtfElements words = etf_elements(etf_lookup(event->elements[ELEMENT_DETAILS], "events"));
    for (EtfTerm word; etf_next_element(&words, &word);) {
        for (size_t i = 0; i < G_N_ELEMENTS(abilities); i++)
            provenance->gathered |= (uint32_t)etf_is_atom(word, abilities[i].word) << i;
    }
}

void provenance_see(Provenance *provenance, const ReportFrame *frame)
{
    const TraceEvent *event = &frame->record.event;
    TraceLossKind loss = trace_record_loss(&frame->record).kind;
    if (trace_is_gap(loss) && event->kind != EVENT_LOST_UNTIL) {
        provenance->first_gap = provenance->gaps++ ? provenance->first_gap : frame->number;
    } else if (event->kind == EVENT_RECORDING) {
        see_recording(provenance, event);
    } else if (event->kind == EVENT_NOTICE &&
               trace_notice_parse(event).kind != NOTICE_FAILED_COMMAND &&
               trace_notice_parse(event).kind != NOTICE_RELOADED) {
        /* Those two are told elsewhere, and must not hide why the recording ended. */
        TEXT_ON_STACK(text, NOTICE_SIZE);
        trace_add_summary(&text, event, &frame->message, &(EtfStyle){ .syntax = &etf_erlang });
        g_free(provenance->last_notice);
        provenance->last_notice = g_strdup(text_string(&text));
        provenance->last_notice_in = frame->number;
    }
}

static void write_untraced(const Writer *writer)
{
    uint32_t untraced = 0;
    for (ProcessId id = 1; id <= analysis_process_count(writer->analysis); id++)
        untraced += !analysis_is_traced(writer->analysis, id);
    if (untraced > 0)
        outline_add_count(outline_add(writer->outline, DEPTH_ITEM, "untraced", NO_FRAME,
                                      "It has no event of %u of the processes and ports that it "
                                      "names, as they were idle or not traced.",
                                      untraced),
                          "count", untraced);
}

static void write_reloads(const Writer *writer)
{
    const ReloadTracker *reloads = analysis_reloads(writer->analysis);
    for (uint32_t i = 0; i < MIN(reloads_count(reloads), writer_most(writer, MOST_RELOADS)); i++) {
        Reload reload = reloads_at(reloads, i);
        outline_add(writer->outline, DEPTH_ITEM, "reloaded", reload.frame,
                    reload.was_traced
                        ? "It may lack calls of %s, which was loaded during the trace (#%u)."
                        : "If calls of %s were traced, that ended when it was loaded (#%u).",
                    reload.module, reload.frame);
    }
}

void write_limits(const Writer *writer, const Survey *survey, const Provenance *provenance)
{
    GArray *outline = writer->outline;
    guint section = outline->len;
    outline_add(outline, DEPTH_SECTION, "limits", NO_FRAME, "What this trace cannot show");
    if (provenance->gaps > 0)
        outline_add_count(
            outline_add(outline, DEPTH_ITEM, "loss", provenance->first_gap,
                        "Events were lost in %" G_GUINT64_FORMAT " place%s, first in #%u.",
                        provenance->gaps, provenance->gaps > 1 ? "s" : "", provenance->first_gap),
            "count", (int64_t)provenance->gaps);
    if (survey->coverage.ending == ENDED_BY_CUT ||
        (survey->actions[ACTION_TAKE] && !provenance->has_recording))
        outline_add(
            outline, DEPTH_ITEM, "cut", NO_FRAME,
            "It was cut from a larger trace. Causes and times can be wrong for what was left out.");
    if (survey->coverage.clock == CLOCK_NONE)
        outline_add(outline, DEPTH_ITEM, "no_times", NO_FRAME,
                    "It has no timestamps, so nothing shows as slow.");
    if (survey->skew_in)
        outline_add(
            outline, DEPTH_ITEM, "skew", survey->skew_in,
            "The nodes' clocks differ, as #%u proves. erltrace merge --align corrects that.",
            survey->skew_in);
    for (size_t i = 0; i < G_N_ELEMENTS(abilities); i++) {
        if (!(provenance->gathered >> i & 1) && !survey->actions[abilities[i].sign] &&
            !survey->actions[abilities[i].other_sign])
            outline_add(outline, DEPTH_ITEM, abilities[i].kind, NO_FRAME, "%s", abilities[i].text);
    }
    if (survey->unseen.event)
        outline_add_count(outline_add(outline, DEPTH_ITEM, "unsampled",
                                      writer_frame(writer, survey->unseen.event),
                                      "It was too short for a look at %" G_GINT64_FORMAT
                                      " of the idle processes.",
                                      survey->unseen.value),
                          "count", survey->unseen.value);
    write_reloads(writer);
    if (!provenance->has_recording || provenance->spares_processes)
        write_untraced(writer);
    if (survey->open_requests > 0)
        outline_add_count(outline_add(outline, DEPTH_ITEM, "open_requests", NO_FRAME,
                                      "It does not show what became of %" G_GUINT64_FORMAT
                                      " of the requests: "
                                      "erltrace.outcome in {\"pending\", \"unknown\"}",
                                      survey->open_requests),
                          "count", (int64_t)survey->open_requests);
    if (provenance->last_notice)
        outline_add(outline, DEPTH_ITEM, "notice", provenance->last_notice_in, "#%u %s",
                    provenance->last_notice_in, provenance->last_notice)
            ->is_told_elsewhere = survey->coverage.ending == ENDED_AT_LIMIT &&
                                  survey->coverage.ended_in == provenance->last_notice_in;
    outline_hide_if_told(outline, section);
}
