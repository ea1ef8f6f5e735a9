/* All that waits for one process which stands still is one problem.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/problems/kind.h"
#include "report/vitals/waits.h"

#define MOST_WAITERS 3

/* clang-format off */
static const struct {
    const char *kind;  /* of the detail that quotes the evidence; NULL if that is a `still` record */
    const char *label; /* of that detail */
    const char *words; /* that follow the holder's name */
} holdups[HOLDUP_COUNT] = {
    [HOLDUP_SEND] = { NULL, NULL, "is blocked in a send that is not taken" },
    [HOLDUP_LOCK] = { "lock", "holds", "does not release a lock" },
    [HOLDUP_POSTPONED] = { "postponed", "waits", "postpones calls in a state that it does not leave" },
    [HOLDUP_POOL] = { NULL, NULL, "does not get back what it has lent" },
    [HOLDUP_QUEUE] = { NULL, NULL, "stands still while work piles up" },
    [HOLDUP_CHILD] = { NULL, NULL, "waits for a child to start or stop" },
    [HOLDUP_UNTAKEN] = { "latest_take", "last took", "takes no more calls" },
    [HOLDUP_BACKLOG] = { "mailbox", "has", "does not get through a long mailbox" },
    [HOLDUP_DEAF] = { "mailbox", "has", "takes none of the calls in its mailbox" },
    [HOLDUP_ORPHAN] = { NULL, NULL, "may wait for a process that has crashed" },
    [HOLDUP_SILENCE] = { NULL, NULL, "stands still in a receive" },
};
/* clang-format on */

static const Holdup *holdup_in(const Analysis *analysis, FrameNumber frame)
{
    return holdups_of_event(analysis_holdups(analysis), analysis_event_of(analysis, frame));
}

static void add_heading(Text *text, const Analysis *analysis, const Holdup *holdup,
                        const EtfStyle *style)
{
    Party holder = analysis_process(analysis, holdup->holder);
    report_add_process(text, &holder, holder.node, style);
    text_add_char(text, ' ');
    text_add(text, holdups[holdup->kind].words);
    if (holdup->waiting > 0) {
        text_add(text, ", and holds up ");
        text_add_uint(text, holdup->waiting);
        text_add(text, holdup->waiting > 1 ? " processes" : " process");
    }
}

static void add_holdup(Text *text, const ReportFrame *frame, const EtfStyle *style)
{
    const Holdup *holdup = holdup_in(frame->analysis, frame->number);
    text_add(text, holdup->is_guess ? " (guess): " : ": ");
    add_heading(text, frame->analysis, holdup, style);
}

static const Symptom stuck = { "Stuck", "erltrace.stuck", add_holdup };

static Claim claim(const Suspect *suspect)
{
    const Analysis *analysis = suspect->analysis;
    const Holdup *holdup = holdup_in(analysis, suspect->number);
    FrameNumber known_by = holdup ? analysis_frame_of(analysis, holdup->evidence) : NO_FRAME;
    if (!known_by || known_by != suspect->number)
        return (Claim){ .part_of = known_by };
    return (Claim){ &stuck, .blamed = holdup->holder, .key = known_by,
                    .likeness =
                        etf_mix(likeness_of_process(analysis, holdup->holder), holdup->kind) };
}

static void write_drain(const Writer *writer, const Holdup *holdup)
{
    const Subject *subject =
        readings_of_process(analysis_readings(writer->analysis), holdup->holder);
    int64_t left = latest_reading(subject, GAUGE_MAILBOX).value;
    double rate = (double)(holdup->earlier.value - left) * NS_PER_SECOND / (double)holdup->time;
    TEXT_ON_STACK(time, TITLE_SIZE);
    text_add_duration(&time, holdup->time);
    if (rate > 0)
        outline_add(writer->outline, DEPTH_DETAIL, "drain", NO_FRAME,
                    "it drains by %.0f a second, and so needs %.0f s more", rate,
                    (double)left / rate);
    else
        outline_add(writer->outline, DEPTH_DETAIL, "drain", NO_FRAME,
                    "it has become no shorter in %s", text_string(&time));
    if (stills_lasting(analysis_stills(writer->analysis), holdup->holder).record)
        return;
    write_look(writer, DEPTH_DETAIL, "it",
               stills_whereabouts(analysis_stills(writer->analysis), holdup->holder,
                                  holdup->earlier.event, holdup->time));
    if (holdup->kind == HOLDUP_BACKLOG)
        outline_add(writer->outline, DEPTH_DETAIL, "scan", NO_FRAME,
                    "a receive there would scan the whole mailbox each time")
            ->is_guess = true;
}

