/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/cause_fields.h"

#include "report/guesses.h"
#include "report/time_split.h"

/* How many steps of a chain, and how many of a request's own requests, one frame lists. */
#define MOST_LISTED 32

static struct {
    int cause_in, caused_by, first_cause, cut_in, guess, guess_about;
    int queued_behind, waited_for, released_by, parts[TIME_PART_COUNT];
    int killed_by, table_gone_in, incident, follows, server_exit_in, deadlock_in, stuck_behind;
} hf;
static FieldGroup group;

void cause_fields_register(int protocol)
{
    /* clang-format off */
    static hf_register_info fields[] = {
        LINK_FIELD(hf.cause_in, "erltrace.cause_in", "Caused by", NONE, "The message that the process was working on, or the spawn that started it"),
        LINK_FIELD(hf.caused_by, "erltrace.caused_by", "Any cause", NONE, "The frame's own message, spawn, signal or exit, and each up its chain of causes: the nearest 32 and the first"),
        LINK_FIELD(hf.first_cause, "erltrace.cause.first", "First cause", NONE, "The top of the frame's chain of causes, if that is not its direct cause"),
        LINK_FIELD(hf.cut_in, "erltrace.cause.cut_in", "Chain too long for filters from", NONE, "The nearest step of the chain of causes that erltrace.caused_by leaves out"),
        STRING_FIELD(hf.guess, "erltrace.cause.guess", "Guess", "Why a cause, a wait or a part of the time could be wrong"),
        STRING_FIELD(hf.guess_about, "erltrace.cause.guess.about", "In doubt", "The name of each field that erltrace.cause.guess puts in doubt; erltrace.time stands for all four parts"),
        LINK_FIELD(hf.queued_behind, "erltrace.queued_behind", "Queued behind", NONE, "On a request: what the server was working on, or had before it, when this came"),
        LINK_FIELD(hf.waited_for, "erltrace.waited_for", "Waited for", NONE, "On a request: each request that the server made for this one, at most 32"),
        LINK_FIELD(hf.released_by, "erltrace.released_by", "Put off until", NONE, "On a request that the server put aside: the message that made it reply"),
        TIME_FIELD(hf.parts[TIME_QUEUED], "erltrace.time.queued", "Time queued", "The part of a request's reply time until the server turned to it"),
        TIME_FIELD(hf.parts[TIME_RUNNING], "erltrace.time.running", "Time running", "The part of a request's reply time in which the server was on a scheduler if the trace shows that, else not blocked"),
        TIME_FIELD(hf.parts[TIME_WAITING], "erltrace.time.waiting", "Time waiting", "The part of a request's reply time in which the server waited for the replies to its own requests"),
        TIME_FIELD(hf.parts[TIME_OTHER], "erltrace.time.other", "Other time", "The part of a request's reply time that is not queued, running or waiting: asleep, blocked, put aside, on the network, or not shown"),
        LINK_FIELD(hf.killed_by, "erltrace.killed_by", "Killed by", NONE, "On an exit: the frame that shows what ended the process, such as a call of exit/2"),
        LINK_FIELD(hf.table_gone_in, "erltrace.table_gone_in", "Table gone in", NONE, "On an exit or a log event that tells of a missing ETS table: the exit of its owner, or the call that deleted or renamed it"),
        LINK_FIELD(hf.incident, "erltrace.incident", "Incident", NONE, "On an exit: the first exit of its incident, through links, failed calls and restarts"),
        LINK_FIELD(hf.follows, "erltrace.incident.follows", "Follows from", NONE, "On an exit: the earlier exit that it is tied to"),
        LINK_FIELD(hf.server_exit_in, "erltrace.server_exit_in", "Server exits in", NONE, "On a request whose server died: that exit"),
        LINK_FIELD(hf.deadlock_in, "erltrace.deadlock_in", "Deadlock closed in", NONE, "On a request in or behind a deadlock, and an exit that it caused: the request that closed the cycle"),
        LINK_FIELD(hf.stuck_behind, "erltrace.stuck_behind", "Stuck behind the deadlock in", NONE, "On a request that waits for a deadlocked process: the request that closed the cycle"),
    };
    /* clang-format on */
    group = register_fields(protocol, fields, G_N_ELEMENTS(fields));
}

static bool is_any_wanted(proto_tree *tree, const int *fields, size_t count)
{
    while (count > 0 && !is_wanted(tree, fields[count - 1]))
        count--;
    return count > 0;
}

/* Returns the first step that there was no room for. */
static FrameNumber add_chain(const FieldOut *out, const CauseTracker *causes, FrameNumber step)
{
    for (int listed = 0; step && listed < MOST_LISTED; listed++) {
        hide(add_generated_number(out, hf.caused_by, step));
        step = causes_above(causes, step);
    }
    return step;
}

