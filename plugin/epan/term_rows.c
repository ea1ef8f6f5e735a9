/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/term_rows.h"

#include "etf/term.h"
#include "syntax/escape.h"
#include "syntax/identifier.h"
#include "syntax/print.h"

/* An entry's text holds all the entries inside it, so deep maps would make a whole one costly. */
#define ENTRY_TEXT_SIZE 500

int term_fields[TERM_FIELD_COUNT];
static const header_field_info *registered[TERM_FIELD_COUNT];

#define TAG_NAME(name, value) { value, #name },
static const value_string tag_names[] = { ETF_TAGS(TAG_NAME){ 0, NULL } };

void term_fields_register(int protocol)
{
    /* clang-format off */
    static hf_register_info fields[] = {
        STRING_FIELD(term_fields[TERM_PID], "erlterm.pid", "Pid", "A pid anywhere in the term, such as <app@host.499.0>"),
        STRING_FIELD(term_fields[TERM_PID_LOCAL], "erlterm.pid.local", "On its own node", "A pid anywhere in the term, as its node prints it: <0.499.0>"),
        STRING_FIELD(term_fields[TERM_PORT], "erlterm.port", "Port", "A port anywhere in the term, such as #Port<app@host.17>"),
        STRING_FIELD(term_fields[TERM_PORT_LOCAL], "erlterm.port.local", "On its own node", "A port anywhere in the term, as its node prints it: #Port<0.17>"),
        STRING_FIELD(term_fields[TERM_REF], "erlterm.ref", "Reference", "A reference or alias anywhere in the term, such as #Ref<app@host.1.2.3>"),
        STRING_FIELD(term_fields[TERM_REF_LOCAL], "erlterm.ref.local", "On its own node", "A reference anywhere in the term, as its node prints it: #Ref<0.1.2.3>"),
        STRING_FIELD(term_fields[TERM_REFERENCE], "erlterm.reference", "Reference in file order", "erlterm.ref with its words in file order, for filters written for the Lua plugin"),
        STRING_FIELD(term_fields[TERM_NODE], "erlterm.node", "Node", "The node of a pid, port or reference"),
        NUMBER_FIELD(term_fields[TERM_CREATION], "erlterm.creation", "Creation", FT_UINT32, "The number in a pid, port or reference that tells apart the lives of one node name"),
        STRING_FIELD(term_fields[TERM_ATOM], "erlterm.atom", "Atom", "An atom, without quotes"),
        NUMBER_FIELD(term_fields[TERM_TUPLE], "erlterm.tuple", "Tuple size", FT_UINT32, "A tuple, by its number of elements"),
        STRING_FIELD(term_fields[TERM_TAG], "erlterm.tag", "Tag", "A tuple's first element, if that is an atom; a native record's name"),
        NUMBER_FIELD(term_fields[TERM_LIST], "erlterm.list", "List length", FT_UINT32, "A list, by its number of elements"),
        NUMBER_FIELD(term_fields[TERM_MAP], "erlterm.map", "Map size", FT_UINT32, "A map, by its number of entries"),
        STRING_FIELD(term_fields[TERM_STRUCT], "erlterm.struct", "Struct", "An Elixir struct, by the name that its source has: Shop.Order"),
        FIELD(term_fields[TERM_ENTRY], "erlterm.entry", "Map entry", FT_NONE, "A map's key and its value"),
        STRING_FIELD(term_fields[TERM_ENTRY_TEXT], "erlterm.entry.text", "Map entry", "A map's key and its value as term text, cut at 500 bytes: items => [1,2]"),
        STRING_FIELD(term_fields[TERM_PAIR], "erlterm.pair", "Pair", "key=value for a map entry, 2-tuple or named record field of two scalars, with text unquoted"),
        STRING_FIELD(term_fields[TERM_RECORD], "erlterm.record", "Native record", "A native record of OTP 29, as module:name"),
        NUMBER_FIELD(term_fields[TERM_INTEGER], "erlterm.integer", "Integer", FT_INT64, "An integer of up to 64 bits, also as an element of a string"),
        STRING_FIELD(term_fields[TERM_BIGNUM], "erlterm.bignum", "Big integer", "An integer of more than 64 bits: decimal up to 1 KiB, then 16#"),
        FIELD(term_fields[TERM_FLOAT], "erlterm.float", "Float", FT_DOUBLE, "A floating-point number"),
        STRING_FIELD(term_fields[TERM_STRING], "erlterm.string", "String", "A list that is printable text"),
        FIELD(term_fields[TERM_BINARY], "erlterm.binary", "Bytes", FT_BYTES, "A binary or bitstring"),
        STRING_FIELD(term_fields[TERM_TEXT], "erlterm.text", "Text", "A printable list or binary, as UTF-8"),
        NUMBER_FIELD(term_fields[TERM_SIZE], "erlterm.size", "Size", FT_UINT32, "The bytes in a binary or bitstring"),
        NUMBER_FIELD(term_fields[TERM_BITS], "erlterm.bits", "Bits in the last byte", FT_UINT8, "How many bits of its last byte a bitstring uses"),
        STRING_FIELD(term_fields[TERM_FUN], "erlterm.fun", "Fun", "A fun, as fun m:f/1 or #Fun<m.3.12345>"),
        STRING_FIELD(term_fields[TERM_FUN_CREATOR], "erlterm.fun.creator", "Creator", "The pid stored in a fun, which is often just init's"),
        NUMBER_FIELD(term_fields[TERM_FUN_ARITY], "erlterm.fun.arity", "Arity", FT_UINT32, "The number of arguments that a fun takes"),
        FIELD_WITH(term_fields[TERM_TYPE], "erlterm.type", "Encoding", FT_UINT8, BASE_DEC, VALS(tag_names), "The external term format's tag byte"),
        NUMBER_FIELD(term_fields[TERM_INFLATED_SIZE], "erlterm.inflated_size", "Inflated size", FT_UINT32, "The stated size of a compressed term"),
    };
    /* clang-format on */
    proto_register_field_array(protocol, fields, G_N_ELEMENTS(fields));
    for (unsigned field = 0; field < TERM_FIELD_COUNT; field++)
        registered[field] = proto_registrar_get_nth((unsigned)term_fields[field]);
}

