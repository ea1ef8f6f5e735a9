/* erltrace show: prints the packet list's line for each frame that meets all the given conditions.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/grep/conditions.h"
#include "event/coverage/loss.h"
#include "platform/platform.h"
#include "report/lines/line.h"
#include "report/lines/noise.h"

/* The same Ctrl-C stops a recorder at the other end of a pipe, which then sends its last events. */
#define LAST_EVENTS_SECONDS 3

/* The columns of a frame's number, unless the trace is known to need more. */
#define NUMBER_COLUMNS 5

/* The columns of a time such as 59.999999. */
#define TIME_COLUMNS 9

/* With less room than this, a line tells too little, and is better wrapped by the terminal. */
#define NARROWEST_LINE 40

typedef struct {
    Command *command;
    Conditions *conditions;
    gboolean is_whole, hides_noise, has_time_of_day;
    ProblemRules rules;
    int number_columns, time_columns;
    int64_t start_ns; /* of the first frame */
    GTimeZone *zone;
    GString *room; /* for the text of a line */
    GString *out;  /* for that line as it is written */
    uint64_t shown;
    uint64_t hidden_gaps; /* frames that stand for lost events, and do not meet the conditions */
} Show;

static void add_spaces(Text *text, int count)
{
    for (; count > 0; count--)
        text_add_char(text, ' ');
}

static void add_digits(Text *text, uint64_t number, uint64_t lowest_with_all_digits)
{
    for (uint64_t place = lowest_with_all_digits; place > 1 && number < place; place /= 10)
        text_add_char(text, '0');
    text_add_uint(text, number);
}

static void add_time(Text *text, const Show *show)
{
    const Command *command = show->command;
    int64_t ns = MAX(command->ns, 0);
    if (show->has_time_of_day && command->source->first_time.clock == CLOCK_WALL) {
        int64_t seconds = ns / NS_PER_SECOND;
        int interval = g_time_zone_find_interval(show->zone, G_TIME_TYPE_UNIVERSAL, seconds);
        uint64_t local = (uint64_t)(seconds + g_time_zone_get_offset(show->zone, interval));
        add_digits(text, local / 3600 % 24, 10);
        text_add_char(text, ':');
        add_digits(text, local / 60 % 60, 10);
        text_add_char(text, ':');
        add_digits(text, local % 60, 10);
    } else {
        ns -= show->start_ns;
        if (ns < 0)
            text_add_char(text, '-');
        ns = ABS(ns);
        text_add_uint(text, (uint64_t)(ns / NS_PER_SECOND));
    }
    text_add_char(text, '.');
    add_digits(text, (uint64_t)(ns % NS_PER_SECOND / 1000), 100000);
}

/* The number and the time. Once a column has had to grow, it stays so wide. */
static void add_lead(Text *lead, Show *show, FrameNumber number)
{
    TEXT_ON_STACK(time, 30);
    add_time(&time, show);
    text_add_uint(lead, number);
    show->number_columns = MAX(show->number_columns, (int)lead->length);
    show->time_columns = MAX(show->time_columns, (int)time.length);
    add_spaces(lead,
               show->number_columns + 1 + show->time_columns - (int)(lead->length + time.length));
    text_add_bytes(lead, time.data, time.length);
    add_spaces(lead, 2);
}

/* `width` may be 0. The text is valid until the next is made. */
static Text make_line(Show *show, const ReportFrame *frame, Damage damage, size_t width)
{
    const char *syntax = conditions_syntax(show->conditions);
    EtfStyle style = { .syntax = study_syntax(show->command, frame->analysis, syntax),
                       .local_node = trace_event_node(&frame->record.event),
                       .records = conditions_records(show->conditions),
                       .is_whole = show->is_whole };
    LineForm form = { .with_parties = true,
                      .width = width,
                      .spells_bytes = !show->is_whole,
                      .sought = conditions_sought(show->conditions),
                      .changed = conditions_changed(show->conditions) };
    for (;; g_string_set_size(show->room, 4 * show->room->len)) {
        Text line = { .data = show->room->str, .room = show->room->len - TEXT_RESERVE };
        report_add_line(&line, frame, damage, &style, form);
        if (!line.cut && line.room > 0)
            return line;
    }
}