static Guesses add_causes(const FieldOut *out, const ReportFrame *frame)
{
    const CauseTracker *causes = report_frame_causes(frame);
    CauseFindings cause = causes_find(causes, frame->number);
    FrameNumber first = causes_origin(causes, frame->number);
    if (cause.is_own_work)
        add_generated_number(out, hf.cause_in, cause.above);
    if (cause.is_own_work && first != cause.above)
        add_generated_number(out, hf.first_cause, first);

    if (is_wanted(out->tree, hf.caused_by) || is_wanted(out->tree, hf.cut_in)) {
        hide(add_generated_number(out, hf.caused_by, cause.step));
        FrameNumber rest = add_chain(out, causes, cause.above);
        if (rest)
            hide(add_generated_number(out, hf.caused_by, first));
        if (rest != first)
            add_generated_number(out, hf.cut_in, rest);
        add_chain(out, causes, cause.deferred_request);
    }
    return cause.is_own_work ? cause.guesses : 0;
}

static int64_t time_of_request(const ReportFrame *frame, FrameNumber request)
{
    Findings found;
    analysis_find(frame->analysis, request, frame->complete, &found);
    return found.request.reply_time == NO_DURATION ? INT64_MAX : found.request.reply_time;
}

/* Of several, only the longest has a row. One that has had no reply counts as that. */
static void add_waits(const FieldOut *out, const ReportFrame *frame)
{
    const CauseTracker *causes = report_frame_causes(frame);
    FrameNumber made[MOST_LISTED], next = causes_first_made(causes, frame->number);
    unsigned count = 0, longest = 0;
    for (; next && count < MOST_LISTED; next = causes_next_made(causes, next))
        made[count++] = next;
    bool is_choice = count > 1 && is_shown(out->tree);
    int64_t longest_time = -1;
    for (unsigned i = 0; is_choice && i < count; i++) {
        int64_t ns = time_of_request(frame, made[i]);
        longest = ns > longest_time ? i : longest;
        longest_time = MAX(ns, longest_time);
    }
    for (unsigned i = 0; i < count; i++) {
        proto_item *item = add_generated_number(out, hf.waited_for, made[i]);
        if (i != longest)
            hide(item);
        else if (is_choice)
            proto_item_append_text(item, ", the longest of %s%u requests", next ? "the first " : "",
                                   count);
    }
}

static Guesses add_time_split(const FieldOut *out, const ReportFrame *frame)
{
    int64_t reply_time = frame->found.request.reply_time;
    TimeSplit split = causes_split_time(report_frame_causes(frame), frame->number, reply_time);
    for (TimePart part = 0; part < TIME_PART_COUNT; part++) {
        int64_t ns = time_split_part(&split, part);
        hide_if(ns == 0 || (part == TIME_OTHER && ns == reply_time),
                add_generated_time(out, hf.parts[part], ns));
    }
    add_generated_number(out, hf.queued_behind, split.behind);
    add_waits(out, frame);
    add_generated_number(out, hf.released_by, split.released_by);
    return split.guesses;
}

static Guesses add_troubles(const FieldOut *out, const Findings *found)
{
    add_generated_number(out, hf.killed_by, found->kill.shown_in);
    add_generated_number(out, hf.table_gone_in, found->table.gone_in);
    add_generated_number(out, hf.incident, found->incident.first_in);
    hide_if(found->incident.follows_in == found->incident.first_in,
            add_generated_number(out, hf.follows, found->incident.follows_in));
    if (found->request.part == PART_REQUEST)
        add_generated_number(out, hf.server_exit_in, found->request.server_exit_in);
    bool is_request = found->request.part == PART_REQUEST || found->action == ACTION_WAIT;
    bool is_stuck = is_request && !found->deadlock.next_in;
    proto_item *closed = add_generated_number(out, hf.deadlock_in, found->deadlock.closed_in);
    if (is_stuck) {
        hide(closed);
        add_generated_number(out, hf.stuck_behind, found->deadlock.closed_in);
    }
    return found->incident.guesses | found->deadlock.guesses;
}

void cause_fields_add(const EventFrame *frame, proto_tree *tree)
{
    const ReportFrame *report = &frame->report;
    const FieldOut out = { tree, frame->tvb };
    const int of_causes[] = { hf.cause_in, hf.caused_by, hf.first_cause,
                              hf.cut_in,   hf.guess,     hf.guess_about };
    const int of_times[] = { hf.queued_behind, hf.waited_for, hf.released_by, hf.guess,
                             hf.guess_about };
    if (!report->found.who.process || !is_group_wanted(tree, group))
        return;
    Guesses guesses = 0;
    if (report->found.request.part == PART_REQUEST &&
        (is_any_wanted(tree, of_times, G_N_ELEMENTS(of_times)) ||
         is_any_wanted(tree, hf.parts, TIME_PART_COUNT)))
        guesses |= add_time_split(&out, report);
    guesses |= add_troubles(&out, &report->found);
    if (is_any_wanted(tree, of_causes, G_N_ELEMENTS(of_causes)))
        guesses |= add_causes(&out, report);

    const char *latest_field = NULL;
    for (Guess guess = 0; guesses && guess < GUESS_COUNT; guess++) {
        if (!has_guess(guesses, guess))
            continue;
        add_generated_string(tree, hf.guess, frame->tvb, guess_text(guess));
        if (g_strcmp0(latest_field, guess_cause_field(guess)) != 0)
            hide(add_generated_string(tree, hf.guess_about, frame->tvb,
                                      latest_field = guess_cause_field(guess)));
    }
}
