/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/explain/writer.h"
#include "report/guesses.h"
#include "report/party.h"
#include "report/problems.h"
#include "report/wording.h"

#define MOST_TROUBLES 6
#define MOST_PARTS 6
#define MOST_MEMBERS 5
#define TITLE_SIZE 200

/* An exit that anyone could have caused says nothing of a message that is older than this. */
#define LONGEST_LIKELY_WORK_NS 100000000

/* From the worst down. */
typedef enum {
    TROUBLE_GAVE_UP,
    TROUBLE_DEADLOCK,
    TROUBLE_CRASH,
    TROUBLE_FAILURE,
    TROUBLE_LOGGED_ERROR,
} TroubleKind;

typedef struct {
    TroubleKind kind;
    FrameNumber
        frame;     /* the first exit, the request that closed the cycle, or the first of a group */
    uint64_t size; /* how many frames it is made of */
    uint64_t crashes;
    uint64_t repeats;   /* how many like it there are, with itself */
    const Group *parts; /* of an incident or a deadlock */
    guint part_count;
} Trouble;

static int compare_parts(gconstpointer left, gconstpointer right)
{
    const Group *one = left, *other = right;
    if (one->owner != other->owner)
        return one->owner < other->owner ? -1 : 1;
    return (one->first > other->first) - (one->first < other->first);
}

static int compare_troubles(gconstpointer left, gconstpointer right)
{
    const Trouble *one = left, *other = right;
    if (one->kind != other->kind)
        return one->kind < other->kind ? -1 : 1;
    if (one->size * one->repeats != other->size * other->repeats)
        return one->size * one->repeats > other->size * other->repeats ? -1 : 1;
    return (one->frame > other->frame) - (one->frame < other->frame);
}

/* Takes the parts from `parts` on that have one owner. */
static Trouble gather_trouble(const Writer *writer, const Group *parts, guint most)
{
    bool is_deadlock = writer_find(writer, parts->owner).action != ACTION_EXIT;
    Trouble trouble = { is_deadlock ? TROUBLE_DEADLOCK : TROUBLE_CRASH, parts->owner, .repeats = 1,
                        .parts = parts };
    for (; trouble.part_count < most && parts->owner == trouble.frame;
         trouble.part_count++, parts++) {
        IncidentFindings incident = writer_find(writer, parts->first).incident;
        trouble.size += parts->count;
        trouble.crashes += incident.is_crash ? parts->count : 0;
        if (incident.gave_up && !is_deadlock)
            trouble.kind = TROUBLE_GAVE_UP;
    }
    return trouble;
}

/* A thousand handlers that die of one bug are told of once. */
static void list_incidents(const Writer *writer, const Groups *parts, GArray *troubles)
{
    Table alike = { 0 };
    if (parts->groups)
        g_array_sort(parts->groups, compare_parts);
    for (guint next = 0; next < groups_count(parts);) {
        Trouble trouble =
            gather_trouble(writer, groups_at(parts, next), groups_count(parts) - next);
        Findings first = writer_find(writer, trouble.frame);
        uint64_t key = etf_mix(
            key_of_pair(trouble.kind, first.incident.signature),
            etf_mix((uintptr_t)roles_kind(analysis_roles(writer->analysis), first.who.process),
                    (uintptr_t)first.request.tag));
        uint32_t number = writer->is_unabridged ? 0 : table_get(&alike, key);
        if (number) {
            g_array_index(troubles, Trouble, number - 1).repeats++;
        } else {
            g_array_append_val(troubles, trouble);
            table_set(&alike, key, troubles->len);
        }
        next += trouble.part_count;
    }
    table_clear(&alike);
}

/* The request whose timeout the process may have died of. */
static FrameNumber fatal_request(const Writer *writer, const Survey *survey, FrameNumber exit)
{
    Findings death = writer_find(writer, exit);
    FrameNumber request = table_get(&survey->latest_failures, key_of_pair(death.who.process, 0));
    Findings timeout = writer_find(writer, writer_find(writer, request).request.timeout_in);
    bool is_fatal = death.incident.first_in == exit && report_follows_timeout(&death, &timeout);
    return is_fatal ? request : NO_FRAME;
}