void term_rows_init(TermRows *rows, proto_tree *tree)
{
    rows->shown = is_shown(tree);
    /* This gives the same answers as is_wanted, without thirty calls into Wireshark a frame. */
    uint64_t referenced = 0;
    for (unsigned field = 0; field < TERM_FIELD_COUNT; field++)
        referenced |= (uint64_t)(registered[field]->ref_type != HF_REF_TYPE_NONE) << field;
    rows->wanted = rows->shown ? UINT64_MAX : referenced;
}

/* A token whose fields are being added. In a tree that is shown, the first field becomes the
 * token's row, and the others go below it. */
typedef struct {
    const TermRows *rows;
    const EtfToken *token;
    proto_tree *tree; /* where the next field goes */
    proto_item *item; /* the row, once there is one */
    int subtree;      /* the subtree type for the row */
    bool is_text;     /* the token is a printable list */
    bool hidden;      /* the fields are only for filters */
} Row;

/* Below a row, these would only repeat its label or tell of its encoding. */
#define QUIET_DETAILS                                                                              \
    (1u << TERM_TUPLE | 1u << TERM_LIST | 1u << TERM_MAP | 1u << TERM_TEXT | 1u << TERM_CREATION)

/* Hides an item that was just added, or makes it the row if it is the first. */
static void place_item(Row *row, TermField field, proto_item *item)
{
    if (row->hidden || (row->item && (uint64_t)QUIET_DETAILS >> field & 1)) {
        proto_item_set_hidden(item);
    } else if (row->rows->shown && !row->item) {
        row->item = item;
        row->tree = proto_item_add_subtree(item, row->subtree);
    }
}

/* The tvb, offset and length of the row's token, as three arguments. */
#define SPAN(row)                                                                                  \
    (row)->rows->source.tvb, term_offset(&(row)->rows->source, (row)->token->start),               \
        (int)((row)->token->end - (row)->token->start)

static void add_uint(Row *row, TermField field, uint32_t value)
{
    if (term_wants(row->rows, field))
        place_item(row, field,
                   proto_tree_add_uint(row->tree, term_fields[field], SPAN(row), value));
}

/* Writes the value of a string field. It is called only if the field is wanted. */
typedef void Speller(Text *text, const TermRows *rows, const EtfToken *token);

static void add_wanted_string(Row *row, TermField field, Speller *spell, const EtfToken *token)
{
    TEXT_ON_STACK(value, FIELD_TEXT_SIZE);
    spell(&value, row->rows, token);
    proto_item *item =
        proto_tree_add_string(row->tree, term_fields[field], SPAN(row), text_string(&value));
    if (row->item && !row->hidden)
        label_string(item, value.data);
    place_item(row, field, item);
}

