/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/term_search.h"

#include "etf/term.h"

#include <epan/prefs.h>

/* Left for the rest of the frame. */
#define SPARE_ITEMS 1000

/* Tags may take only this part of the items, so that they cannot crowd out an identifier. */
#define TAG_SHARE 4

static guint hash_bytes(gconstpointer key)
{
    const EtfTerm *bytes = key;
    return wmem_strong_hash(bytes->start, etf_size(*bytes));
}

static gboolean equal_bytes(gconstpointer left, gconstpointer right)
{
    const EtfTerm *a = left, *b = right;
    return etf_size(*a) == etf_size(*b) && memcmp(a->start, b->start, etf_size(*a)) == 0;
}

static void add_once(TermSearch *search, proto_tree *tree, const EtfToken *token, EtfTerm key)
{
    bool is_tag = !etf_is_identifier(token);
    if (!search->seen)
        search->seen = wmem_map_new(search->pool, hash_bytes, equal_bytes);
    if (wmem_map_contains(search->seen, &key))
        return;
    if (PTREE_DATA(tree)->count + SPARE_ITEMS > prefs.gui_max_tree_items ||
        (is_tag && ++search->tags > prefs.gui_max_tree_items / TAG_SHARE)) {
        search->full = true;
        return;
    }
    wmem_map_insert(search->seen, wmem_memdup(search->pool, &key, sizeof key), NULL);
    term_add_search_keys(search->rows, tree, token);
}

static bool is_sought(const TermRows *rows, EtfKind kind)
{
    static const uint64_t fields[ETF_KIND_COUNT] = {
        [ETF_PID] = 1u << TERM_PID | 1u << TERM_PID_LOCAL,
        [ETF_PORT] = 1u << TERM_PORT | 1u << TERM_PORT_LOCAL,
        [ETF_REF] = 1u << TERM_REF | 1u << TERM_REF_LOCAL | 1u << TERM_REFERENCE,
        [ETF_TUPLE] = 1u << TERM_TAG,
        [ETF_RECORD] = 1u << TERM_TAG,
    };
    return rows->wanted & fields[kind];
}

void term_search_add(TermSearch *search, proto_tree *tree, const EtfToken *token)
{
    EtfToken key = *token;
    if (is_sought(search->rows, token->kind) &&
        (token->kind != ETF_TUPLE || term_tag_of(search->rows, token, &key)))
        add_once(search, tree, token, (EtfTerm){ key.start, key.end });
}
