/* Tells what an incident or a deadlock has cost. Exits and requests that are alike share a row.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/problems/kind.h"

#define MOST_EXIT_ROWS 6

static Tie tie_of(const Findings *exit)
{
    return exit->incident.gave_up     ? TIE_GAVE_UP
           : exit->deadlock.closed_in ? TIE_DEADLOCK
                                      : exit->incident.tie;
}

/* Crashes of their own differ by their errors, and supervisors that gave up by their roles. */
static uint64_t likeness_of_exit(const Writer *writer, const Findings *exit)
{
    Tie tie = tie_of(exit);
    bool names_process = tie == TIE_GAVE_UP || tie == TIE_SAME_LIMIT;
    return etf_mix(key_of_pair(tie, tie_is_own_crash(tie) ? exit->incident.signature : 0),
                   names_process ? likeness_of_process(writer->analysis, exit->who.process) : 0);
}

static void write_exits(const Writer *writer, const Group *exits)
{
    static const struct {
        const char *kind, *words;
    } ties[TIE_COUNT] = {
        [TIE_NONE] = { "crash", "crashed" },
        [TIE_LINK] = { "linked_exit", "died with it" },
        [TIE_CALL] = { "failed_caller", "died of calling it" },
        [TIE_NEWS] = { "told_of_exit", "died of the news" },
        [TIE_TABLE] = { "missed_table", "missed its table" },
        [TIE_DEADLOCK] = { "timed_out", "died of the timeout" },
        [TIE_RESTART] = { "crash_again", "crashed again" },
        [TIE_FAILED_START] = { "failed_start", "failed to start" },
        [TIE_SAME_LIMIT] = { "counted_crash", "crashed too" },
        [TIE_STOPPED] = { "stopped", "was stopped" },
        [TIE_GAVE_UP] = { "gave_up", "gave up" },
    };
    Findings found = writer_find(writer, exits->first);
    Tie tie = tie_of(&found);
    if (tie == TIE_RESTART || tie == TIE_FAILED_START)
        writer_quote(writer, DEPTH_DETAIL, "restart", "restarted", found.process.spawned_in, 1,
                     false);
    bool is_guess = found.incident.guesses || found.incident.tie_is_guess;
    bool was_killed = tie == TIE_NONE && found.kill.kind;
    if (tie == TIE_NONE || tie_is_own_crash(tie))
        write_kill(writer, exits->first);
    writer_quote(writer, DEPTH_DETAIL, ties[tie].kind, was_killed ? "killed" : ties[tie].words,
                 exits->first, exits->count, is_guess);
}

/* The last exit says how it ended, so that is never left out. */
static void write_all_exits(const Writer *writer, const Groups *exits)
{
    guint count = groups_count(exits), told = MIN(count, writer_most(writer, MOST_EXIT_ROWS));
    for (guint i = 0; i < told; i++)
        write_exits(writer, groups_at(exits, i));
    if (told < count)
        write_exits(writer, groups_at(exits, count - 1));
    if (told + 1 < count)
        outline_add(writer->outline, DEPTH_DETAIL, "more", NO_FRAME,
                    "with %u more kinds of exit before that", count - told - 1);
}

void tell_casualties(const Writer *writer, const Problems *problems, const Problem *problem)
{
    Groups exits = { 0 }, requests = { 0 };
    for (FrameNumber at = problem->first_member; at; at = problems_next_member(problems, at)) {
        Findings found = writer_find(writer, at);
        bool is_stuck = found.deadlock.closed_in && !found.deadlock.next_in;
        found.request = request_in_frame(&found, at);
        if (found.action == ACTION_EXIT)
            groups_add(&exits, likeness_of_exit(writer, &found), at);
        else if (is_stuck || (found.request.part == PART_REQUEST && !found.deadlock.closed_in &&
                              found.request.server_exit_in))
            groups_add(&requests, key_of_pair(is_stuck, 0), at);
    }
    write_all_exits(writer, &exits);
    for (guint i = 0; i < groups_count(&requests); i++) {
        const Group *group = groups_at(&requests, i);
        bool is_stuck = writer_find(writer, group->first).deadlock.closed_in != NO_FRAME;
        writer_quote(writer, DEPTH_DETAIL, is_stuck ? "stuck" : "unanswered",
                     is_stuck ? "stuck behind it" : "left unanswered", group->first, group->count,
                     false);
    }
    groups_clear(&exits);
    groups_clear(&requests);
}
