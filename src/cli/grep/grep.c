/* erltrace grep: copies or counts the records that meet all the given conditions.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/grep/conditions.h"
#include "event/coverage/loss.h"
#include "event/coverage/notice.h"

/* As a display filter does, this counts a damaged record if what is left of it matches. */
static uint64_t count_matches(Command *command, Conditions *conditions)
{
    uint64_t count = 0;
    for (TraceFrame frame; command_next(command, &frame);) {
        TraceRecord record;
        if (conditions_rule_out(conditions, &frame))
            continue;
        g_autofree char *fault = command_decode(command, &record, &frame);
        if (fault)
            command_warn(command, "%s: offset %" G_GUINT64_FORMAT ": %s", frame.path, frame.offset,
                         fault);
        count += conditions_are_met(conditions, &record);
        trace_record_clear(&record);
    }
    return count;
}

/* Every loss is written too, since the events that it hides may be ones that match. */
static uint64_t write_matches(Command *command, Conditions *conditions)
{
    uint64_t count = 0;
    TraceCut to_mark = conditions_cut(conditions);
    g_autoptr(GByteArray) marked = g_byte_array_new();
    for (TraceFrame frame; command_next(command, &frame);) {
        TraceRecord record;
        bool is_loss = trace_frame_loss_kind(&frame) != LOSS_NONE;
        if (!is_loss && conditions_rule_out(conditions, &frame))
            continue;
        g_free(command_decode(command, &record, &frame));
        /* The input may be a cut itself, whose mark must outlast the record that bears it. */
        to_mark = MAX(to_mark, trace_record_cut(&record));
        /* The records that stand for damage are no matches, unless they were asked for. */
        bool can_match =
            !is_loss || record.event.kind == EVENT_DROP || conditions_have_tag(conditions);
        bool is_match = can_match && conditions_are_met(conditions, &record);
        if (is_match && to_mark && trace_write_marked(marked, &record, to_mark, &frame))
            to_mark = CUT_NONE;
        if (is_match || is_loss)
            command_write(command, frame.bytes, frame.size);
        count += is_match;
        trace_record_clear(&record);
    }
    if (conditions_have_centre(conditions) && count > 0) {
        g_autoptr(GByteArray) notice = trace_notice_record(trace_notice_words(NOTICE_CUT));
        command_write(command, notice->data, notice->len);
    }
    return count;
}

int run_grep(Command *command)
{
    gboolean only_count = false;
    const GOptionEntry options[] = {
        { "count", 'c', 0, G_OPTION_ARG_NONE, &only_count,
          "Print only the number of matching records", NULL },
        { 0 },
    };
    g_autoptr(Analysis) analysis = NULL;
    g_autoptr(Conditions) conditions = conditions_parse(
        command, options, "Read a pattern first as erlang or as elixir. The default is erlang");
    if (!conditions)
        return STATUS_TROUBLE;
    if (conditions_need_analysis(conditions)) {
        analysis = analysis_new();
        if (study_analyse(command, only_count ? TO_ANALYSE : TO_REWRITE, analysis) &&
            conditions_select(conditions, analysis))
            command_rewind(command);
    } else {
        bool needs_order = !only_count || conditions_are_timed(conditions);
        command_start(command, needs_order ? ORDER_IF_POSSIBLE : ORDER_ANY,
                      only_count ? TO_COUNT : TO_REWRITE);
    }
    if (command->error)
        return STATUS_TROUBLE;

    uint64_t count = (only_count ? count_matches : write_matches)(command, conditions);
    conditions_warn(conditions);
    if (only_count && !command->error)
        command_print(command, "%" G_GUINT64_FORMAT "\n", count);
    return count > 0 ? STATUS_OK : STATUS_NO_MATCH;
}
