/* Tells what has killed a process, and where a table has gone that a process missed.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/problems/kind.h"
#include "report/syntax.h"

static void add_process(Text *text, const Analysis *analysis, const Findings *exit,
                        ProcessId process, const EtfStyle *style)
{
    Party party = analysis_process(analysis, process);
    report_add_process(text, &party, exit->who.node, style);
}

void add_killer(Text *text, const Analysis *analysis, const Findings *exit, const EtfStyle *style)
{
    const KillFindings *kill = &exit->kill;
    if (kill->kind == KILL_HEAP_LIMIT) {
        text_add(text, "the VM, as its heap passed max_heap_size");
    } else if (kill->kind == KILL_PURGE) {
        text_add(text, kill->module ? "a purge of the module " : "a code purge");
        report_add_name(text, kill->module ? kill->module : "", style);
    } else if (kill->kind == KILL_SLOW_STOP) {
        text_add(text, "its supervisor ");
        add_process(text, analysis, exit, kill->killer, style);
        text_add(text, ", as it did not stop ");
        text_add(text, kill->patience == NO_DURATION ? "in time" : "within ");
        if (kill->patience != NO_DURATION)
            text_add_duration(text, kill->patience);
    } else if (kill->killer == exit->who.process) {
        text_add(text, "its own signal");
    } else {
        add_process(text, analysis, exit, kill->killer, style);
    }
}

/* The code server purges for whoever asks it to load, delete or purge a module. */
static CauseFindings purge_request(const Writer *writer, const KillFindings *kill)
{
    CauseFindings order = causes_find(writer->causes, kill->purge_in);
    Findings sent = writer_find(writer, order.step);
    return g_strcmp0(sent.from.name, "code_server") == 0 ? order
                                                         : (CauseFindings){ .above = order.step };
}

void add_purges_asker(Text *text, const Writer *writer, const Findings *exit)
{
    CauseFindings request = purge_request(writer, &exit->kill);
    Party asker = writer_find(writer, request.above).from;
    if (!asker.process)
        return;
    text_add(text, request.guesses ? ", likely for " : " for ");
    add_process(text, writer->analysis, exit, asker.process, &writer->style);
}

void write_kill(const Writer *writer, FrameNumber exit)
{
    static const char *const words[KILL_COUNT] = {
        [KILL_SIGNAL] = "signalled",
        [KILL_PURGE] = "purged",
        [KILL_HEAP_LIMIT] = "at its limit",
        [KILL_SLOW_STOP] = "time was up",
    };
    Findings found = writer_find(writer, exit);
    KillFindings kill = found.kill;
    CauseFindings request = purge_request(writer, &kill);
    if (kill.kind == KILL_SIGNAL)
        write_work(writer, kill.shown_in);
    writer_quote(writer, DEPTH_DETAIL, "purge_request", "asked for it", request.above, 1,
                 request.guesses != 0);
    writer_quote(writer, DEPTH_DETAIL, "killer", words[kill.kind], kill.shown_in, 1, false);
    /* A recording with samples has the signals of the traced processes too, by default. */
    if (!kill.kind && found.incident.first_in == exit &&
        g_strcmp0(found.incident.reason, "killed") == 0 &&
        readings_count(analysis_readings(writer->analysis)) > 0)
        outline_add(
            writer->outline, DEPTH_DETAIL, "no_killer", NO_FRAME,
            "no signal shows, so it was an untraced process, or a max_heap_size that does not log")
            ->is_guess = true;
}

void add_lost_table(Text *text, const Writer *writer, const Findings *found)
{
    if (!found->table.gone_in)
        return;
    text_add(text, has_guess(found->guesses, GUESS_TABLE_END) ? ", likely as" : ", as");
    text_add(text, " the ETS table ");
    report_add_name(text, found->table.name, &writer->style);
    text_add(text, found->table.owner ? " went with its owner " : " was removed by ");
    add_process(text, writer->analysis, found,
                writer_find(writer, found->table.gone_in).who.process, &writer->style);
}

void write_lost_table(const Writer *writer, FrameNumber frame)
{
    Findings found = writer_find(writer, frame);
    writer_quote(writer, DEPTH_DETAIL, "table_gone",
                 found.table.owner ? "table's owner ended" : "table removed", found.table.gone_in,
                 1, has_guess(found.guesses, GUESS_TABLE_END));
}
