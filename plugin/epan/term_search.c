/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/term_search.h"

#include "etf/term.h"

#include <epan/prefs.h>

/* This many items of Wireshark's limit are left for the rest of the frame. */
#define SPARE_ITEMS 1000

/* Tags may number at most a quarter of that limit, so that they cannot crowd out identifiers. */
#define TAG_SHARE 4

#define MOST_KEYS_WITHOUT_TREE 64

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

#define PID_KEYS (1u << TERM_PID | 1u << TERM_PID_LOCAL)
#define PORT_KEYS (1u << TERM_PORT | 1u << TERM_PORT_LOCAL)
#define REF_KEYS (1u << TERM_REF | 1u << TERM_REF_LOCAL | 1u << TERM_REFERENCE)
#define TAG_KEYS (1u << TERM_TAG)

/* A bit for each EtfKind whose keys are wanted. */
static unsigned sought_kinds(const TermRows *rows)
{
    return (rows->wanted & PID_KEYS ? 1u << ETF_PID : 0) |
           (rows->wanted & PORT_KEYS ? 1u << ETF_PORT : 0) |
           (rows->wanted & REF_KEYS ? 1u << ETF_REF : 0) |
           (rows->wanted & TAG_KEYS ? 1u << ETF_TUPLE | 1u << ETF_RECORD : 0);
}

void term_search_add(TermSearch *search, proto_tree *tree, const EtfToken *token)
{
    EtfToken key = *token;
    if ((sought_kinds(search->rows) >> token->kind & 1) &&
        (token->kind != ETF_TUPLE || term_tag_of(search->rows, token, &key)))
        add_once(search, tree, token, (EtfTerm){ key.start, key.end });
}

bool term_search_instead_of_tree(const TermRows *rows, proto_tree *tree, EtfTerm term,
                                 size_t most_levels)
{
    EtfToken found[MOST_KEYS_WITHOUT_TREE];
    size_t count = 0;
    EtfReader reader = etf_reader(term);
    const unsigned sought = sought_kinds(rows);
    /* An upper bound on the tree's depth, as if all containers were nested. A map takes a second
     * level for its entries, and a string at the bottom takes one more. */
    size_t levels = 1;
    if (rows->wanted & ~(uint64_t)(PID_KEYS | PORT_KEYS | REF_KEYS | TAG_KEYS))
        return false;
    for (EtfToken token; etf_next(&reader, &token);) {
        levels += (size_t)(token.children > 0) + (token.kind == ETF_MAP);
        if (token.kind == ETF_BINARY && token.count > 0 && token.data.bytes[0] == ETF_VERSION)
            return false;
        if (sought >> token.kind & 1) {
            if (count == G_N_ELEMENTS(found))
                return false;
            found[count++] = token;
        }
    }
    if (levels >= most_levels)
        return false;
    for (size_t i = 0; i < count; i++)
        term_add_search_keys(rows, tree, &found[i]);
    return true;
}