static inline void add_string(Row *row, TermField field, Speller *spell, const EtfToken *token)
{
    if (term_wants(row->rows, field))
        add_wanted_string(row, field, spell, token);
}

static void spell_term(Text *text, const TermRows *rows, const EtfToken *token)
{
    etf_print(text, (EtfTerm){ token->start, rows->end }, &etf_plain_style);
}

static void spell_identifier(Text *text, const TermRows *rows _U_, const EtfToken *token)
{
    etf_add_identifier(text, token, ETF_WITH_NODE);
}

static void spell_local(Text *text, const TermRows *rows _U_, const EtfToken *token)
{
    etf_add_identifier(text, token, ETF_LOCAL);
}

static void spell_file_order(Text *text, const TermRows *rows _U_, const EtfToken *token)
{
    etf_add_identifier(text, token, ETF_FILE_ORDER);
}

static void spell_name(Text *text, const TermRows *rows _U_, const EtfToken *token)
{
    etf_add_name(text, token->kind == ETF_ATOM     ? token->atom
                       : token->kind == ETF_RECORD ? token->record.name
                                                   : token->id.node);
}

static void spell_record(Text *text, const TermRows *rows _U_, const EtfToken *token)
{
    etf_add_name(text, token->record.module);
    text_add_char(text, ':');
    etf_add_name(text, token->record.name);
}

static void spell_text(Text *text, const TermRows *rows, const EtfToken *token)
{
    etf_add_chars(text, etf_token_chars(token, rows->end));
}

static void add_spellings(Row *row)
{
    const EtfToken *token = row->token;
    TermField field = token->kind == ETF_PID    ? TERM_PID
                      : token->kind == ETF_PORT ? TERM_PORT
                                                : TERM_REF;
    add_string(row, field, spell_identifier, token);
    add_string(row, field + 1, spell_local, token);
    if (token->kind == ETF_REF) {
        Row hidden = *row;
        hidden.hidden = true;
        add_string(&hidden, TERM_REFERENCE, spell_file_order, token);
    }
}

static void add_identifier(Row *row)
{
    add_spellings(row);
    if (row->token->id.node.bytes)
        add_string(row, TERM_NODE, spell_name, row->token);
    add_uint(row, TERM_CREATION, row->token->id.creation);
}

static void add_integer(Row *row)
{
    if (term_wants(row->rows, TERM_INTEGER))
        place_item(row, TERM_INTEGER,
                   proto_tree_add_int64(row->tree, term_fields[TERM_INTEGER], SPAN(row),
                                        row->token->integer));
}

static void add_bignum(Row *row)
{
    add_string(row, TERM_BIGNUM, spell_term, row->token);
}

static void add_float(Row *row)
{
    if (term_wants(row->rows, TERM_FLOAT))
        place_item(
            row, TERM_FLOAT,
            proto_tree_add_double(row->tree, term_fields[TERM_FLOAT], SPAN(row), row->token->real));
}

static void add_atom(Row *row)
{
    add_string(row, TERM_ATOM, spell_name, row->token);
}

static void add_binary(Row *row)
{
    const TermRows *rows = row->rows;
    const EtfToken *token = row->token;
    if (term_wants(rows, TERM_TEXT) && etf_text_kind(token, rows->end, SIZE_MAX) != ETF_NOT_TEXT)
        add_string(row, TERM_TEXT, spell_text, token);
    if (term_wants(rows, TERM_BINARY))
        place_item(row, TERM_BINARY,
                   proto_tree_add_item(row->tree, term_fields[TERM_BINARY], rows->source.tvb,
                                       term_offset(&rows->source, token->data.bytes),
                                       (int)token->count, ENC_NA));
    add_uint(row, TERM_SIZE, token->count);
    if (token->data.last_bits < 8)
        add_uint(row, TERM_BITS, token->data.last_bits);
}

static void add_list(Row *row)
{
    if (row->is_text) {
        add_string(row, TERM_STRING, spell_text, row->token);
        add_string(row, TERM_TEXT, spell_text, row->token);
    }
    add_uint(row, TERM_LIST, row->token->count);
}

