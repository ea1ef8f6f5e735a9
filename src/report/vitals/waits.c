/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/vitals/waits.h"

#include "report/story/groups.h"

#define MOST_LINKS 5
#define MOST_BORROWERS 2

/* The samples say nothing of a shorter wait. */
#define SAMPLED_WAIT_NS (NS_PER_SECOND / 10)

/* Alike processes are told once, and those that have the most come first. */
static void write_groups(const Writer *writer, uint32_t depth, Groups *groups, const char *kind,
                         const char *words, bool is_guess)
{
    groups_rank(groups);
    for (guint i = 0; i < MIN(groups_count(groups), writer_most(writer, MOST_BORROWERS)); i++)
        writer_quote(writer, depth, kind, words, groups_at(groups, i)->first,
                     groups_at(groups, i)->count, is_guess);
    groups_clear(groups);
}

void write_borrowers(const Writer *writer, uint32_t depth, ProcessId server, FrameNumber before)
{
    const Analysis *analysis = writer->analysis;
    const LoanTracker *loans = analysis_loans(analysis);
    g_autoptr(GArray) kept = loans_kept(loans, server, analysis_event_of(analysis, before));
    const char *tag = writer_find(writer, before).request.tag;
    Groups borrowers = { 0 };
    for (guint i = 0; kept && i < kept->len; i++) {
        const Loan *loan = &g_array_index(kept, Loan, i);
        if (loan->tag == tag)
            groups_add(&borrowers, likeness_of_process(analysis, loan->borrower),
                       writer_frame(writer, loan->lent_in))
                ->worst++;
    }
    write_groups(writer, depth, &borrowers, "lent", "lent, and never had back",
                 !loans_have_returned(loans, server));
}

/* Those that the server has answered before this request, and that have stood still since, may have
 * what it waits for. */
static void write_last_served(const Writer *writer, uint32_t depth, ProcessId server,
                              FrameNumber request)
{
    const StillTracker *stills = analysis_stills(writer->analysis);
    const GArray *processes = stills_processes(stills);
    const char *tag = writer_find(writer, request).request.tag;
    Groups places = { 0 };
    for (guint i = 0; i < processes->len; i++) {
        ProcessId process = g_array_index(processes, ProcessId, i);
        FrameNumber reply = writer_frame(
            writer, loans_last_word(analysis_loans(writer->analysis), server, process));
        Still still = stills_lasting(stills, process);
        if (reply && reply < request && still.wait > WAIT_ACCEPT &&
            writer_find(writer, reply).request.tag == tag)
            groups_add(&places, still.place, writer_frame(writer, still.record))->worst++;
    }
    write_groups(writer, depth, &places, "served", "was served, and stands", true);
}

/* A pool monitors its borrowers, but other servers monitor processes too. */
static void write_watched(const Writer *writer, uint32_t depth, const GArray *watched)
{
    TEXT_ON_STACK(names, TITLE_SIZE);
    if (!watched || watched->len == 0)
        return;
    for (guint i = 0; i < MIN(watched->len, writer_most(writer, MOST_BORROWERS + 1)); i++) {
        Party party = analysis_process(writer->analysis, g_array_index(watched, ProcessId, i));
        text_add(&names, i > 0 ? ", " : "");
        writer_name(&names, writer, &party);
    }
    text_add(&names, watched->len > writer_most(writer, MOST_BORROWERS + 1) ? " and more" : "");
    OutlineRow *row =
        outline_add(writer->outline, depth, "monitored", NO_FRAME,
                    "it monitors %s, as a pool does its borrowers", text_string(&names));
    row->is_guess = true;
    outline_add_count(row, "count", watched->len);
}

void write_look(const Writer *writer, uint32_t depth, const char *who, EventId look)
{
    static const struct {
        const char *kind, *words;
    } looks[ACTION_COUNT] = {
        [ACTION_SHOW_STILL] = { "still", "was found" },
        [ACTION_SHOW_BUSY] = { "busy", "ran" },
        [ACTION_POSTPONE] = { "postponed", "put calls off" },
    };
    TraceAction action = writer_find(writer, writer_frame(writer, look)).action;
    if (!looks[action].kind)
        return;
    const GArray *watched = stills_watched(analysis_stills(writer->analysis), look);
    g_autofree char *words =
        g_strconcat(who, " ", watched ? "was idle" : looks[action].words, NULL);
    writer_quote(writer, depth, looks[action].kind, words, writer_frame(writer, look), 1, false);
    write_watched(writer, depth, watched);
}

bool write_servers_whereabouts(const Writer *writer, uint32_t depth, FrameNumber request,
                               ProcessId server, int64_t wait)
{
    guint rows = writer->outline->len;
    if (wait < SAMPLED_WAIT_NS)
        return false;
    const StillTracker *stills = analysis_stills(writer->analysis);
    EventId look =
        stills_whereabouts(stills, server, analysis_event_of(writer->analysis, request), wait);
    write_borrowers(writer, depth, server, request);
    if (writer->outline->len == rows && stills_watched(stills, look))
        write_last_served(writer, depth, server, request);
    if (writer->outline->len == rows)
        write_look(writer, depth, "the server", look);
    return writer->outline->len > rows;
}

void write_chain_of_waits(const Writer *writer, uint32_t depth, ProcessId process)
{
    const StillTracker *stills = analysis_stills(writer->analysis);
    bool is_guess = false;
    for (guint links = 0; process && links < MOST_LINKS; links++) {
        Still still = stills_lasting(stills, process);
        LastingWait wait = deadlocks_lasting_wait(analysis_deadlocks(writer->analysis), process);
        writer_quote(writer, depth, "still", still.wait == WAIT_LOOP ? "is idle" : "stands",
                     writer_frame(writer, still.record), 1, is_guess);
        write_watched(writer, depth, stills_watched(stills, still.record));
        if (wait.event != still.record)
            writer_quote(writer, depth, "waits", "waits", writer_frame(writer, wait.event), 1,
                         is_guess);
        is_guess |= wait.is_guess;
        process = wait.server;
    }
}