static void list_groups(const Writer *writer, const Survey *survey, TroubleKind kind,
                        GArray *troubles)
{
    const Groups *groups = kind == TROUBLE_FAILURE ? &survey->failures : &survey->logged_errors;
    for (guint i = 0; i < groups_count(groups); i++) {
        const Group *group = groups_at(groups, i);
        FrameNumber exit = writer_find(writer, group->first).process.exit_in;
        if (group->count > 1 || fatal_request(writer, survey, exit) != group->first)
            g_array_append_val(troubles,
                               ((Trouble){ kind, group->first, group->count, .repeats = 1 }));
    }
}

static const char *name_of(Text *text, const Writer *writer, const Party *party)
{
    report_add_process(text, party, party->node, &writer->style);
    return text_string(text);
}

/* The work that a frame is part of, and the top of its chain. */
static void write_causes(const Writer *writer, FrameNumber frame)
{
    CauseFindings cause = causes_find(writer->causes, frame);
    FrameNumber origin = causes_origin(writer->causes, frame);
    int64_t age = writer_find(writer, frame).ns - writer_find(writer, cause.above).ns;
    if (!cause.is_own_work ||
        ((has_guess(cause.guesses, GUESS_OUTSIDE_EXIT)) && age > LONGEST_LIKELY_WORK_NS))
        return;
    FrameNumber http_request = write_http_cause(writer, frame);
    if (origin != cause.above && origin != http_request)
        writer_quote(writer, DEPTH_DETAIL, "origin", "set off by", origin, 1,
                     causes_have_guesses_above(writer->causes, frame));
    bool is_birth = writer_find(writer, cause.above).action == ACTION_SPAWN;
    writer_quote(writer, DEPTH_DETAIL, "cause", is_birth ? "started as" : "was handling",
                 cause.above, 1, cause.guesses != 0);
}

static void write_exits(const Writer *writer, const Group *part, const Findings *found)
{
    static const struct {
        const char *kind, *words;
    } ties[TIE_COUNT] = {
        [TIE_NONE] = { "crash", "crashed" },
        [TIE_LINK] = { "linked_exit", "died with it" },
        [TIE_CALL] = { "failed_caller", "died of calling it" },
        [TIE_NEWS] = { "told_of_exit", "died of the news" },
        [TIE_DEADLOCK] = { "timed_out", "died of the timeout" },
        [TIE_RESTART] = { "crash_again", "crashed again" },
        [TIE_STOPPED] = { "stopped", "was stopped" },
        [TIE_GAVE_UP] = { "gave_up", "gave up" },
    };
    Tie tie = found->incident.gave_up     ? TIE_GAVE_UP
              : found->deadlock.closed_in ? TIE_DEADLOCK
                                          : found->incident.tie;
    if (tie == TIE_RESTART)
        writer_quote(writer, DEPTH_DETAIL, "restart", "restarted", found->process.spawned_in, 1,
                     false);
    bool is_guess = found->incident.guesses || (tie == TIE_LINK && found->guesses) ||
                    has_guess(found->guesses, GUESS_COMMON_REASON);
    writer_quote(writer, DEPTH_DETAIL, ties[tie].kind, ties[tie].words, part->first, part->count,
                 is_guess);
}

static void write_part(const Writer *writer, const Group *part)
{
    Findings found = writer_find(writer, part->first);
    if (found.action == ACTION_EXIT)
        write_exits(writer, part, &found);
    else if (!found.deadlock.closed_in)
        writer_quote(writer, DEPTH_DETAIL, "unanswered", "left unanswered", part->first,
                     part->count, false);
    else if (!found.deadlock.next_in)
        writer_quote(writer, DEPTH_DETAIL, "stuck", "stuck behind it", part->first, part->count,
                     false);
}

