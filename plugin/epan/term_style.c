/* The preferences that say how labels print terms.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/erlterm.h"

#include "epan/session.h"
#include "epan/term_match.h"
#include "report/syntax.h"

#include <epan/prefs.h>
#include <wsutil/report_message.h>

enum {
    SYNTAX_ERLANG,
    SYNTAX_ELIXIR,
    SYNTAX_OF_TRACE
};

static int syntax = SYNTAX_OF_TRACE;
static const char *records_folder = "";
static EtfRecords *records;

static void load_records(void)
{
    g_autoptr(GError) error = NULL;
    g_clear_pointer(&records, etf_records_free);
    if (!records_folder || !*records_folder)
        return;
    records = etf_records_new();
    if (!etf_records_load(records, records_folder, &error))
        report_failure("erlterm.records: %s", error->message);
}

static void apply_preferences(void)
{
    load_records();
    term_match_apply_preferences();
}

void erlterm_register_style(int protocol)
{
    static const enum_val_t syntaxes[] = { { "auto", "That of the trace", SYNTAX_OF_TRACE },
                                           { "erlang", "Erlang", SYNTAX_ERLANG },
                                           { "elixir", "Elixir", SYNTAX_ELIXIR },
                                           { NULL, NULL, 0 } };
    module_t *module = prefs_register_protocol(protocol, apply_preferences);
    prefs_register_enum_preference(
        module, "syntax", "Syntax",
        "The language of labels and Info. Filter values stay as they are.", &syntax, syntaxes,
        false);
    prefs_register_directory_preference(
        module, "records", "Source folder",
        "Its .hrl and .erl files give records their field names. "
        "Statistics > Erlang > Record Definitions lists what was skipped.",
        &records_folder);
    term_match_register(protocol, module);
}

EtfStyle erlterm_pattern_style(void)
{
    return (EtfStyle){ .syntax = syntax == SYNTAX_ELIXIR ? &etf_elixir : &etf_erlang,
                       .records = records };
}

EtfStyle erlterm_style(EtfAtom local_node)
{
    EtfStyle style = erlterm_pattern_style();
    if (syntax == SYNTAX_OF_TRACE)
        style.syntax = report_likely_syntax(session_analysis());
    style.local_node = local_node;
    return style;
}