bool term_tag_of(const TermRows *rows, const EtfToken *tuple, EtfToken *tag)
{
    return tuple->kind == ETF_TUPLE && tuple->count > 0 &&
           etf_match((EtfTerm){ tuple->end, rows->end }, ETF_ATOM, tag);
}

static void add_tag(Row *row)
{
    EtfToken tag;
    if (row->token->kind == ETF_RECORD)
        add_string(row, TERM_TAG, spell_name, row->token);
    else if (term_wants(row->rows, TERM_TAG) && term_tag_of(row->rows, row->token, &tag))
        add_string(row, TERM_TAG, spell_name, &tag);
}

static bool is_scalar(EtfTerm term, EtfToken *token)
{
    return etf_peek(term, token) &&
           (token->kind <= ETF_NIL || etf_text_kind(token, term.end, SIZE_MAX) != ETF_NOT_TEXT);
}

static void add_scalar(Text *text, EtfTerm term, const EtfToken *token)
{
    if (token->kind == ETF_ATOM)
        etf_add_name(text, token->atom);
    else if (etf_text_kind(token, term.end, SIZE_MAX) != ETF_NOT_TEXT)
        etf_add_chars(text, etf_token_chars(token, term.end));
    else if (token->kind != ETF_BINARY || token->count > 0)
        etf_print(text, term, &etf_plain_style);
}

proto_item *term_add_pair(const TermRows *rows, proto_tree *tree, EtfTerm key,
                          const uint8_t *value_start)
{
    EtfTerm value = { value_start, rows->end };
    EtfToken key_token, value_token;
    if (!term_wants(rows, TERM_PAIR) || !is_scalar(key, &key_token) ||
        !is_scalar(value, &value_token))
        return NULL;
    TEXT_ON_STACK(pair, FIELD_TEXT_SIZE);
    add_scalar(&pair, key, &key_token);
    text_add_char(&pair, '=');
    add_scalar(&pair, value, &value_token);
    /* The item covers key and value, unless the key is a record's field name. That is a span of its
     * own, and need not be in the frame at all. */
    const uint8_t *start = key.end == rows->end ? key.start : value_start;
    proto_item *item = add_text_field(tree, term_fields[TERM_PAIR], &rows->source,
                                      (EtfTerm){ start, value_token.end }, &pair);
    label_string(item, pair.data);
    return item;
}

/* For a key whose value directly follows it, as in a map or a 2-tuple. */
static proto_item *add_adjacent_pair(const TermRows *rows, proto_tree *tree,
                                     const uint8_t *key_start)
{
    EtfTerm key = { key_start, rows->end };
    EtfReader reader = etf_reader(key);
    EtfToken token;
    return term_wants(rows, TERM_PAIR) && is_scalar(key, &token)
               ? term_add_pair(rows, tree, key, etf_skip_term(&reader).end)
               : NULL;
}

proto_item *term_add_entry(const TermRows *rows, proto_tree *tree, const uint8_t *key)
{
    proto_item *pair = add_adjacent_pair(rows, tree, key), *whole = NULL;
    if (!pair && term_wants(rows, TERM_ENTRY))
        proto_item_set_hidden(proto_tree_add_item(tree, term_fields[TERM_ENTRY], rows->source.tvb,
                                                  term_offset(&rows->source, key), 0, ENC_NA));
    if (term_wants(rows, TERM_ENTRY_TEXT)) {
        TEXT_ON_STACK(text, ENTRY_TEXT_SIZE);
        etf_print_entry(&text, (EtfTerm){ key, rows->end }, &(EtfStyle){ .syntax = &etf_erlang });
        whole = add_text_field(tree, term_fields[TERM_ENTRY_TEXT], &rows->source,
                               (EtfTerm){ key, key }, &text);
    }
    if (pair)
        proto_item_set_hidden(whole);
    return pair ? pair : whole;
}

static void add_tuple(Row *row)
{
    add_tag(row);
    add_uint(row, TERM_TUPLE, row->token->count);
    if (row->token->count == 2 && row->hidden)
        proto_item_set_hidden(add_adjacent_pair(row->rows, row->tree, row->token->end));
    else if (row->token->count == 2)
        add_adjacent_pair(row->rows, row->tree, row->token->end);
}

static void spell_alias(Text *text, const TermRows *rows _U_, const EtfToken *token)
{
    etf_print(text, (EtfTerm){ token->start, token->end }, &(EtfStyle){ .syntax = &etf_elixir });
}

