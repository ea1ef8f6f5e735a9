/* Tools > Erlang > Explain, and tshark -z erltrace_explain[,FRAME]: the text of erltrace explain.
 * It needs the whole file analysed, and then another pass for the lines that it quotes.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "compat/gui.h"
#include "epan/erlterm.h"
#include "epan/problems.h"
#include "epan/session.h"
#include "epan/views/view.h"
#include "report/explain/explanation.h"

#include <epan/funnel.h>
#include <wsutil/report_message.h>

#define OPTION "erltrace_explain"
#define MOST_BUTTONS 6

/* The window opens some 64 characters wide. Its font is not known, so a hanging line is only about
 * as far in as its quote. */
#define LAST_HANGING_COLUMN 40
#define PIXELS_A_CHARACTER 8

typedef struct {
    FrameNumber frame;
    Explanation *explanation; /* from the first frame that is seen with the whole file known */
} Listener;

static tap_packet_status see_frame(void *data, packet_info *pinfo _U_, epan_dissect_t *edt _U_,
                                   const void *tapped, tap_flags_t flags _U_)
{
    Listener *listener = data;
    const ReportFrame *frame = tapped;
    if (!listener->explanation && frame->complete && frame->analysis &&
        (!listener->frame || analysis_is_about_process(frame->analysis, listener->frame))) {
        ExplainRequest request = { listener->frame, .style = erlterm_style((EtfAtom){ 0 }),
                                   .rules = problems_rules() };
        listener->explanation = explanation_new(frame->analysis, request);
    }
    if (listener->explanation)
        explanation_see(listener->explanation, frame);
    return TAP_PACKET_REDRAW;
}

/* The caller frees the text. */
static char *text_of(const Listener *listener, const GArray **outline)
{
    *outline = listener->explanation ? explanation_finish(listener->explanation) : NULL;
    if (*outline)
        return outline_text(*outline);
    return g_strdup_printf(
        "Nothing to explain. That needs %s, the preference erltrace.analysis, and in tshark -2.\n",
        listener->frame ? "a frame with an event of an Erlang process" : "an Erlang trace");
}

static void print_explanation(void *data)
{
    Listener *listener = data;
    const GArray *outline;
    g_autofree char *text = text_of(listener, &outline);
    fputs(text, stdout);
    g_clear_pointer(&listener->explanation, explanation_free);
}

static bool listen(Listener *listener, tap_draw_cb draw, tap_finish_cb finish)
{
    GString *error =
        register_tap_listener(EVENT_TAP, listener, NULL, 0, NULL, see_frame, draw, finish);
    if (error)
        report_failure("%s", error->str);
    return !error || g_string_free(error, true);
}

static bool start_in_tshark(const char *option)
{
    const char *rest = option + strlen(OPTION);
    guint64 frame = NO_FRAME;
    if (*rest && (*rest != ',' ||
                  !g_ascii_string_to_unsigned(rest + 1, 10, 1, NO_FRAME_HIGHEST, &frame, NULL))) {
        report_failure("-z %s: give " OPTION " or " OPTION ",FRAME", option);
        return false;
    }
    Listener *listener = wmem_new0(wmem_epan_scope(), Listener);
    listener->frame = (uint32_t)frame;
    return listen(listener, print_explanation, NULL);
}

static ws_bool apply_filter(funnel_text_window_t *window _U_, void *filter)
{
    plugin_if_apply_filter(filter, true);
    return true;
}

/* A button for each problem, or for the tree of a frame, applies its filter. It is named by its
 * frame, or by its kind if it has no frame of its own. */
static void add_buttons(const funnel_ops_t *gui, funnel_text_window_t *window,
                        const GArray *outline)
{
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    for (guint i = 0, added = 0; outline && i < outline->len && added < MOST_BUTTONS; i++) {
        const OutlineRow *row = &g_array_index(outline, OutlineRow, i);
        if (!row->filter)
            continue;
        /* Wireshark does not free a button when its window closes. */
        funnel_bt_t *button = wmem_new(wmem_epan_scope(), funnel_bt_t);
        *button = (funnel_bt_t){ window, apply_filter,
                                 .data = wmem_strdup(wmem_epan_scope(), row->filter) };
        g_autofree char *label = row->frame && g_hash_table_add(named, GUINT_TO_POINTER(row->frame))
                                     ? g_strdup_printf("Show #%u", row->frame)
                                     : g_strconcat("Show ", row->kind, NULL);
        gui->add_button(window, button, label);
        added++;
    }
}

/* The column at which a line goes on if it is wrapped: that of its quote, or else of its start. */
static size_t hanging_column(const char *line)
{
    const char *rest = strstr(line, "  #");
    rest = rest ? rest + strspn(rest, " #0123456789?") : line + strspn(line, " ");
    return (size_t)g_utf8_strlen(line, rest - line);
}

/* The window wraps plain text to its left edge, which breaks the columns. But it takes HTML too, in
 * which a line can hang, or stay whole where that would leave it too little room. */
static char *as_html(const char *text)
{
    GString *html = g_string_new("<html>");
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        size_t column = hanging_column(*line), pixels = column * PIXELS_A_CHARACTER;
        g_autofree char *escaped = g_markup_escape_text(*line, -1);
        g_string_append_printf(
            html, "<div style='white-space:%s; margin-left:%zupx; text-indent:-%zupx%s'>%s</div>",
            column <= LAST_HANGING_COLUMN ? "pre-wrap" : "pre", pixels, pixels,
            **line ? "" : "; -qt-paragraph-type:empty", escaped);
    }
    return g_string_free(html, false);
}

static void open_window(FrameNumber frame, const char *title)
{
    const funnel_ops_t *gui = funnel_get_funnel_ops();
    Listener listener = { frame, NULL };
    /* tshark offers each menu entry as a -z option too, and then has no file yet. */
    if (!gui || !gui->retap_packets || !listen(&listener, NULL, NULL))
        return;
    gui->retap_packets(gui->ops_id);
    remove_tap_listener(&listener);

    const GArray *outline;
    g_autofree char *text = text_of(&listener, &outline);
    funnel_text_window_t *window = gui->new_text_window(gui->ops_id, title);
    gui->set_editable(window, false);
    g_autofree char *html = as_html(text);
    gui->set_text(window, html);
    add_buttons(gui, window, outline);
    g_clear_pointer(&listener.explanation, explanation_free);
}

static void explain_trace(void *data _U_)
{
    open_window(NO_FRAME, "Explanation");
}

static void explain_selected_frame(void *data _U_)
{
    ws_info_t *state = NULL;
    plugin_if_get_ws_info(&state);
    open_window(state && state->cf_framenr ? state->cf_framenr : NO_FRAME_HIGHEST,
                "Causes and Consequences");
}

void explain_register(void)
{
    compat_register_tshark_option(OPTION, start_in_tshark);
    funnel_register_menu("Erlang/Explain", REGISTER_TOOLS_GROUP_UNSORTED, explain_trace, NULL, NULL,
                         false);
    funnel_register_menu("Erlang/Explain Selected Frame", REGISTER_TOOLS_GROUP_UNSORTED,
                         explain_selected_frame, NULL, NULL, false);
}
