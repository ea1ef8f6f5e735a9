/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/party.h"

#include "etf/alias.h"
#include "etf/term.h"
#include "report/fitted_name.h"
#include "report/syntax.h"

static const char *words_of(const Role *role, const EtfStyle *style)
{
    return !role ? "" : style->syntax == &etf_elixir ? role->in_elixir : role->in_erlang;
}

void report_add_role(Text *text, const Party *party, const EtfStyle *style)
{
    text_add(text, words_of(party->role, style));
    if (party->role && party->role->is_guess)
        text_add_char(text, '?');
}

/* As the shell on `home` would address it. */
static void add_name(Text *text, const Party *party, const char *home, const EtfStyle *style,
                     size_t width)
{
    NameParts parts = { style->syntax == &etf_elixir ? etf_as_alias(party->name) : party->name, "",
                        .pid = "" };
    /* A name is cut only for a column. What is left may be another's too, so it gets the pid. */
    if (width >= REPORT_QUOTED_PARTY_WIDTH)
        width = SIZE_MAX;
    else if (party->node != home)
        width = text_room_left(width, strlen(party->node) + strlen("{,}"));
    if (party->local && text_columns(parts.kind, strlen(parts.kind)) > width)
        parts.pid = party->local;
    if (party->node == home) {
        report_add_fitted_name(text, parts, width);
        return;
    }
    text_add_char(text, '{');
    report_add_fitted_name(text, parts, width);
    text_add_char(text, ',');
    text_add(text, party->node);
    text_add_char(text, '}');
}

void report_add_fitted_process(Text *text, const Party *party, const char *home,
                               const EtfStyle *style, size_t width)
{
    const ShortName *name = party->short_name;
    if (style->is_whole)
        width = SIZE_MAX;
    const char *pid = party->node == home ? party->local : party->text;
    if (party->name && !(name_is_global(party->name) && name)) {
        add_name(text, party, home, style, width);
    } else if (!name) {
        text_add(text, pid);
    } else {
        /* A guess keeps its mark and its pid. */
        bool is_guess = name->kind && name->kind->is_guess;
        g_autofree char *marked = is_guess ? g_strconcat("?", pid, NULL) : NULL;
        NameParts parts = { words_of(name->kind, style),
                            name->detail && !is_guess ? name->detail : "", is_guess ? marked : pid,
                            name->bearers == 1 && party->node == home,
                            name->sharers && *name->sharers == 1 };
        report_add_fitted_name(text, parts, width);
    }
}

void report_add_process(Text *text, const Party *party, const char *home, const EtfStyle *style)
{
    report_add_fitted_process(text, party, home, style, REPORT_PARTY_WIDTH);
}

void report_add_server(Text *text, const Analysis *analysis, const Findings *found,
                       const EtfStyle *style)
{
    const RequestFindings *request = &found->request;
    Party server = analysis_process(analysis, request->server_process);
    /* An rpc is known by its node, and an unknown server by the name that it was called by. */
    if (server.process && !request->is_rpc)
        report_add_process(text, &server, found->who.node, style);
    else if (request->server)
        report_add_name(text, request->server, style);
}

void report_add_request(Text *text, const Analysis *analysis, const Findings *found,
                        const EtfStyle *style)
{
    const RequestFindings *request = &found->request;
    if (request->kind) {
        text_add(text, request->name);
        if (request->kind == REQUEST_HTTP && request->server) {
            text_add(text, " to ");
            text_add(text, request->server);
        }
        return;
    }
    size_t before = text->length;
    report_add_server(text, analysis, found, style);
    if (text->length > before)
        text_add_char(text, ' ');
    report_add_name(text, request->tag ? request->tag : "request", style);
}

static void add_party(Text *text, const Party *known, EtfTerm party, const char *home,
                      const EtfStyle *style, size_t width)
{
    Text part = text_part(text, REPORT_PARTY_SIZE);
    EtfAtom addressed_name;
    if (known->name || (known->text && !etf_leading_atom(party, &addressed_name)))
        report_add_fitted_process(&part, known, home, style, width);
    else
        etf_print(&part, party, style);
    text_join(text, &part);
}

void report_add_party(Text *text, const ReportFrame *frame, const Party *known, EtfTerm party,
                      const EtfStyle *style, size_t width)
{
    add_party(text, known, party, frame->found.who.node, style, width);
}

void report_add_brief_party(Text *text, const ReportFrame *frame, const Party *known, EtfTerm party,
                            const EtfStyle *style)
{
    bool needs_node = frame->analysis && nodes_has_several_writers(analysis_nodes(frame->analysis));
    add_party(text, known, party, needs_node ? NULL : frame->found.who.node, style,
              REPORT_BRIEF_PARTY_WIDTH);
}

void report_add_party_label(Text *text, const ReportFrame *frame, const Party *known, EtfTerm party)
{
    EtfStyle style = etf_plain_style;
    style.local_node = trace_event_node(&frame->record.event);
    Party plain = *known;
    plain.short_name = NULL;
    report_add_party(text, frame, &plain, party, &style, SIZE_MAX);
}

static void add_party_or_test(Text *text, const ReportFrame *frame, const Party *known,
                              EtfTerm party, const EtfStyle *style, size_t width, TestId test)
{
    if (test && tests_runs_code_of(analysis_tests(frame->analysis), known->process, test))
        text_add(text, "the test");
    else
        report_add_party(text, frame, known, party, style, width);
}

void report_add_parties(Text *text, const ReportFrame *frame, const EtfStyle *style, size_t width,
                        TestId test)
{
    const TraceEvent *event = &frame->record.event;
    const Findings *found = &frame->found;
    bool has_from = event->from.start || found->from.process;
    if (has_from)
        add_party_or_test(text, frame, &found->from, event->from, style, width, test);
    if (event->to.start) {
        text_add(text, has_from ? " → " : "→ ");
        add_party_or_test(text, frame, &found->to, event->to, style, width, test);
    }
}
