/* A cycle of waits is one problem, with the requests behind it and the callers that died in it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/problems/kind.h"

#define MOST_MEMBERS 5

static void add_cycle(Text *text, const ReportFrame *frame, const EtfStyle *style)
{
    text_add(text, ", closed by #");
    text_add_uint(text, frame->found.deadlock.closed_in);
    if (frame->found.deadlock.guesses)
        text_add(text, " (guess)");
    add_about_server(text, frame, style);
}

static const Symptom in_cycle = { "Deadlock", "erltrace.deadlock", add_cycle };

static Claim claim(const Suspect *suspect)
{
    const Findings *found = suspect->found;
    if (!found->deadlock.closed_in || found->action == ACTION_EXIT)
        return (Claim){ 0 };
    bool is_sampled = trace_action_is_look(found->action);
    Claim claim = { found->deadlock.next_in ? &in_cycle : NULL,
                    .blamed = is_sampled ? found->to.process : found->request.server_process };
    if (found->deadlock.closed_in != suspect->number) {
        claim.part_of = found->deadlock.closed_in;
    } else {
        const Role *role = roles_kind(analysis_roles(suspect->analysis), found->who.process);
        claim.key = suspect->number;
        claim.likeness = etf_mix((uintptr_t)role, (uintptr_t)found->request.tag);
    }
    return claim;
}

/* Gives the members of the cycle, with the one that closed it last. A read filter can hide one, and
 * the walk then ends there. */
static FrameNumber next_member(const Writer *writer, FrameNumber closing, FrameNumber member)
{
    return member == closing ? NO_FRAME
                             : writer_find(writer, member ? member : closing).deadlock.next_in;
}

/* A request does not show the line that made it, nor the holder of the lock that it asks for. */
static void write_member(const Writer *writer, FrameNumber frame, const char *words)
{
    Findings found = writer_find(writer, frame);
    LastingWait wait =
        deadlocks_lasting_wait(analysis_deadlocks(writer->analysis), found.who.process);
    Still still = stills_lasting(analysis_stills(writer->analysis), found.who.process);
    writer_quote(writer, DEPTH_DETAIL, "member", words, frame, 1, false);
    if (writer_frame(writer, wait.event) != frame)
        return;
    if (!trace_action_is_look(found.action) && still.wait > WAIT_LOOP)
        writer_quote(writer, DEPTH_DETAIL + 1, "still", "stands",
                     writer_frame(writer, still.record), 1, false);
    writer_quote(writer, DEPTH_DETAIL + 1, "lock", "is held",
                 writer_frame(writer, wait.lock_held_in), 1, false);
}

static void tell(const Writer *writer, const Problems *problems, const Problem *problem)
{
    FrameNumber closing = problem->frame;
    guint members = 0, told = 0;
    for (FrameNumber at = NO_FRAME; (at = next_member(writer, closing, at));)
        members++;
    OutlineRow *row = outline_add(writer->outline, DEPTH_ITEM, "deadlock", closing,
                                  "Deadlock: %u processes wait for each other", members);
    row->is_guess = writer_find(writer, closing).deadlock.guesses != 0;
    outline_add_count(row, "members", members);
    for (FrameNumber at = NO_FRAME; (at = next_member(writer, closing, at));) {
        if (++told < writer_most(writer, MOST_MEMBERS) || at == closing)
            write_member(writer, at, at == closing ? "closes the cycle" : "waits");
    }
    tell_casualties(writer, problems, problem);
}

const ProblemKind deadlock_kind = { "deadlock", .fails_by_default = true, claim, tell };
