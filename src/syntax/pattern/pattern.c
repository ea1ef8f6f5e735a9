/* Decides which language a pattern is in, and words the message if it is in neither.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/pattern/parser.h"

#define LONGEST_PATTERN 16384

/* NULL if the scanner has failed. */
static EtfPattern *parse(Scanner *scanner, const EtfRecords *records)
{
    g_autoptr(EtfPattern) pattern = pattern_new_empty();
    g_autoptr(GPtrArray) variables = g_ptr_array_new_with_free_func(g_free);
    Parser parser = { .scanner = scanner,
                      .pattern = pattern,
                      .records = records,
                      .term = scanner->is_elixir ? parse_elixir_term : parse_erlang_term,
                      .variables = variables };
    pattern->root = parse_pattern(&parser);
    if (scan_take(scanner, "when"))
        pattern->guard = parse_guard(&parser);
    if (*scan_next(scanner))
        scan_fail_expecting(scanner,
                            pattern->guard ? "'and', 'or' or the end" : "'when' or the end");
    return scanner->fault ? NULL : g_steal_pointer(&pattern);
}

static void fail(GError **error, const char *text, const char *where, const char *language,
                 const char *cause)
{
    g_set_error(error, g_quark_from_static_string("erltrace-pattern"), 0, "at character %ld%s: %s",
                g_utf8_pointer_to_offset(text, where) + 1, language, cause);
}

EtfPattern *etf_pattern_new(const char *text, const EtfStyle *style, GError **error)
{
    const char *end;
    if (!g_utf8_validate(text, -1, &end)) {
        fail(error, text, end, "", "this is not UTF-8");
        return NULL;
    }
    if (g_utf8_strlen(text, -1) > LONGEST_PATTERN) {
        fail(error, text, g_utf8_offset_to_pointer(text, LONGEST_PATTERN), "",
             "the pattern is too long");
        return NULL;
    }
    Scanner first = { .at = text, .is_elixir = style->syntax == &etf_elixir };
    Scanner second = { .at = text, .is_elixir = !first.is_elixir };
    EtfPattern *pattern = parse(&first, style->records);
    if (!pattern)
        pattern = parse(&second, style->records);
    if (!pattern) {
        /* The language that could read more of the text is most likely the one that was meant. */
        const Scanner *best = second.reached > first.reached ? &second : &first;
        fail(error, text, best->fault_at, best->is_elixir ? ", read as Elixir" : ", read as Erlang",
             best->fault);
    }
    g_free(first.fault);
    g_free(second.fault);
    return pattern;
}

static bool is_ascii(EtfAtom atom)
{
    while (atom.size > 0 && atom.bytes[atom.size - 1] < 0x80)
        atom.size--;
    return atom.size == 0;
}

void etf_pattern_add_clues(const EtfPattern *pattern, GArray *clues)
{
    g_autoptr(GPtrArray) needed = g_ptr_array_new();
    g_ptr_array_add(needed, (PatternNode *)pattern->root);
    for (guint i = 0; i < needed->len; i++) {
        const PatternNode *node = needed->pdata[i];
        if (node->kind == NODE_TUPLE || node->kind == NODE_LIST || node->kind == NODE_MAP ||
            node->kind == NODE_ALL)
            g_ptr_array_extend(needed, node->parts, NULL, NULL);
        else if (node_is_literal(node, ETF_ATOM) && is_ascii(node->literal.atom))
            g_array_append_val(clues, node->literal.atom);
    }
}