/* Processes with no role are alike if they stand in one place. */
static uint64_t likeness_of_waiter(const Analysis *analysis, ProcessId process)
{
    Still still = stills_lasting(analysis_stills(analysis), process);
    return still.record && !roles_kind(analysis_roles(analysis), process)
               ? still.place
               : likeness_of_process(analysis, process);
}

/* Those on the way from the holder to the root have been told of. */
static void write_waiters(const Writer *writer, const Problems *problems, const Problem *problem,
                          const Holdup *holdup)
{
    const DeadlockTracker *deadlocks = analysis_deadlocks(writer->analysis);
    Table on_the_way = { 0 };
    for (ProcessId at = holdup->holder; at && !table_set(&on_the_way, key_of_pair(at, 0), true);)
        at = deadlocks_lasting_wait(deadlocks, at).server;
    Groups waiters = { 0 };
    FrameNumber oldest = NO_FRAME;
    for (FrameNumber at = problem->first_member; at; at = problems_next_member(problems, at)) {
        ProcessId process = writer_find(writer, at).who.process;
        if (writer_frame(writer, deadlocks_lasting_wait(deadlocks, process).event) != at ||
            table_get(&on_the_way, key_of_pair(process, 0)))
            continue;
        oldest = oldest ? oldest : at;
        groups_add(&waiters, likeness_of_waiter(writer->analysis, process), at)->worst++;
    }
    if (holdup->kind == HOLDUP_POOL)
        write_borrowers(writer, DEPTH_DETAIL, holdup->holder, oldest);
    groups_rank(&waiters);
    for (guint i = 0; i < MIN(groups_count(&waiters), writer_most(writer, MOST_WAITERS)); i++) {
        const Group *group = groups_at(&waiters, i);
        ProcessId process = writer_find(writer, group->first).who.process;
        EventId still = stills_lasting(analysis_stills(writer->analysis), process).record;
        writer_quote(writer, DEPTH_DETAIL, "held_up", "held up", group->first, group->count,
                     deadlocks_lasting_wait(deadlocks, process).is_guess);
        if (i == 0 && !trace_action_is_look(writer_find(writer, group->first).action))
            writer_quote(writer, DEPTH_DETAIL + 1, "still", "stands", writer_frame(writer, still),
                         1, false);
    }
    groups_clear(&waiters);
    table_clear(&on_the_way);
}

static void tell(const Writer *writer, const Problems *problems, const Problem *problem)
{
    const Holdup *holdup = holdup_in(writer->analysis, problem->frame);
    Still still = stills_lasting(analysis_stills(writer->analysis), holdup->holder);
    TEXT_ON_STACK(title, TITLE_SIZE);
    add_heading(&title, writer->analysis, holdup, &writer->style);
    OutlineRow *row = outline_add(writer->outline, DEPTH_ITEM, "stuck", problem->frame, "%s",
                                  text_string(&title));
    row->is_guess = holdup->is_guess;
    outline_add_count(row, "waiting", holdup->waiting);
    outline_add_time(row, "wait", holdup->time);

    if (holdups[holdup->kind].kind)
        writer_quote(writer, DEPTH_DETAIL, holdups[holdup->kind].kind, holdups[holdup->kind].label,
                     problem->frame, 1, false);
    else if (still.wait > WAIT_LOOP)
        writer_quote(writer, DEPTH_DETAIL, "latest_take", "last took",
                     writer_frame(writer, holdup->latest_take), 1, false);
    if (holdup->kind == HOLDUP_BACKLOG || holdup->kind == HOLDUP_DEAF)
        write_drain(writer, holdup);
    else if (holdup->kind == HOLDUP_UNTAKEN && !still.record)
        write_look(writer, DEPTH_DETAIL, "it",
                   stills_whereabouts(analysis_stills(writer->analysis), holdup->holder,
                                      holdup->evidence, INT64_MAX));
    if (holdup->kind != HOLDUP_POSTPONED && holdup->kind != HOLDUP_POOL)
        write_chain_of_waits(writer, DEPTH_DETAIL, holdup->holder);
    writer_quote(writer, DEPTH_DETAIL, "crash", "it had spawned",
                 writer_frame(writer, holdup->crashed_child), 1, false);
    tell_growth_within(writer, problems, problem);
    write_waiters(writer, problems, problem, holdup);
}

const ProblemKind stuck_kind = { "stuck", .fails_by_default = false, claim, tell };
