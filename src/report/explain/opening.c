/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/explain/sections.h"
#include "report/wording.h"

#define DURATION_SIZE 40

static void add_time(GString *text, const Coverage *coverage)
{
    if (coverage->clock == CLOCK_NONE)
        return;
    TEXT_ON_STACK(span, DURATION_SIZE);
    text_add_duration(&span, coverage->last_ns - coverage->first_ns);
    g_string_append_printf(text, ", time: %s", text_string(&span));
    g_autoptr(GDateTime) start =
        coverage->clock == CLOCK_WALL
            ? g_date_time_new_from_unix_utc(coverage->first_ns / NS_PER_SECOND)
            : NULL;
    g_autofree char *date = start ? g_date_time_format(start, " from %F %T UTC") : NULL;
    g_string_append(text, date ? date : "");
}

static void write_size(const Writer *writer, const Survey *survey)
{
    const Coverage *coverage = &survey->coverage;
    uint32_t processes = 0;
    for (ProcessId id = 1; id <= analysis_process_count(writer->analysis); id++)
        processes += analysis_is_traced(writer->analysis, id);
    g_autoptr(GString) time = g_string_new(NULL);
    add_time(time, coverage);
    OutlineRow *row = outline_add(writer->outline, DEPTH_SECTION, "trace", NO_FRAME,
                                  "Events: %" G_GUINT64_FORMAT
                                  ", processes: %u, requests: %" G_GUINT64_FORMAT "%s",
                                  coverage->events, processes, survey->requests, time->str);
    outline_add_count(row, "events", (int64_t)coverage->events);
    outline_add_count(row, "processes", processes);
    outline_add_count(row, "requests", (int64_t)survey->requests);
    if (coverage->clock != CLOCK_NONE)
        outline_add_time(row, "span", coverage->last_ns - coverage->first_ns);
}

static void add_share(GString *text, double share)
{
    TEXT_ON_STACK(words, DURATION_SIZE);
    report_add_share(&words, share);
    g_string_append(text, text_string(&words));
}

static void add_losses(GString *text, const Coverage *coverage)
{
    if (coverage->paused_ns > 0) {
        g_string_append(text, "Messages and calls were paused for ");
        add_share(text, coverage_paused_share(coverage));
        g_string_append(text, " of the time. ");
    }
    if (coverage->dropped > 0) {
        g_string_append_printf(text,
                               "%" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT " events were lost (",
                               coverage->dropped, coverage_all_events(coverage));
        add_share(text, coverage_lost_share(coverage));
        g_string_append(text, coverage->has_damage ? "), and more to damage." : ").");
    } else if (coverage->has_damage) {
        g_string_append(text, "An unknown number of events were lost to damage.");
    } else {
        g_string_append_printf(text, "No %sevent is known to be lost.",
                               coverage->paused_ns > 0 ? "other " : "");
    }
}

static void write_losses_and_ending(const Writer *writer, const Coverage *coverage)
{
    g_autoptr(GString) text = g_string_new(NULL);
    add_losses(text, coverage);
    g_string_append_printf(text, " %s", ending_text(coverage->ending));
    if (coverage->ended_in)
        g_string_append_printf(text, " (#%u)", coverage->ended_in);
    outline_add(writer->outline, DEPTH_ITEM, "coverage", coverage->ended_in, "%s.", text->str);
}

static void write_shutdown(const Writer *writer)
{
    Shutdown shutdown = announcements_shutdown(analysis_announcements(writer->analysis));
    if (!shutdown.ordered_in)
        return;
    g_autofree char *signal = shutdown.signal ? g_ascii_strup(shutdown.signal, -1) : NULL;
    outline_add(writer->outline, DEPTH_ITEM, "shutdown", shutdown.ordered_in,
                "%s was told to shut down in #%u, by %s%s.", shutdown.node, shutdown.ordered_in,
                signal ? "the signal " : "a call of init:stop or its like", signal ? signal : "");
}

void write_opening(const Writer *writer, const Survey *survey)
{
    write_size(writer, survey);
    write_losses_and_ending(writer, &survey->coverage);
    write_shutdown(writer);
}
