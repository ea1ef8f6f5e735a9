/* The tree is built in one pass over the term's tokens, without recursion. A stack of levels holds
 * the open containers, and a level closes when the reader's count of terms owed shows that its last
 * child has been read (see etf/reader.h). term_rows.c adds each token's fields.
 *
 * Wireshark gives up on a frame whose tree is too deep or has too many items, so the walk keeps to
 * lower limits of its own. Past one of them, the rest of the container gets no rows, but
 * term_search.c still adds its identifiers and tags for filters.
 *
 * A binary that holds a term gets that term as its child. If it is compressed, it inflates to a
 * buffer of its own, which is queued and walked after the term around it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/term_tree.h"

#include "epan/term_rows.h"
#include "epan/term_search.h"
#include "etf/embedded.h"
#include "etf/term.h"
#include "event/callers.h"
#include "event/coverage/term_cut.h"
#include "syntax/arguments.h"
#include "syntax/escape.h"

#include <epan/prefs.h>

/* Deeper or longer trees are of no use to a reader, and cost Wireshark 400 bytes an item. */
#define MOST_LEVELS 100
#define MOST_ITEMS 300000
/* No term takes more items than this for each byte, so a term's size can prove that its tree would
 * not be cut. */
#define MOST_ITEMS_PER_BYTE 4

/* How much of Wireshark's limit on depth is left for the frame, the event and a row's details. */
#define OTHER_LEVELS 12

/* This many of an event's own elements get a row even after the items are used up, so that a huge
 * message does not hide the recipient and the time that follow it. */
#define ALWAYS_SHOWN 8

/* Wireshark remembers which rows are open by their subtree type. Each of this many levels has its
 * own, so that opening one does not open all. One more type serves the details of leaves. */
#define OWN_SUBTREES 16

static int subtrees[OWN_SUBTREES + 1];
static expert_field limit_expert = EI_INIT, cut_expert = EI_INIT;

/* A container whose children are being added. A map entry is a level of its own. */
typedef struct {
    proto_item *item;     /* the container's row; NULL if the tree is not shown */
    proto_tree *tree;     /* where its children go */
    const uint8_t *start; /* of its encoding */
    const uint8_t *first; /* of its first child; NULL where `kind` only stands for a tuple */
    uint64_t owed_after;  /* the level ends when the reader owes this many terms */
    uint64_t position;    /* the index of the next child */
    uint64_t count;       /* as in its token; in a list, the child with this index is the tail */
    EtfKind kind;         /* ETF_TUPLE also for a map entry, a binary's term and the root */
    EtfTerm field_names;  /* of a record: the encoded names of the fields still to come */
    bool tagged;          /* its first child is a record's tag, which has no field name */
} Level;

/* A term to walk, with the buffer that holds it. Most are compressed terms that were found in
 * binaries and wait for their turn, but the outermost term is passed in this form too. */
typedef struct {
    TermBytes source;
    EtfTerm term;
    proto_tree *tree; /* where its row goes */
    size_t levels_left;
} Inflated;

typedef struct {
    TermRows rows;
    TermSearch search;
    packet_info *pinfo;
    const TraceEvent *event; /* NULL unless the term that is being walked is an event */
    const EtfStyle *style;
    EtfReader reader;
    /* Items are counted as if every field were wanted, so that the tree is cut at the same place
     * whatever the filter is. */
    int64_t items_left;
    bool cut;               /* the expert item about the cut has been added */
    size_t inflation_left;  /* bytes that compressed terms in binaries may still inflate to */
    wmem_queue_t *inflated; /* the terms that wait for their turn; NULL until there is one */
    size_t depth;           /* the index of the innermost open level */
    size_t most_levels;     /* the depth at which the current term is cut */
    Level levels[MOST_LEVELS + 1];
} Walk;

void term_tree_register(int protocol)
{
    static ei_register_info experts[] = {
        EXPERT(limit_expert, "erlterm.limit", PI_UNDECODED, PI_NOTE,
               "The term is too deep or too long to show whole"),
        EXPERT(cut_expert, "erlterm.cut", PI_UNDECODED, PI_NOTE,
               "The recorder has left out a part of the term here"),
    };
    expert_register_field_array(expert_register_protocol(protocol), experts, G_N_ELEMENTS(experts));
    register_subtrees(subtrees, G_N_ELEMENTS(subtrees));
}

void term_tree_expand(void)
{
    tree_expanded_set(subtrees[0], true);
}

