/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/timeline/request_names.h"

#include "report/guesses.h"
#include "report/syntax.h"
#include "report/wording.h"

void report_add_likeness(Text *text, const Analysis *analysis, const Findings *found,
                         const EtfStyle *style)
{
    const RequestFindings *request = &found->request;
    Party kind = { .role = roles_kind(analysis_roles(analysis), request->server_process) };
    if (request->kind || request->is_rpc || !kind.role || !request->tag) {
        Findings alike = *found;
        alike.request.name = request->tag;
        report_add_request(text, analysis, &alike, style);
        return;
    }
    report_add_role(text, &kind, style);
    text_add_char(text, ' ');
    report_add_name(text, request->tag, style);
}

static size_t size_of_name(const char *text)
{
    size_t size = 0;
    while (g_ascii_isalnum(text[size]) || (text[size] && strchr("_.\"`", text[size])))
        size++;
    return size;
}

static bool is_word(const char *text, size_t size, const char *word)
{
    return size == strlen(word) && g_ascii_strncasecmp(text, word, size) == 0;
}

void report_add_query_summary(Text *text, const char *query)
{
    size_t before = text->length;
    bool is_table_next = false;
    int depth = 0;
    for (size_t size; *query; query += MAX(size, 1)) {
        size = size_of_name(query);
        depth += (*query == '(') - (*query == ')');
        is_table_next &= depth == 0;
        if (size == 0 || depth != 0)
            continue;
        if (text->length == before || is_table_next) {
            text_add(text, is_table_next ? " " : "");
            for (size_t i = 0; i < size; i++)
                text_add_bytes(text, query + i, query[i] != '"' && query[i] != '`');
        }
        if (is_table_next)
            return;
        is_table_next = is_word(query, size, "FROM") || is_word(query, size, "INTO") ||
                        is_word(query, size, "UPDATE");
    }
}

/* Of an exception such as Ecto.NoResultsError, the last part says enough. */
static const char *failure_of_work(const char *const *details)
{
    const char *exception = details[DETAIL_EXCEPTION];
    if (!exception)
        return details[DETAIL_STATUS] ? details[DETAIL_STATUS] : "failed";
    const char *dot = strrchr(exception, '.');
    return dot && !g_str_equal(dot, ".Error") ? dot + 1 : exception;
}

void report_add_fate(Text *text, const Findings *found)
{
    const RequestFindings *request = &found->request;
    bool is_answered = request->outcome == OUTCOME_ANSWERED;
    if (is_answered && !request->work.has_failed)
        return;
    text_add(text, ": ");
    text_add(text,
             is_answered ? failure_of_work(request->work.details) : outcome_name(request->outcome));
    if (report_outcome_is_guess(found->guesses))
        text_add_char(text, '?');
}
