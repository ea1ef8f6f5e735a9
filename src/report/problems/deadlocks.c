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
    bool is_early = found->action == ACTION_WAIT;
    Claim claim = { found->deadlock.next_in ? &in_cycle : NULL,
                    .blamed = is_early ? found->to.process : found->request.server_process };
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
            writer_quote(writer, DEPTH_DETAIL, "member",
                         at == closing ? "closes the cycle" : "waits", at, 1, false);
    }
    tell_casualties(writer, problems, problem);
}

const ProblemKind deadlock_kind = { "deadlock", .fails_by_default = true, claim, tell };