static void note_limit(Walk *walk, proto_tree *tree, const char *text)
{
    const TermBytes *source = &walk->rows.source;
    proto_tree_add_expert_format(tree, walk->pinfo, &limit_expert, source->tvb,
                                 term_offset(source, walk->reader.at), 0, "%s", text);
}

static void note_cut(Walk *walk, proto_tree *tree)
{
    if (!walk->cut)
        note_limit(walk, tree,
                   "The tree is cut here. Filters still find the pids, references, ports and tags "
                   "in the rest");
    walk->cut = true;
}

/* Opens the term in a binary, if the token is a binary that holds one. Returns true if that term is
 * now the reader's next. A compressed one is queued instead, to be added to `tree` later. */
static bool open_embedded(Walk *walk, proto_tree *tree, const EtfToken *token, size_t levels_left)
{
    EtfEnvelope envelope;
    EtfEmbedded embedded =
        token->kind == ETF_BINARY
            ? etf_open_embedded(&walk->reader, token, &walk->inflation_left, &envelope)
            : EMBEDDED_NONE;
    if (embedded == EMBEDDED_INFLATED) {
        Inflated later = { adopt_inflated(walk->rows.source.tvb, walk->pinfo, &envelope),
                           envelope.term, tree, levels_left };
        if (!walk->inflated)
            walk->inflated = wmem_queue_new(walk->pinfo->pool);
        wmem_queue_push(walk->inflated, wmem_memdup(walk->pinfo->pool, &later, sizeof later));
    }
    return embedded == EMBEDDED_ENTERED;
}

/* Reads the rest of a container without adding rows, and adds only its search keys. */
static void cut_level(Walk *walk, const Level *level)
{
    bool was_full = walk->search.full;
    note_cut(walk, level->tree);
    for (EtfToken token;
         walk->reader.terms_owed > level->owed_after && etf_next(&walk->reader, &token);) {
        term_search_add(&walk->search, level->tree, &token);
        open_embedded(walk, level->tree, &token, 0);
    }
    if (walk->search.full && !was_full)
        note_limit(
            walk, level->tree,
            "Too many different identifiers or tags: filters miss some of those in this term");
}

static Level *open_level(Walk *walk, proto_item *item, const uint8_t *start, uint64_t children)
{
    Level *level = &walk->levels[++walk->depth];
    *level = (Level){
        .item = item,
        .tree = item ? proto_item_get_subtree(item) : level[-1].tree,
        .start = start,
        .owed_after = walk->reader.terms_owed - children,
        .kind = ETF_TUPLE,
    };
    return level;
}

static void close_level(Walk *walk)
{
    const Level *level = &walk->levels[walk->depth--];
    const uint8_t *end = walk->reader.status == ETF_OK ? walk->reader.at : walk->reader.end;
    if (level->item)
        proto_item_set_len(level->item, (int)(end - level->start));
}

static int container_subtree(const Walk *walk)
{
    return subtrees[MIN(walk->depth, OWN_SUBTREES - 1)];
}

/* The record field name for the next child of `parent`. Absent if it has none. */
static EtfTerm field_name(const Level *parent)
{
    return parent->tagged && parent->position == 0 ? (EtfTerm){ 0 } : parent->field_names;
}

static TraceElement element_of(const Walk *walk, const EtfToken *token)
{
    TraceElement element = walk->event && walk->depth <= 2 ? ELEMENT_COUNT - 1 : ELEMENT_NONE;
    while (element > ELEMENT_NONE && walk->event->elements[element].start != token->start)
        element--;
    return element;
}

/* Wireshark shows the time, and the erltrace protocol has rows for the event's tag, a receive's
 * sender, a caller, the name of a telemetry event, and a function that comes without arguments. */
static bool is_shown_elsewhere(const Walk *walk, const Level *parent, const EtfToken *token)
{
    if (!walk->event || walk->depth != 1)
        return false;
    TraceElement element = element_of(walk, token);
    TraceMfa mfa;
    TracePlace caller;
    if (element == ELEMENT_MATCH_RESULT)
        return trace_place_parse(&caller, trace_callers(walk->event).only) &&
               !caller.function.arguments.start;
    if (element == ELEMENT_MFA)
        return trace_mfa_parse(&mfa, walk->event->elements[element]) && !mfa.arguments.start;
    return parent->position == 0 || element == ELEMENT_TAG || element == ELEMENT_TIME ||
           element == ELEMENT_SENDER ||
           (element == ELEMENT_NAME && walk->event->kind == EVENT_TELEMETRY);
}

/* Starts a label with what the token is to its parent: a list's tail, a record's field, or an
 * element of the event that has a meaning. */