static void print_line(Show *show, const ReportFrame *frame, Damage damage)
{
    Terminal terminal = show->command->terminal;
    /* The window may be resized while a node is followed. */
    if (terminal.width > 0)
        terminal.width = platform_terminal_width(show->command->output.stream);
    TEXT_ON_STACK(lead, 50);
    add_lead(&lead, show, frame->number);
    size_t width = MAX(terminal.width, lead.length + NARROWEST_LINE) - lead.length;
    Text line = make_line(show, frame, damage, terminal.width > 0 ? width : 0);
    Tone tone = terminal.has_colour ? report_tone(frame, damage, &show->rules) : TONE_PLAIN;

    show->shown++;
    if (!show->command->output.is_terminal) {
        command_write(show->command, lead.data, lead.length);
        command_write(show->command, line.data, line.length);
        command_write(show->command, "\n", 1);
        return;
    }
    g_string_truncate(show->out, 0);
    terminal_add(show->out, terminal, TONE_NOISE, lead.data, lead.length);
    terminal_add(show->out, terminal, tone, line.data, line.length);
    g_string_append_c(show->out, '\n');
    command_write(show->command, show->out->str, show->out->len);
}

static void see(void *data, const ReportFrame *frame, const TraceFrame *raw)
{
    Show *show = data;
    Damage damage = report_damage(&frame->record, raw->size, raw->span);
    if (show->command->frames == 1)
        show->start_ns = MAX(show->command->ns, 0);
    if (!conditions_are_met(show->conditions, &frame->record))
        show->hidden_gaps += trace_is_gap(trace_record_loss(&frame->record).kind);
    else if (!show->hides_noise || damage != DAMAGE_NONE || !report_noise(frame, &show->rules))
        print_line(show, frame, damage);
}

static void follow_pipe(Show *show, Analysis *analysis)
{
    Command *command = show->command;
    if (!command_start(command, ORDER_IF_POSSIBLE, TO_SHOW))
        return;
    trace_run_follow(command->run);
    progress_end(&command->progress);
    conditions_follow(show->conditions, analysis);
    study_follow(command, analysis, (StudyVisitor){ NULL, see, show });
}

static void read_twice(Show *show, Analysis *analysis)
{
    Command *command = show->command;
    if (!study_analyse(command, TO_SHOW, analysis) ||
        !conditions_select(show->conditions, analysis))
        return;
    show->number_columns = g_snprintf(NULL, 0, "%u", analysis_last_frame(analysis));
    study_visit(command, analysis, (StudyVisitor){ NULL, see, show });
}

int run_show(Command *command)
{
    Show show = { command, .rules.slow_reply = (int64_t)USUAL_SLOW_MS * NS_PER_MS,
                  .number_columns = NUMBER_COLUMNS, .time_columns = TIME_COLUMNS };
    const GOptionEntry options[] = {
        { "whole", 'w', 0, G_OPTION_ARG_NONE, &show.is_whole,
          "Print whole terms, however long that makes a line", NULL },
        { "hide-noise", 'n', 0, G_OPTION_ARG_NONE, &show.hides_noise,
          "Leave out listings, samples, links, and all but one line for each message", NULL },
        { "time-of-day", 't', 0, G_OPTION_ARG_NONE, &show.has_time_of_day,
          "Give the local time. The default is seconds since the first frame", NULL },
        { 0 },
    };
    g_autoptr(Analysis) analysis = analysis_new();
    g_autoptr(Conditions) conditions = conditions_parse(command, options, STUDY_SYNTAX_HELP);
    if (!conditions)
        return STATUS_TROUBLE;
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GString) room = g_string_new(NULL);
    show.zone = zone;
    show.out = out;
    show.room = g_string_set_size(room, (size_t)2 * REPORT_LINE_SIZE);
    show.conditions = conditions;

    bool has_pipe = trace_run_has_pipe(command->run);
    if (has_pipe)
        platform_delay_interrupt(LAST_EVENTS_SECONDS);
    if (has_pipe && !conditions_need_hindsight(conditions))
        follow_pipe(&show, analysis);
    else
        read_twice(&show, analysis);
    conditions_warn(conditions);
    if (show.hidden_gaps > 0)
        command_warn(command,
                     "events are missing in %" G_GUINT64_FORMAT
                     " place%s, and some of them may have matched",
                     show.hidden_gaps, show.hidden_gaps > 1 ? "s" : "");
    return show.shown > 0 ? STATUS_OK : STATUS_NO_MATCH;
}
