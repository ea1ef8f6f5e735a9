/* Tools > Erlang > Copy Term as Source. A row's label is cut and its value is made for filters, so
 * neither can be pasted into a shell.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "compat/gui.h"
#include "epan/erlterm.h"
#include "epan/term_rows.h"
#include "epan/views/view.h"
#include "etf/term.h"

#include <epan/funnel.h>
#include <wsutil/report_message.h>

#define MOST_SOURCE_BYTES ((size_t)64 << 20)

static void *selected_row(capture_file *file, void *data _U_)
{
    return file->finfo_selected;
}

static void copy_selected_term(void *data _U_)
{
    const funnel_ops_t *gui = funnel_get_funnel_ops();
    /* tshark offers each menu entry as a -z option too. */
    if (!gui || !gui->copy_to_clipboard)
        return;
    const field_info *row = plugin_if_get_capture_file(selected_row, NULL);
    EtfTerm term = row ? term_of_row(row) : (EtfTerm){ 0 };
    if (!term.start) {
        report_failure("To copy a term, first select its row below \"Erlang Term\".");
        return;
    }
    /* A record's name would need its definition wherever the text is pasted. */
    EtfStyle style = { .syntax = erlterm_style((EtfAtom){ 0 }).syntax };
    Text source = { .data = g_malloc(MOST_SOURCE_BYTES + TEXT_RESERVE), .room = MOST_SOURCE_BYTES };
    etf_print(&source, term, &style);
    g_autoptr(GString) text = g_string_new(text_string(&source));
    g_free(source.data);
    gui->copy_to_clipboard(text);
}

void term_source_register(void)
{
    funnel_register_menu("Erlang/Copy Term as Source", REGISTER_TOOLS_GROUP_UNSORTED,
                         copy_selected_term, NULL, NULL, false);
}