static void add_prefix(Text *label, const Walk *walk, const Level *parent, const EtfToken *token)
{
    EtfToken name;
    if (parent->kind == ETF_LIST && parent->position == parent->count) {
        text_add(label, "| ");
    } else if (etf_match(field_name(parent), ETF_ATOM, &name)) {
        etf_print_field(label, name.atom, walk->style);
    } else if (element_of(walk, token)) {
        text_add(label, trace_element_name(element_of(walk, token)));
        text_add(label, ": ");
    }
}

static bool is_list(const EtfToken *token)
{
    return token->kind == ETF_LIST || token->kind == ETF_BYTE_LIST;
}

/* Returns whether the label shows the token as a list. What filters take for a string may be one.
 */
static bool label_row(const Walk *walk, const Level *parent, proto_item *item,
                      const EtfToken *token)
{
    TEXT_ON_STACK(label, LABEL_SIZE);
    add_prefix(&label, walk, parent, token);
    size_t start = label.length;
    EtfTerm term = { token->start, walk->reader.end };
    if (is_list(token) && parent->first && etf_is_arguments(parent->first, token, term.end))
        etf_print_arguments(&label, term, walk->style);
    else
        etf_print(&label, term, walk->style);
    proto_item_set_text(item, "%s", text_string(&label));
    return label.data[start] == '[';
}

static void open_entry(Walk *walk, Level *map)
{
    const uint8_t *start = walk->reader.at;
    proto_item *item = term_add_entry(&walk->rows, map->tree, start);
    if (walk->rows.shown) {
        TEXT_ON_STACK(label, LABEL_SIZE);
        etf_print_entry(&label, (EtfTerm){ start, walk->reader.end }, walk->style);
        proto_item_set_text(item, "%s", text_string(&label));
        item = proto_item_add_subtree(item, container_subtree(walk));
    }
    walk->items_left--;
    open_level(walk, walk->rows.shown ? item : NULL, start, 2);
}

/* Adds an erlterm.integer for each element of a string or byte list, so that filters find them as
 * in any other list. */
static void add_characters(Walk *walk, proto_tree *tree, const EtfToken *list, bool hidden)
{
    const TermBytes *source = &walk->rows.source;
    uint32_t character, shown = (uint32_t)CLAMP(walk->items_left, 0, list->count);
    EtfChars chars = etf_token_chars(list, walk->reader.end);
    walk->items_left -= shown;
    for (uint32_t i = 0; i < shown && term_wants(&walk->rows, TERM_INTEGER); i++) {
        const uint8_t *at = chars.at;
        etf_next_char(&chars, &character);
        proto_item *item =
            proto_tree_add_int64(tree, term_fields[TERM_INTEGER], source->tvb,
                                 term_offset(source, at), (int)(chars.at - at), character);
        if (hidden)
            proto_item_set_hidden(item);
        else
            proto_item_set_text(item, "%u", character);
    }
    if (shown < list->count)
        note_cut(walk, tree);
}

static void add_token(Walk *walk, Level *parent, const EtfToken *token)
{
    bool is_text =
        is_list(token) && etf_text_kind(token, walk->reader.end, SIZE_MAX) != ETF_NOT_TEXT;
    bool opens = !is_text && (token->children > 0 || is_list(token));
    bool shows_elements = !is_text;
    proto_item *item = NULL;
    /* An event's tuple gets no row, so that its payload is in sight at once. */
    if (walk->event && walk->depth == 0)
        term_add_without_row(&walk->rows, parent->tree, token);
    else
        item = term_add_row(&walk->rows, parent->tree, token,
                            opens ? container_subtree(walk) : subtrees[OWN_SUBTREES], is_text);
    walk->items_left -= term_row_cost(token);
    if (item && is_shown_elsewhere(walk, parent, token))
        proto_item_set_hidden(item);
    else if (item)
        shows_elements |= label_row(walk, parent, item, token);
    proto_tree *below = item ? proto_item_get_subtree(item) : parent->tree;
    if (token->kind == ETF_ATOM && trace_is_cut_atom(token->atom))
        proto_tree_add_expert(parent->tree, walk->pinfo, &cut_expert, walk->rows.source.tvb,
                              term_offset(&walk->rows.source, token->start),
                              (int)(token->end - token->start));
    if (field_name(parent).start) {
        EtfReader names = etf_reader(parent->field_names);
        EtfTerm name = etf_skip_term(&names);
        term_add_pair(&walk->rows, below, name, token->start);
        walk->items_left--;
        parent->field_names.start = name.end;
    }
    parent->position++;
    if (open_embedded(walk, below, token, walk->most_levels - walk->depth - 1))
        open_level(walk, item, token->start, 1);
    if (token->children == 0 && !is_list(token))
        return;

    Level *level = open_level(walk, item, token->start, token->children);
    level->first = token->end;
    level->kind = token->kind;
    level->count = token->count;
    level->tagged = token->kind == ETF_TUPLE;
    level->field_names = token->kind == ETF_RECORD
                             ? (EtfTerm){ token->record.fields, token->end }
                             : etf_records_fields(walk->style->records, token, walk->reader.end);
    if (is_text || token->kind == ETF_BYTE_LIST) {
        add_characters(walk, level->tree, token, !shows_elements);
        etf_skip_until(&walk->reader, level->owed_after);
    }
}