static void add_map(Row *row)
{
    EtfToken module;
    if (term_wants(row->rows, TERM_STRUCT) &&
        etf_match(etf_lookup((EtfTerm){ row->token->start, row->rows->end }, "__struct__"),
                  ETF_ATOM, &module))
        add_string(row, TERM_STRUCT, spell_alias, &module);
    add_uint(row, TERM_MAP, row->token->count);
}

static void add_record(Row *row)
{
    add_string(row, TERM_RECORD, spell_record, row->token);
    add_tag(row);
}

static void add_fun(Row *row)
{
    const EtfToken *token = row->token;
    EtfToken creator;
    add_string(row, TERM_FUN, spell_term, token);
    if (token->fun.arity >= 0)
        add_uint(row, TERM_FUN_ARITY, (uint32_t)token->fun.arity);
    if (token->kind == ETF_FUN && etf_peek(token->fun.creator, &creator))
        add_string(row, TERM_FUN_CREATOR, spell_identifier, &creator);
}

/* For each kind of token: the function that adds its fields, and how many items it counts as,
 * erlterm.type included. A struct takes one more, for which the tree's limit leaves room. */
static const struct {
    void (*add)(Row *row);
    unsigned cost;
} kinds[ETF_KIND_COUNT] = {
    [ETF_INTEGER] = { add_integer, 2 }, [ETF_BIGNUM] = { add_bignum, 2 },
    [ETF_FLOAT] = { add_float, 2 },     [ETF_ATOM] = { add_atom, 2 },
    [ETF_PID] = { add_identifier, 5 },  [ETF_PORT] = { add_identifier, 5 },
    [ETF_REF] = { add_identifier, 6 },  [ETF_BINARY] = { add_binary, 4 },
    [ETF_NIL] = { add_list, 2 },        [ETF_BYTE_LIST] = { add_list, 4 },
    [ETF_LIST] = { add_list, 4 },       [ETF_TUPLE] = { add_tuple, 4 },
    [ETF_MAP] = { add_map, 2 },         [ETF_RECORD] = { add_record, 3 },
    [ETF_FUN] = { add_fun, 4 },         [ETF_EXPORT] = { add_fun, 3 },
};

unsigned term_row_cost(const EtfToken *token)
{
    return kinds[token->kind].cost;
}

static proto_item *add_fields(Row *row)
{
    const TermBytes *source = &row->rows->source;
    kinds[row->token->kind].add(row);
    if (term_wants(row->rows, TERM_TYPE))
        proto_item_set_hidden(proto_tree_add_item(row->tree, term_fields[TERM_TYPE], source->tvb,
                                                  term_offset(source, row->token->start), 1,
                                                  ENC_NA));
    return row->item;
}

proto_item *term_add_row(const TermRows *rows, proto_tree *tree, const EtfToken *token, int subtree,
                         bool is_text)
{
    return add_fields(&(Row){ rows, token, tree, .subtree = subtree, .is_text = is_text });
}

void term_add_without_row(const TermRows *rows, proto_tree *tree, const EtfToken *token)
{
    add_fields(&(Row){ rows, token, tree, .hidden = true });
}

void term_add_search_keys(const TermRows *rows, proto_tree *tree, const EtfToken *token)
{
    Row row = { .rows = rows, .token = token, .tree = tree, .hidden = true };
    if (etf_is_identifier(token))
        add_spellings(&row);
    else
        add_tag(&row);
}

EtfTerm term_of_row(const field_info *row)
{
    const header_field_info *field = row->hfinfo;
    bool is_whole = field->id == registered[TERM_ATOM]->parent;
    if ((!is_whole && field->parent != registered[TERM_ATOM]->parent) ||
        field == registered[TERM_TYPE] || field == registered[TERM_INFLATED_SIZE] ||
        row->length <= 0)
        return (EtfTerm){ 0 };
    const uint8_t *start = tvb_get_ptr(row->ds_tvb, row->start, row->length);
    EtfTerm span = { start + is_whole, start + row->length };
    /* That row covers the bytes alone. Before them are the tag, the size and perhaps a bit count.
     */
    if (field == registered[TERM_BINARY])
        span.start -= start[-5] == TAG_BINARY_EXT ? 5 : 6;
    EtfReader reader = etf_reader(span);
    EtfTerm first = etf_skip_term(&reader);
    if (reader.status != ETF_OK)
        return (EtfTerm){ 0 };
    return first.end < span.end ? (EtfTerm){ first.end, span.end } : first;
}
