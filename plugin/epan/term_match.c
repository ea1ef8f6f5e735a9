/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/term_match.h"

#include "compat/filter_function.h"
#include "epan/erlterm.h"
#include "syntax/pattern/pattern.h"

#include <wsutil/report_message.h>

/* The flags come after the term's own rows, and 4.6 allows only 50,000 items in a row that do not
 * lie further on than all before them. */
#define MOST_FLAGS 10000

/* This many items of Wireshark's limit are left for the rest of the frame. */
#define SPARE_ITEMS 1000

#define MOST_FILTER_PATTERNS 256

static int match_field = -1;
static const char *preference_text = "";
static EtfPattern *preference_pattern;
static GHashTable *filter_patterns; /* by their text; NULL until erlmatch is used */

static EtfPattern *parse(const char *text, GError **error)
{
    EtfStyle style = erlterm_pattern_style();
    return etf_pattern_new(text, &style, error);
}

void term_match_apply_preferences(void)
{
    g_autoptr(GError) error = NULL;
    g_clear_pointer(&filter_patterns, g_hash_table_unref);
    g_clear_pointer(&preference_pattern, etf_pattern_free);
    if (!preference_text || !*preference_text)
        return;
    preference_pattern = parse(preference_text, &error);
    if (!preference_pattern)
        report_failure("erlterm.pattern: %s", error->message);
}

static void add_flag(proto_tree *tree, const TermBytes *source, const EtfMatch *match)
{
    EtfTerm bytes = match->bytes;
    proto_item *item =
        proto_tree_add_item(tree, match_field, source->tvb, term_offset(source, bytes.start),
                            (int)(bytes.end - bytes.start), ENC_NA);
    proto_item_set_generated(item);
    if (!is_shown(tree) || !match->is_encoding)
        return;
    TEXT_ON_STACK(label, LABEL_SIZE);
    EtfStyle style = erlterm_style((EtfAtom){ 0 });
    text_add(&label, "Matches the pattern: ");
    etf_print(&label, bytes, &style);
    proto_item_set_text(item, "%s", text_string(&label));
}

void term_match_add(proto_tree *tree, const TermBytes *source, EtfTerm term)
{
    static EtfMatch matches[MOST_FLAGS];
    if (!preference_pattern || !is_wanted(tree, match_field))
        return;
    /* However full the tree is, one flag is added, so that a filter finds the frame. */
    int64_t room = (int64_t)prefs.gui_max_tree_items - SPARE_ITEMS - PTREE_DATA(tree)->count;
    size_t count =
        etf_pattern_find(preference_pattern, term, matches, (size_t)CLAMP(room, 1, MOST_FLAGS));
    for (size_t i = 0; i < count; i++)
        add_flag(tree, source, &matches[i]);
}

void term_match_register(int protocol, module_t *preferences)
{
    static hf_register_info fields[] = {
        FIELD(match_field, "erlterm.match", "Matches the pattern", FT_NONE,
              "A term, at any depth, that matches the preference erlterm.pattern"),
    };
    proto_register_field_array(protocol, fields, G_N_ELEMENTS(fields));
    prefs_register_string_preference(
        preferences, "pattern", "Pattern",
        "An Erlang or Elixir pattern, such as {error, _} or %Order{status: :failed}. "
        "The filter erlterm.match finds the terms that match it.",
        &preference_text);
}

static char *check_filter_pattern(const char *text)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(EtfPattern) pattern = parse(text, &error);
    return pattern ? NULL : g_strdup(error->message);
}

static void free_pattern(void *pattern)
{
    etf_pattern_free(pattern);
}

/* A filter function is given its text anew for each frame, and is not told when a filter is freed.
 * NULL if the preferences have changed so that the text is no longer a pattern. */
static const EtfPattern *filter_pattern(const char *text)
{
    void *pattern;
    if (!filter_patterns)
        filter_patterns = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_pattern);
    if (g_hash_table_lookup_extended(filter_patterns, text, NULL, &pattern))
        return pattern;
    if (g_hash_table_size(filter_patterns) == MOST_FILTER_PATTERNS)
        g_hash_table_remove_all(filter_patterns);
    pattern = parse(text, NULL);
    g_hash_table_insert(filter_patterns, g_strdup(text), pattern);
    return pattern;
}

static bool holds_match(const uint8_t *bytes, size_t size, const char *text)
{
    const EtfPattern *pattern = filter_pattern(text);
    TraceRecord record;
    trace_record_decode(&record, bytes, size);
    bool found = pattern && etf_pattern_occurs(pattern, record.envelope.term);
    trace_record_clear(&record);
    return found;
}

void term_match_register_function(void)
{
    static const CompatFilterFunction function = { "erlmatch", "erltrace", check_filter_pattern,
                                                   holds_match };
    compat_register_filter_function(&function);
}