static bool is_over_limit(const Walk *walk, const Level *level)
{
    bool always_shown = walk->event && walk->depth <= 1 && level->position < ALWAYS_SHOWN;
    return walk->depth >= walk->most_levels || (walk->items_left <= 0 && !always_shown);
}

/* Adds the next child of the innermost level, or cuts that level. The [] that ends a proper list
 * gets no row. */
static void step(Walk *walk)
{
    EtfReader *reader = &walk->reader;
    Level *level = &walk->levels[walk->depth];
    EtfToken token;
    if (level->kind == ETF_LIST && level->position == level->count && reader->at < reader->end &&
        *reader->at == TAG_NIL_EXT)
        etf_skip_term(reader);
    else if (is_over_limit(walk, level))
        cut_level(walk, level);
    else if (level->kind == ETF_MAP)
        open_entry(walk, level);
    else if (etf_next(reader, &token) || etf_cut_token(reader, &token))
        add_token(walk, level, &token);
}

static void walk_term(Walk *walk, const Inflated *start)
{
    walk->rows.source = start->source;
    walk->rows.end = start->term.end;
    walk->reader = etf_reader(start->term);
    walk->depth = 0;
    walk->most_levels = start->levels_left;
    walk->levels[0] = (Level){ .tree = start->tree, .kind = ETF_TUPLE };
    while (walk->reader.terms_owed > 0 && walk->reader.status == ETF_OK) {
        step(walk);
        while (walk->depth > 0 && walk->reader.terms_owed == walk->levels[walk->depth].owed_after)
            close_level(walk);
    }
    while (walk->depth > 0)
        close_level(walk);
}

static bool could_want(proto_tree *tree, const expert_field *expert)
{
    static int any_expert;
    if (!any_expert)
        any_expert = proto_get_id_by_filter_name("_ws.expert");
    return is_wanted(tree, expert->hf) || is_wanted(tree, any_expert);
}

void term_tree_add(proto_tree *tree, packet_info *pinfo, const TermBytes *source,
                   const TraceEvent *event, EtfTerm term, const EtfStyle *style)
{
    /* The members are set one by one, since zeroing all the levels for every frame is slow. */
    Walk walk;
    term_rows_init(&walk.rows, tree);
    /* Nothing may ask for a field of the term, as when only a colour rule runs. */
    bool wants_cuts = could_want(tree, &cut_expert) && trace_may_have_cut(term);
    if (!walk.rows.wanted && !wants_cuts && !could_want(tree, &limit_expert))
        return;
    walk.search = (TermSearch){ .rows = &walk.rows, .pool = pinfo->pool };
    walk.pinfo = pinfo;
    walk.event = event;
    walk.style = style;
    walk.items_left = MIN(MOST_ITEMS, (int64_t)prefs.gui_max_tree_items / 3);
    if (PTREE_DATA(tree)->count > walk.items_left) /* earlier terms of this frame took them */
        walk.items_left = 0;
    walk.cut = false;
    walk.inflation_left = ETF_EMBEDDED_BUDGET;
    walk.inflated = NULL;

    size_t levels = (size_t)CLAMP((int64_t)prefs.gui_max_tree_depth - OTHER_LEVELS, 1, MOST_LEVELS);
    walk.rows.source = *source;
    walk.rows.end = term.end;
    if (!wants_cuts && MOST_ITEMS_PER_BYTE * (int64_t)etf_size(term) < walk.items_left &&
        term_search_instead_of_tree(&walk.rows, tree, term, levels))
        return;
    walk_term(&walk, &(Inflated){ *source, term, tree, levels });
    walk.event = NULL;
    while (walk.inflated && wmem_queue_count(walk.inflated) > 0)
        walk_term(&walk, wmem_queue_pop(walk.inflated));
}
