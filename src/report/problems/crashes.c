/* An incident is one problem, with the requests that it cost. A supervisor that gives up makes it a
 * worse one.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/guesses.h"
#include "report/problems/kind.h"
#include "report/states/history.h"

static void add_crash(Text *text, const ReportFrame *frame, const EtfStyle *style)
{
    if (frame->found.incident.guesses)
        text_add(text, " (guess)");
    add_about_process(text, frame, style);
}

static void add_origin(Text *text, const ReportFrame *frame, const EtfStyle *style)
{
    const Findings *found = &frame->found;
    if (found->deadlock.closed_in) {
        text_add(text, " from the deadlock of #");
        text_add_uint(text, found->deadlock.closed_in);
    } else if (found->incident.first_in != frame->number) {
        text_add(text, " after the crash in #");
        text_add_uint(text, found->incident.first_in);
    }
    add_crash(text, frame, style);
}

static void add_kill(Text *text, const ReportFrame *frame, const EtfStyle *style)
{
    text_add(text, " by ");
    add_killer(text, frame->analysis, &frame->found, style);
    add_crash(text, frame, style);
}

/* clang-format off */
static const Symptom first_crash = { "Abnormal exit", "erltrace.abnormal_exit", add_crash };
static const Symptom killing = { "Killed", "erltrace.abnormal_exit", add_kill };
static const Symptom linked_crash = { "Abnormal exit through a link", "erltrace.linked_exit", add_crash };
static const Symptom further_crash = { "Abnormal exit", "erltrace.further_exit", add_origin };
static const Symptom giving_up = { "A supervisor gave up", "erltrace.gave_up", add_origin };
/* clang-format on */

static const Symptom *symptom_of(const Suspect *suspect)
{
    const Findings *found = suspect->found;
    if (!found->incident.is_crash || found->incident.gave_up)
        return NULL;
    if (found->exit.root_in && found->exit.root_in != suspect->number)
        return &linked_crash;
    if (found->incident.tie || found->deadlock.closed_in)
        return &further_crash;
    return found->kill.kind ? &killing : &first_crash;
}

static bool is_harmless(const Suspect *suspect, const Findings *exit)
{
    return !exit->incident.gave_up &&
           reason_is_listed(exit->incident.reason, suspect->rules->harmless_reasons);
}

/* An exit that is no crash itself counts only through the one that began its incident. */
bool exit_counts(const Suspect *suspect, const Findings *exit)
{
    if (!exit->incident.first_in || is_harmless(suspect, exit))
        return false;
    if (exit->incident.is_crash || exit->incident.gave_up)
        return true;
    Findings first = suspect_find(suspect, exit->incident.first_in);
    return !is_harmless(suspect, &first);
}

/* Crashes are not alike if their headings would blame different things. */
static uint64_t likeness_of_cause(const Suspect *suspect)
{
    const Findings *found = suspect->found;
    ProcessId blamed = found->kill.killer ? found->kill.killer : found->table.owner;
    const char *name = found->kill.module ? found->kill.module : found->table.name;
    return etf_mix(blamed ? likeness_of_process(suspect->analysis, blamed) : found->kill.kind,
                   (uintptr_t)name);
}

static Claim claim_crash(const Suspect *suspect)
{
    const Findings *found = suspect->found;
    if (!exit_counts(suspect, found))
        return (Claim){ 0 };
    Claim claim = { symptom_of(suspect), .blamed = found->who.process };
    Findings first = suspect_find(suspect, found->incident.first_in);
    if (found->incident.first_in != suspect->number && exit_counts(suspect, &first)) {
        claim.part_of = found->incident.first_in;
    } else if (first.deadlock.closed_in) {
        claim.part_of = first.deadlock.closed_in;
    } else {
        const Role *role = roles_kind(analysis_roles(suspect->analysis), found->who.process);
        claim.key = found->incident.first_in;
        claim.likeness = etf_mix(etf_mix(found->incident.signature, (uintptr_t)role),
                                 likeness_of_cause(suspect));
    }
    return claim;
}

static Claim claim_giving_up(const Suspect *suspect)
{
    return suspect->found->incident.gave_up
               ? (Claim){ &giving_up, .blamed = suspect->found->who.process }
               : (Claim){ 0 };
}

static void write_heading(const Writer *writer, const Problems *problems, const Problem *problem)
{
    Findings first = writer_find(writer, problem->frame);
    bool gave_up = problem_kind_at(problem->rank) == &gave_up_kind,
         is_certain = !gave_up && !first.incident.guesses;
    uint64_t crashes = 0;
    for (FrameNumber at = problem->first_member; at; at = problems_next_member(problems, at)) {
        IncidentFindings incident = writer_find(writer, at).incident;
        crashes += incident.is_crash;
        is_certain |= incident.gave_up && !incident.guesses;
    }

    TEXT_ON_STACK(title, TITLE_SIZE);
    writer_name(&title, writer, &first.who);
    if (first.kill.kind) {
        text_add(&title, " was killed by ");
        add_killer(&title, writer->analysis, &first, &writer->style);
        add_purges_asker(&title, writer, &first);
    } else {
        text_add(&title, first.incident.is_crash ? " crashed" : " gave up");
        add_lost_table(&title, writer, &first);
    }
    if (crashes > 1) {
        text_add(&title, ", the first of ");
        text_add_uint(&title, crashes);
        text_add(&title, " abnormal exits");
    }
    if (gave_up && first.incident.is_crash)
        text_add(&title, ", and a supervisor gave up");
    OutlineRow *row = outline_add(writer->outline, DEPTH_ITEM, gave_up ? "gave_up" : "crash",
                                  problem->frame, "%s", text_string(&title));
    row->is_guess = !is_certain;
    outline_add_count(row, "crashes", (int64_t)crashes);
}

/* The request whose timeout the first process died of. Of several, it is the latest. */
static FrameNumber fatal_request(const Writer *writer, const Problems *problems,
                                 const Problem *problem)
{
    ProcessId dead = writer_find(writer, problem->frame).who.process;
    FrameNumber fatal = NO_FRAME;
    for (FrameNumber at = problem->first_member; at && at < problem->frame;
         at = problems_next_member(problems, at)) {
        Findings found = writer_find(writer, at);
        found.request = request_in_frame(&found, at);
        if (found.request.part == PART_REQUEST && found.request.timeout_in &&
            writer_find(writer, found.request.timeout_in).who.process == dead)
            fatal = at;
    }
    return fatal;
}

static void tell(const Writer *writer, const Problems *problems, const Problem *problem)
{
    write_heading(writer, problems, problem);
    write_lost_table(writer, problem->frame);
    write_state_history(writer, problem->frame);
    write_work(writer, problem->frame);
    FrameNumber request = fatal_request(writer, problems, problem);
    if (request) {
        Findings asked = writer_find(writer, request);
        bool is_guess =
            asked.request.outcome == OUTCOME_UNKNOWN || report_outcome_is_guess(asked.guesses);
        writer_quote(writer, DEPTH_DETAIL, "timed_out_on", "timed out on", request, 1, is_guess);
        write_request_story(writer, DEPTH_DETAIL + 1, request);
    }
    tell_casualties(writer, problems, problem);
}

const ProblemKind crash_kind = { "crash", .fails_by_default = true, claim_crash, tell };
const ProblemKind gave_up_kind = { "gave-up", .fails_by_default = true, claim_giving_up, NULL };
