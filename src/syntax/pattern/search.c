/* Tries a pattern on every part of a term, in one walk. A container is tried when its last byte has
 * been read: by then it is known to be sound, and so are the ends of all the containers in it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "etf/embedded.h"
#include "syntax/pattern/matcher.h"

#include <stdlib.h>

/* Limits the memory for one term. At this number all containers are forgotten, so those that are
 * still open are never tried. */
#define MOST_CONTAINERS (4u << 20)
#define USUAL_CONTAINERS 32

/* A container whose children are being read. */
typedef struct {
    const uint8_t *start;
    uint64_t owed_after; /* the reader's `terms_owed` once they have been read */
    uint32_t number;
    uint32_t weight_before;
    bool is_list;
} OpenContainer;

/* The term that is searched, or one inside a binary. */
typedef struct {
    EtfTerm term;
    EtfTerm compressed_in; /* the outermost binary that was inflated to reach it; else absent */
} Source;

typedef struct {
    const EtfPattern *pattern;
    Matcher *matcher;
    EtfMatch *matches;
    size_t found, most;

    Source source;
    EtfReader reader;
    uint32_t weight; /* of the tokens so far */
    GArray *open;    /* of OpenContainer, with the innermost last */

    GArray *waiting;       /* of Source; NULL until there is one */
    GSList *inflated;      /* owns the bytes of the sources that were compressed */
    size_t inflation_left; /* how many more such bytes there may be */
} Search;

static void try_value(Search *search, const Value *value, EtfMatch match)
{
    const EtfPattern *pattern = search->pattern;
    search->matcher->bound = 0;
    if (search->found == search->most || !matcher_matches(search->matcher, pattern->root, value) ||
        (pattern->guard && !matcher_passes_guard(search->matcher, pattern->guard)))
        return;
    if (search->source.compressed_in.start)
        match = (EtfMatch){ search->source.compressed_in, false };
    search->matches[search->found++] = match;
}

/* The innermost open container, if the term that has just been read was its last child. */
static const OpenContainer *completed(const Search *search)
{
    if (search->open->len == 0)
        return NULL;
    const OpenContainer *open = &g_array_index(search->open, OpenContainer, search->open->len - 1);
    return open->owed_after == search->reader.terms_owed ? open : NULL;
}

/* Most patterns are tuples or maps, and most terms are not. */
static bool could_fit(const PatternNode *root, uint8_t tag)
{
    if (root->kind == NODE_TUPLE)
        return tag == TAG_SMALL_TUPLE_EXT || tag == TAG_LARGE_TUPLE_EXT;
    return root->kind != NODE_MAP || tag == TAG_MAP_EXT;
}

/* Tries the term that has just been read, unless it is the rest of a list, as the closing [] is. */
static void try_term(Search *search, ValueCursor start)
{
    uint8_t tag = *start.at;
    if (!could_fit(search->pattern->root, tag))
        return;
    const OpenContainer *parent = completed(search);
    if (parent && parent->is_list &&
        (tag == TAG_NIL_EXT || tag == TAG_STRING_EXT || tag == TAG_LIST_EXT))
        return;
    EtfMatch match = { { start.at, search->reader.at }, true };
    Value value;
    value_take(&search->matcher->index, &start, &value);
    try_value(search, &value, match);
}

static void try_bytes_of_list(Search *search, const EtfToken *list)
{
    Value element = { .token.kind = ETF_INTEGER };
    for (const uint8_t *at = list->data.bytes; at < list->end; at++) {
        element.token.integer = *at;
        try_value(search, &element, (EtfMatch){ { at, at + 1 }, false });
    }
}

static void queue_embedded(Search *search, const EtfToken *binary)
{
    EtfReader inside = search->reader;
    EtfEnvelope envelope;
    EtfEmbedded embedded = etf_open_embedded(&inside, binary, &search->inflation_left, &envelope);
    if (embedded == EMBEDDED_NONE)
        return;
    Source source = { { inside.at, binary->end }, search->source.compressed_in };
    if (embedded == EMBEDDED_INFLATED) {
        search->inflated = g_slist_prepend(search->inflated, envelope.inflated);
        source.term = envelope.term;
        if (!source.compressed_in.start)
            source.compressed_in = (EtfTerm){ binary->start, binary->end };
    }
    if (!search->waiting)
        search->waiting = g_array_new(false, false, sizeof(Source));
    g_array_append_val(search->waiting, source);
}

static void forget_containers(Search *search)
{
    g_array_set_size(search->matcher->index.containers, 0);
    g_array_set_size(search->open, 0);
}

static void open_container(Search *search, const EtfToken *token)
{
    GArray *containers = search->matcher->index.containers;
    if (containers->len == MOST_CONTAINERS)
        forget_containers(search);
    OpenContainer open = { .start = token->start,
                           .owed_after = search->reader.terms_owed - token->children,
                           .number = containers->len,
                           .weight_before = search->weight - token_weight(token),
                           .is_list = token->kind == ETF_LIST };
    g_array_append_val(search->open, open);
    g_array_set_size(containers, containers->len + 1);
}

static void close_containers(Search *search)
{
    GArray *containers = search->matcher->index.containers;
    for (const OpenContainer *open; (open = completed(search));) {
        ValueCursor start = { open->start, open->number };
        g_array_index(containers, Container, open->number) =
            (Container){ search->reader.at, containers->len, search->weight - open->weight_before };
        g_array_set_size(search->open, search->open->len - 1);
        try_term(search, start);
    }
}

static void walk(Search *search, Source source)
{
    search->source = source;
    search->reader = etf_reader(source.term);
    search->matcher->index.end = source.term.end;
    forget_containers(search);
    for (EtfToken token; search->found < search->most && etf_next(&search->reader, &token);) {
        search->weight += token_weight(&token);
        if (token.children > 0) {
            open_container(search, &token);
            continue;
        }
        try_term(search, (ValueCursor){ .at = token.start });
        if (token.kind == ETF_BYTE_LIST && could_fit(search->pattern->root, TAG_SMALL_INTEGER_EXT))
            try_bytes_of_list(search, &token);
        else if (token.kind == ETF_BINARY)
            queue_embedded(search, &token);
        close_containers(search);
    }
}

static int by_start(const void *a, const void *b)
{
    const uint8_t *left = ((const EtfMatch *)a)->bytes.start;
    const uint8_t *right = ((const EtfMatch *)b)->bytes.start;
    return (left > right) - (left < right);
}

size_t etf_pattern_find(const EtfPattern *pattern, EtfTerm term, EtfMatch *matches, size_t most)
{
    g_autoptr(GArray) containers =
        g_array_sized_new(false, false, sizeof(Container), USUAL_CONTAINERS);
    g_autoptr(GArray) open =
        g_array_sized_new(false, false, sizeof(OpenContainer), USUAL_CONTAINERS);
    Matcher matcher; /* its bindings are large, and are written before they are read */
    matcher.index.containers = containers;
    Search search = { .pattern = pattern,
                      .matcher = &matcher,
                      .matches = matches,
                      .most = most,
                      .open = open,
                      .inflation_left = ETF_EMBEDDED_BUDGET };
    walk(&search, (Source){ .term = term });
    for (guint i = 0; search.waiting && i < search.waiting->len; i++)
        walk(&search, g_array_index(search.waiting, Source, i));
    g_clear_pointer(&search.waiting, g_array_unref);
    g_slist_free_full(search.inflated, g_free);
    if (search.found > 1)
        qsort(matches, search.found, sizeof *matches, by_start);
    return search.found;
}