/* The exits tell the story, and the requests what it cost. The last exit says how it ended. */
static void write_parts(const Writer *writer, const Trouble *trouble)
{
    guint told = 0, left_out = 0;
    for (guint i = 0; i < trouble->part_count; i++) {
        if (writer_find(writer, trouble->parts[i].first).action != ACTION_EXIT)
            continue;
        if (told++ < writer_most(writer, MOST_PARTS) || i + 1 == trouble->part_count)
            write_part(writer, &trouble->parts[i]);
        else
            left_out++;
    }
    if (left_out > 0)
        outline_add(writer->outline, DEPTH_DETAIL, "more", NO_FRAME,
                    "with %u more kinds of exit before that", left_out);
    for (guint i = 0; i < trouble->part_count; i++) {
        if (writer_find(writer, trouble->parts[i].first).action != ACTION_EXIT)
            write_part(writer, &trouble->parts[i]);
    }
}

static void write_incident(const Writer *writer, const Survey *survey, const Trouble *trouble,
                           guint number)
{
    Findings first = writer_find(writer, trouble->frame);
    TEXT_ON_STACK(title, TITLE_SIZE);
    name_of(&title, writer, &first.who);
    text_add(&title, first.incident.is_crash ? " crashed" : " gave up");
    if (trouble->crashes > 1) {
        text_add(&title, ", the first of ");
        text_add_uint(&title, trouble->crashes);
        text_add(&title, " abnormal exits");
    }
    bool gave_up = trouble->kind == TROUBLE_GAVE_UP;
    OutlineRow *row =
        outline_add(writer->outline, DEPTH_ITEM, gave_up ? "gave_up" : "crash", trouble->frame,
                    "%u. %s%s", number, text_string(&title),
                    gave_up && first.incident.is_crash ? ", and a supervisor gave up" : "");
    row->filter = g_strdup_printf("erltrace.incident == %u", trouble->frame);
    outline_add_count(row, "crashes", (int64_t)trouble->crashes);
    outline_add_count(row, "repeats", (int64_t)trouble->repeats);

    write_causes(writer, trouble->frame);
    FrameNumber request = fatal_request(writer, survey, trouble->frame);
    if (request) {
        writer_quote(writer, DEPTH_DETAIL, "timed_out_on", "timed out on", request, 1, false);
        write_request_story(writer, DEPTH_DETAIL + 1, request);
    }
    write_parts(writer, trouble);
}

static void write_deadlock(const Writer *writer, const Trouble *trouble, guint number)
{
    DeadlockFindings closing = writer_find(writer, trouble->frame).deadlock;
    guint heading = writer->outline->len, members = 0;
    outline_add(writer->outline, DEPTH_ITEM, "deadlock", trouble->frame, "%s", "");
    /* A read filter can hide a member, and the chain then ends there. */
    for (FrameNumber member = closing.next_in; member;
         member = writer_find(writer, member).deadlock.next_in) {
        bool is_last = member == trouble->frame;
        if (++members < writer_most(writer, MOST_MEMBERS) || is_last)
            writer_quote(writer, DEPTH_DETAIL, "member", is_last ? "closes the cycle" : "waits",
                         member, 1, false);
        if (is_last)
            break;
    }
    OutlineRow *row = &g_array_index(writer->outline, OutlineRow, heading);
    g_free(row->words);
    row->words = g_strdup_printf("%u. Deadlock: %u processes wait for each other", number, members);
    row->filter = g_strdup_printf("erltrace.deadlock_in == %u", trouble->frame);
    row->is_guess = closing.guesses != 0;
    outline_add_count(row, "members", members);
    outline_add_count(row, "repeats", (int64_t)trouble->repeats);
    write_parts(writer, trouble);
}

