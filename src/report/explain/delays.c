/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/explain/writer.h"
#include "report/guesses.h"
#include "report/party.h"
#include "report/time_split.h"

#define MOST_REQUESTS 4
#define TITLE_SIZE 200

/* How many requests deep a story goes. Even --all needs a limit, since each request of a deep chain
 * has a story of its own. */
#define USUAL_NESTING 5
#define MOST_NESTING 32

/* Nobody wonders about a request that is faster than this. */
#define NOTABLE_NS 1000000

/* Nor about a part of a request's time that is under one in this many. */
#define NOTABLE_SHARE 20

static bool is_notable(int64_t part, int64_t whole)
{
    return whole == NO_DURATION || part == NO_DURATION || part > whole / NOTABLE_SHARE;
}

static void write_split(const Writer *writer, uint32_t depth, const TimeSplit *split, int64_t whole)
{
    if (split->queued == NO_DURATION)
        return;
    TEXT_ON_STACK(text, TITLE_SIZE);
    for (TimePart part = 0; part < TIME_PART_COUNT; part++) {
        if (!is_notable(time_split_part(split, part), whole))
            continue;
        text_add(&text, text.length > 0 ? ", " : "");
        text_add_duration(&text, time_split_part(split, part));
        text_add_char(&text, ' ');
        text_add(&text, part == TIME_OTHER ? "asleep, blocked or unseen" : time_part_name(part));
    }
    if (text.length == 0)
        return;
    OutlineRow *row =
        outline_add(writer->outline, depth, "time", NO_FRAME, "%s", text_string(&text));
    row->is_guess = has_guess(split->guesses, GUESS_TIME);
    for (TimePart part = 0; part < TIME_PART_COUNT; part++)
        outline_add_time(row, time_part_name(part), time_split_part(split, part));
}

/* Returns the request that this one waited for longest, if that is worth telling of in turn. */
static FrameNumber write_level(const Writer *writer, uint32_t depth, FrameNumber request)
{
    int64_t whole = writer_find(writer, request).request.reply_time;
    TimeSplit split = causes_split_time(writer->causes, request, whole);
    write_split(writer, depth, &split, whole);
    if (is_notable(split.queued, whole))
        writer_quote(writer, depth, "queued_behind", "queued behind", split.behind, 1,
                     has_guess(split.guesses, GUESS_BEHIND));
    if (is_notable(split.other, whole))
        writer_quote(writer, depth, "released_by", "put off until", split.released_by, 1,
                     has_guess(split.guesses, GUESS_TIME));

    FrameNumber made = report_slowest_made(writer->analysis, true, request);
    if (!made || !is_notable(split.waiting, whole))
        return NO_FRAME;
    uint64_t count = 0;
    for (FrameNumber each = causes_first_made(writer->causes, request); each;
         each = causes_next_made(writer->causes, each))
        count++;
    g_autofree char *words =
        count > 1 ? g_strdup_printf("waited for %" G_GUINT64_FORMAT ", longest", count)
                  : g_strdup("waited for");
    writer_quote(writer, depth, "waited_for", words, made, 1,
                 causes_find(writer->causes, made).guesses != 0);
    return made;
}

void write_request_story(const Writer *writer, uint32_t depth, FrameNumber request)
{
    uint32_t deepest = depth + (writer->is_unabridged ? MOST_NESTING : USUAL_NESTING);
    for (; request && depth < deepest; depth++)
        request = write_level(writer, depth, request);
    if (request)
        outline_add(writer->outline, depth, "more", NO_FRAME,
                    "erltrace explain --frame %u goes on from here", request);
}

/* A server that stalls in one request lets the others pile up. */
static void write_pile_up(const Writer *writer, FrameNumber request, const Findings *found)
{
    uint32_t arrivals = 0;
    for (FrameNumber frame = request + 1; frame < found->request.reply_in; frame++) {
        Findings other = writer_find(writer, frame);
        arrivals += other.action == ACTION_RECEIVE &&
                    other.who.process == found->request.server_process &&
                    !other.message.is_timeout && other.request.part != PART_REPLY &&
                    other.request.request_in != request;
    }
    if (arrivals >= NOTABLE_BACKLOG)
        outline_add_count(outline_add(writer->outline, DEPTH_DETAIL, "arrivals", NO_FRAME,
                                      "%u other messages reached the server meanwhile", arrivals),
                          "count", arrivals);
}

static void write_slow_request(const Writer *writer, const Group *group, bool counts_arrivals)
{
    Findings found = writer_find(writer, group->example);
    TEXT_ON_STACK(title, TITLE_SIZE);
    text_add_duration(&title, group->worst);
    text_add(&title, ": ");
    report_add_request(&title, writer->analysis, &found, &writer->style);
    if (group->count > 1) {
        text_add(&title, ", the slowest of ");
        text_add_uint(&title, group->count);
    }
    OutlineRow *row = outline_add(writer->outline, DEPTH_ITEM, "request", group->example, "%s",
                                  text_string(&title));
    row->filter = g_strdup_printf("erltrace.caused_by == %u", group->example);
    outline_add_time(row, "reply_time", group->worst);
    outline_add_count(row, "count", (int64_t)group->count);
    write_http_cause(writer, group->example);
    writer_quote(writer, DEPTH_DETAIL, "request", "request", group->example, 1, false);
    write_request_story(writer, DEPTH_DETAIL, group->example);
    if (counts_arrivals)
        write_pile_up(writer, group->example, &found);
    writer_quote(writer, DEPTH_DETAIL, "reply", "reply", found.request.reply_in, 1, false);
}

