/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/tests/test_story.h"

#include "report/lines/line.h"
#include "report/story/groups.h"

#define MOST_LINES 12

/* A message that one kind of process takes in this often is routine, unless the test has sent it.
 */
#define ROUTINE_COUNT 3

/* A wait that expires sooner is an `after 0`. */
#define SHORTEST_WAIT_NS 1000000

/* What the test has waited for in vain may come soon after its end. */
#define MOST_LATE_LINES 2
#define MOST_LATE_FRAMES 2000

typedef struct {
    FrameNumber frame;
    uint64_t likeness;  /* 0 if it is never routine */
    const char *remark; /* may be NULL */
} Line;

typedef struct {
    const Writer *writer;
    const TestTracker *tests;
    TestId test;
    FrameNumber over; /* where its own code ended, or else the last frame */
    Table cast;       /* 1 for each process that has worked for the test */
    Table counts;     /* by likeness */
    GArray *lines;
    int64_t own_ns; /* when the test's own processes were last seen */
} Story;

static bool is_in_cast(const Story *story, ProcessId process)
{
    return table_get(&story->cast, key_of_pair(process, 0)) != 0;
}

static bool is_intake(const Findings *found)
{
    return found->action == ACTION_TAKE ||
           (found->action == ACTION_RECEIVE && !found->take.taken_in);
}

/* Output, logging and the loading of code are no part of the plot, and nor is the framework. */
static bool is_backstage(const Story *story, const Findings *found)
{
    return found->plumbing || tests_is_staff(story->tests, found->from.process) ||
           tests_is_staff(story->tests, found->to.process);
}

static void find_cast(Story *story, FrameNumber first, FrameNumber last)
{
    for (FrameNumber frame = first; frame <= last; frame++) {
        TestFindings place = analysis_test(story->writer->analysis, frame, true);
        if (place.test != story->test)
            continue;
        Findings found = writer_find(story->writer, frame);
        if (place.is_own || place.owner == story->test ||
            (is_intake(&found) && !is_backstage(story, &found)))
            table_set(&story->cast, key_of_pair(found.who.process, 0), 1);
    }
}

static void add_line(Story *story, Line line)
{
    g_array_append_val(story->lines, line);
    if (line.likeness)
        table_set(&story->counts, line.likeness, table_get(&story->counts, line.likeness) + 1);
}

/* Of replies and expired waits, only the test's are told, since any other follows from a line. */
static void see_intake(Story *story, FrameNumber frame, const Findings *found, bool is_own)
{
    const Writer *writer = story->writer;
    FrameNumber receive = found->take.received_in ? found->take.received_in : frame;
    Mail mail = analysis_test(writer->analysis, receive, true).mail;
    bool is_wait = found->action == ACTION_RECEIVE && found->message.is_timeout;
    bool is_echo =
        is_wait || (found->action == ACTION_RECEIVE && found->request.part == PART_REPLY);
    bool is_poll = is_wait && found->is_timed && found->ns - story->own_ns < SHORTEST_WAIT_NS;
    if (mail == MAIL_FORMALITY || is_poll || (is_echo && !is_own))
        return;
    uint64_t likeness = etf_mix(likeness_of_process(writer->analysis, found->who.process),
                                causes_topic(writer->causes, receive));
    bool is_tests = is_own || tests_runs_code_of(story->tests, found->from.process, story->test);
    add_line(story, (Line){ frame, is_tests ? 0 : likeness,
                            is_wait                 ? " waited"
                            : mail == MAIL_OF_TIMER ? " timer"
                                                    : NULL });
}

/* These are a crash, the coming and going of a name, and a message that is too late for its
 * recipient. A name that the test has waited for cannot have come too late. */
static bool is_turning_point(const Story *story, const Findings *found, const TestFindings *place)
{
    switch (found->action) {
    case ACTION_REGISTER:
        return !place->heard_by;
    case ACTION_EXIT:
        return found->incident.is_crash || found->who.name;
    case ACTION_SEND:
        return !found->message.received_in && is_in_cast(story, found->to.process) &&
               analysis_has_exited(story->writer->analysis, found->to.process);
    default:
        return false;
    }
}