static void write_failure(const Writer *writer, const Trouble *trouble, guint number)
{
    static const char *const endings[OUTCOME_COUNT] = {
        [OUTCOME_LATE] = "was answered after its caller timed out",
        [OUTCOME_NO_REPLY] = "was not answered before its caller timed out",
        [OUTCOME_SERVER_DIED] = "was not answered, as the server was gone",
        [OUTCOME_CONNECTION_LOST] = "was not answered, as the connection was lost",
    };
    Findings found = writer_find(writer, trouble->frame);
    TEXT_ON_STACK(request, TITLE_SIZE);
    report_add_request(&request, writer->analysis, &found, &writer->style);
    OutlineRow *row = outline_add(writer->outline, DEPTH_ITEM, outcome_name(found.request.outcome),
                                  trouble->frame, "%u. %s %s", number, text_string(&request),
                                  endings[found.request.outcome]);
    row->filter = trouble->size > 1 ? g_strdup_printf("erltrace.outcome == \"%s\"",
                                                      outcome_name(found.request.outcome))
                                    : g_strdup_printf("erltrace.caused_by == %u", trouble->frame);
    row->is_guess = report_outcome_is_guess(found.guesses);
    outline_add_count(row, "repeats", (int64_t)trouble->size);
    write_http_cause(writer, trouble->frame);
    writer_quote(writer, DEPTH_DETAIL, "request", "request", trouble->frame, trouble->size, false);
    write_request_story(writer, DEPTH_DETAIL, trouble->frame);
    writer_quote(writer, DEPTH_DETAIL, "timeout", "timed out", found.request.timeout_in, 1, false);
    writer_quote(writer, DEPTH_DETAIL, "server_exit", "server ended", found.request.server_exit_in,
                 1, false);
}

static void write_logged_error(const Writer *writer, const Trouble *trouble, guint number)
{
    Findings found = writer_find(writer, trouble->frame);
    TEXT_ON_STACK(name, TITLE_SIZE);
    OutlineRow *row =
        outline_add(writer->outline, DEPTH_ITEM, "logged_error", trouble->frame,
                    "%u. %s logged an error", number, name_of(&name, writer, &found.who));
    row->filter = g_strdup("erltrace.logged_error");
    outline_add_count(row, "repeats", (int64_t)trouble->size);
    write_causes(writer, trouble->frame);
    writer_quote(writer, DEPTH_DETAIL, "log", "logged", trouble->frame, trouble->size, false);
}

static void write_trouble(const Writer *writer, const Survey *survey, const Trouble *trouble,
                          guint number)
{
    if (trouble->kind == TROUBLE_DEADLOCK)
        write_deadlock(writer, trouble, number);
    else if (trouble->kind == TROUBLE_FAILURE)
        write_failure(writer, trouble, number);
    else if (trouble->kind == TROUBLE_LOGGED_ERROR)
        write_logged_error(writer, trouble, number);
    else
        write_incident(writer, survey, trouble, number);
    if (trouble->repeats > 1)
        outline_add(writer->outline, DEPTH_DETAIL, "repeats", NO_FRAME,
                    "The same happened %" G_GUINT64_FORMAT " times in all.", trouble->repeats);
}

void write_troubles(const Writer *writer, const Survey *survey)
{
    g_autoptr(GArray) troubles = g_array_new(false, false, sizeof(Trouble));
    list_incidents(writer, &survey->parts, troubles);
    list_groups(writer, survey, TROUBLE_FAILURE, troubles);
    list_groups(writer, survey, TROUBLE_LOGGED_ERROR, troubles);
    g_array_sort(troubles, compare_troubles);

    if (troubles->len > 0)
        outline_add(writer->outline, DEPTH_SECTION, "problems", NO_FRAME, "Problems, worst first");
    else /* A request that is still waiting may well be a problem. */
        outline_add(writer->outline, DEPTH_SECTION, "problems", NO_FRAME,
                    "%s shows no crash, deadlock, failed request or logged error.",
                    survey_has_waits(survey) ? "The trace" : "No problems: the trace");
    guint told = MIN(troubles->len, writer_most(writer, MOST_TROUBLES));
    for (guint i = 0; i < told; i++)
        write_trouble(writer, survey, &g_array_index(troubles, Trouble, i), i + 1);
    if (told < troubles->len)
        outline_add_count(outline_add(writer->outline, DEPTH_ITEM, "more", NO_FRAME,
                                      "And %u more, which erltrace explain --all tells of.",
                                      troubles->len - told),
                          "count", troubles->len - told);
}
