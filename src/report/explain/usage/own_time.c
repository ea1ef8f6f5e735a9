/* Ranks the traced functions by their own time, as the statistic of functions counts it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/explain/usage/lists.h"
#include "report/filter.h"
#include "report/statistics/statistics.h"
#include "report/wording.h"

#define MOST_FUNCTIONS 5

/* A function is told of from this share of all own time on. It must also have so many nanoseconds,
 * or that share of a short trace. */
#define NOTABLE_SHARE 0.02
#define NOTABLE_NS 1000000

/* An entrant's amount is its own time, and its extra the part of that which is guessed. Returns
 * the sum of the amounts, or 0 if no call has returned. */
static int64_t enter_calls(const CallTracker *calls, Ranking *functions)
{
    int64_t total = 0;
    bool has_returns = false;
    calls_settle(calls);
    for (CallId id = 1; id <= calls_count(calls); id++) {
        CallFacts call = calls_describe(calls, id);
        int64_t time = statistics_own_time(&call);
        Entrant *function = ranking_enter(functions, etf_mix((uintptr_t)call.function, 0));
        function->name = call.function;
        function->members++;
        entrant_offer(function, call.call_in, time);
        add_to_sum(&function->amount, time);
        add_to_sum(&function->extra, call.return_is_guess ? time : 0);
        add_to_sum(&total, time);
        has_returns |= call.returned;
    }
    return has_returns ? total : 0;
}

static char *filter_of(const Ranking *functions)
{
    GString *filter = g_string_new("erltrace.mfa in {");
    for (guint i = 0; i < ranking_count(functions); i++) {
        g_string_append(filter, i > 0 ? ", " : "");
        filter_add_string(filter, ranking_at(functions, i)->name);
    }
    return g_string_free(g_string_append_c(filter, '}'), false);
}

static void write_function(const Writer *writer, const Entrant *function, int64_t total)
{
    TEXT_ON_STACK(words, WORDS_SIZE);
    report_add_share(&words, (double)function->amount / (double)total);
    text_add(&words, ", ");
    text_add_duration(&words, function->amount);
    if (function->members > 1) {
        text_add(&words, " in ");
        text_add_int(&words, function->members);
        text_add(&words, " calls");
    }
    OutlineRow *row = write_entrant(writer, function, "function", &words);
    row->is_guess = function->extra > function->amount / 2;
    outline_add_time(row, "own_time", function->amount);
}

void write_most_own_time(const Writer *writer, const Survey *survey)
{
    g_auto(Ranking) functions = { 0 };
    int64_t total = enter_calls(analysis_calls(writer->analysis), &functions);
    double span = (double)(survey->coverage.last_ns - survey->coverage.first_ns);
    double least = MAX(NOTABLE_SHARE * (double)total, MIN(NOTABLE_NS, NOTABLE_SHARE * span));
    for (guint i = 0; total > 0 && i < ranking_count(&functions); i++) {
        Entrant *function = ranking_at(&functions, i);
        if (writer->is_unabridged || (double)function->amount >= least)
            function->score = (double)function->amount;
    }
    ranking_close(&functions, writer_most(writer, MOST_FUNCTIONS));
    if (ranking_count(&functions) == 0)
        return;
    bool sees_waits = survey->actions[ACTION_SCHEDULE_OUT] > 0;
    OutlineRow *row = outline_add(
        writer->outline, DEPTH_ITEM, "own_time", ranking_at(&functions, 0)->frame,
        "Most own time of the traced functions%s", sees_waits ? "" : ", which includes waiting");
    row->filter = filter_of(&functions);
    outline_add_time(row, "own_time", total);
    for (guint i = 0; i < ranking_count(&functions); i++)
        write_function(writer, ranking_at(&functions, i), total);
}