static void see(Story *story, FrameNumber frame)
{
    TestFindings place = analysis_test(story->writer->analysis, frame, true);
    if (place.is_cleanup || (frame > story->over && place.test != story->test))
        return;
    Findings found = writer_find(story->writer, frame);
    if ((is_in_cast(story, found.who.process) || place.owner == story->test) &&
        !is_backstage(story, &found)) {
        if (is_intake(&found))
            see_intake(story, frame, &found, place.is_own);
        else if (is_turning_point(story, &found, &place))
            add_line(story, (Line){ .frame = frame });
    }
    if (place.is_own && place.test == story->test && !trace_action_is_look(found.action))
        story->own_ns = found.ns;
}

static bool is_routine(const Story *story, const Line *line)
{
    return line->likeness && table_get(&story->counts, line->likeness) >= ROUTINE_COUNT &&
           !story->writer->is_unabridged;
}

/* A reference says nothing to a reader, and takes the room of what does. */
static bool is_reference(const EtfToken *leaf)
{
    return leaf->kind == ETF_REF;
}

static void quote_line(Text *text, const ReportFrame *frame, const EtfStyle *style, uint32_t test)
{
    EtfStyle brief = *style;
    brief.is_hidden = is_reference;
    report_add_parties(text, frame, style, REPORT_PARTY_WIDTH, test);
    text_add(text, "  ");
    report_add_short_summary(text, frame, &brief);
}

static void write_line(const Story *story, const Line *line, const char *kind, int64_t start)
{
    const Writer *writer = story->writer;
    Findings found = writer_find(writer, line->frame);
    TEXT_ON_STACK(words, TITLE_SIZE);
    if (found.is_timed) {
        text_add_char(&words, '+');
        text_add_duration(&words, MAX(found.ns - start, 0));
    }
    text_add(&words, line->remark ? line->remark : "");
    OutlineRow *row = outline_add(writer->outline, DEPTH_DETAIL + 1, kind, line->frame, "%s",
                                  text_string(&words));
    row->quoter = quote_line;
    row->part = story->test;
    outline_add_time(row, "after", found.is_timed ? found.ns - start : NO_DURATION);
}

/* The latest lines are those nearest to the failure. */
static void write_lines(const Story *story, guint end, int64_t start)
{
    const Line *lines = &g_array_index(story->lines, Line, 0);
    guint first = end, told = 0;
    while (first > 0 && told < writer_most(story->writer, MOST_LINES))
        told += !is_routine(story, &lines[--first]);
    if (told == 0)
        return;
    g_autofree char *rest =
        told < end
            ? g_strdup_printf(", without %u that came earlier or repeat themselves", end - told)
            : NULL;
    outline_add(story->writer->outline, DEPTH_DETAIL, "story", NO_FRAME,
                "What its processes and their servers took in%s:", rest ? rest : "");
    for (guint i = first; i < end; i++) {
        if (!is_routine(story, &lines[i]))
            write_line(story, &lines[i], "step", start);
    }
}

static void write_late_lines(const Story *story, guint first, int64_t start)
{
    for (guint i = first, told = 0; i < story->lines->len && told < MOST_LATE_LINES; i++) {
        const Line *line = &g_array_index(story->lines, Line, i);
        if (is_routine(story, line))
            continue;
        if (told++ == 0)
            outline_add(story->writer->outline, DEPTH_DETAIL, "story", NO_FRAME,
                        "After the test was over:");
        write_line(story, line, "late_step", start);
    }
}

void write_test_story(const Writer *writer, TestId id)
{
    const TestTracker *tests = analysis_tests(writer->analysis);
    const Test *test = tests_at(tests, id);
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(Line));
    FrameNumber first = writer_frame(writer, test->began),
                last = analysis_last_frame(writer->analysis);
    FrameNumber over = test->wound_up ? writer_frame(writer, test->wound_up) : last;
    Story story = { writer, tests, id, over, .lines = lines };
    find_cast(&story, first, over);

    guint in_time = 0;
    for (FrameNumber frame = first; frame <= MIN(last, over + MOST_LATE_FRAMES); frame++) {
        see(&story, frame);
        in_time = frame <= over ? lines->len : in_time;
    }
    int64_t start = writer_find(writer, first).ns;
    write_lines(&story, in_time, start);
    write_late_lines(&story, in_time, start);
    table_clear(&story.cast);
    table_clear(&story.counts);
}

void write_test_of(const Writer *writer, FrameNumber frame)
{
    const Test *test = tests_at(analysis_tests(writer->analysis),
                                analysis_test(writer->analysis, frame, true).test);
    if (!test->name)
        return;
    OutlineRow *row = outline_add(writer->outline, DEPTH_DETAIL, "test",
                                  writer_frame(writer, test->began), "in the test");
    row->quote = g_strdup(test->name);
}