static int compare_worst(gconstpointer left, gconstpointer right)
{
    const Group *one = left, *other = right;
    if (one->worst != other->worst)
        return one->worst > other->worst ? -1 : 1;
    return (one->example > other->example) - (one->example < other->example);
}

/* One that a slower request waited for has been told of inside that. */
static void write_slow_requests(const Writer *writer, const Groups *replies)
{
    if (groups_count(replies) == 0) {
        outline_add(writer->outline, DEPTH_SECTION, "slowest", NO_FRAME, "%s", "");
        return;
    }
    g_array_sort(replies->groups, compare_worst);
    int64_t slowest = groups_at(replies, 0)->worst;
    outline_add(writer->outline, DEPTH_SECTION, "slowest", NO_FRAME, "%s",
                slowest >= NOTABLE_NS ? "Slowest requests"
                                      : "Each reply that came took under 1 ms.");
    Table told_of = { 0 };
    for (guint i = 0, told = 0;
         i < groups_count(replies) && told < writer_most(writer, MOST_REQUESTS); i++) {
        const Group *group = groups_at(replies, i);
        if (group->worst < NOTABLE_NS ||
            !(writer->is_unabridged || is_notable(group->worst, slowest)))
            break;
        if (table_get(&told_of, key_of_pair(group->example, 0)))
            continue;
        guint first_row = writer->outline->len;
        write_slow_request(writer, group, told++ < MOST_REQUESTS);
        for (guint row = first_row; row < writer->outline->len; row++) {
            const OutlineRow *written = &g_array_index(writer->outline, OutlineRow, row);
            if (g_str_equal(written->kind, "waited_for"))
                table_set(&told_of, key_of_pair(written->frame, 0), true);
        }
    }
    table_clear(&told_of);
}

static void write_open_request(const Writer *writer, const Group *group)
{
    Findings found = writer_find(writer, group->example);
    TEXT_ON_STACK(title, TITLE_SIZE);
    text_add_duration(&title, group->worst);
    text_add(&title, " so far: ");
    report_add_request(&title, writer->analysis, &found, &writer->style);
    if (group->count > 1) {
        text_add(&title, ", the oldest of ");
        text_add_uint(&title, group->count);
    }
    OutlineRow *row = outline_add(writer->outline, DEPTH_ITEM, "request", group->example, "%s",
                                  text_string(&title));
    row->filter = g_strdup("erltrace.outcome == \"pending\"");
    row->is_guess = report_outcome_is_guess(found.guesses);
    outline_add_time(row, "wait", group->worst);
    outline_add_count(row, "count", (int64_t)group->count);
    write_http_cause(writer, group->example);
    writer_quote(writer, DEPTH_DETAIL, "request", "request", group->example, 1, false);
    Guesses guesses;
    FrameNumber work = causes_latest_work(writer->causes, found.request.server_process, &guesses);
    writer_quote(writer, DEPTH_DETAIL, "latest_work", "server last turned to", work, 1,
                 guesses != 0);
}

static void write_early_wait(const Writer *writer, const Group *group)
{
    Findings found = writer_find(writer, group->example);
    TEXT_ON_STACK(title, TITLE_SIZE);
    text_add(&title, "Since before the trace: ");
    text_add_uint(&title, group->count);
    text_add(&title, group->count > 1 ? " calls, such as one" : " call");
    text_add(&title, found.to.process ? " to " : " by ");
    report_add_process(&title, found.to.process ? &found.to : &found.who, found.who.node,
                       &writer->style);
    OutlineRow *row = outline_add(writer->outline, DEPTH_ITEM, "early_call", group->example, "%s",
                                  text_string(&title));
    row->filter = g_strdup("erltrace.still_waiting");
    row->is_guess = has_guess(found.guesses, GUESS_MONITORED);
    outline_add_count(row, "count", (int64_t)group->count);
    writer_quote(writer, DEPTH_DETAIL, "caller", "caller", group->example, 1, false);
    writer_quote(writer, DEPTH_DETAIL, "server", "server", found.early_wait.server_seen_in, 1,
                 false);
}

static void write_worst(const Writer *writer, const Groups *groups,
                        void (*write)(const Writer *, const Group *))
{
    if (groups->groups)
        g_array_sort(groups->groups, compare_worst);
    for (guint i = 0; i < MIN(groups_count(groups), writer_most(writer, MOST_REQUESTS)); i++)
        write(writer, groups_at(groups, i));
}

void write_delays(const Writer *writer, const Survey *survey)
{
    outline_add(writer->outline, DEPTH_SECTION, "waiting", NO_FRAME, "%s",
                survey_has_waits(survey) ? "Still waiting when the trace ends" : "");
    write_worst(writer, &survey->early_waits, write_early_wait);
    write_worst(writer, &survey->waiting, write_open_request);
    write_slow_requests(writer, &survey->replies);
}
