/* Parses what stands between << and >>, in either language. Every size is a number, and only the
 * last segment may be without one, so that matching never has to search.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/pattern/parser.h"

#define MOST_INTEGER_BITS 64

/* What is written after a segment's value. */
typedef struct {
    Segment segment;
    bool has_size;
    uint32_t size;
    bool is_utf8;
} Specifiers;

typedef struct {
    Parser *parser;
    PatternNode *node;
    const char *where; /* of the segment that is being added */
    uint64_t bits;     /* of those before it */
    bool has_rest;
} Binary;

static void parse_size(Parser *parser, Specifiers *specifiers)
{
    const char *start = scan_next(parser->scanner);
    const PatternNode *size = parse_number(parser);
    specifiers->has_size = true;
    if (size && node_is_literal(size, ETF_INTEGER) && size->literal.integer >= 0 &&
        size->literal.integer <= UINT32_MAX)
        specifiers->size = (uint32_t)size->literal.integer;
    else
        scan_fail(parser->scanner, start, "a segment's size must be a whole number");
}

static void parse_specifier(Parser *parser, Specifiers *specifiers)
{
    Scanner *scanner = parser->scanner;
    if (scanner->is_elixir && g_ascii_isdigit(*scan_next(scanner))) {
        parse_size(parser, specifiers);
    } else if (scanner->is_elixir && scan_take(scanner, "size")) {
        scan_expect(scanner, "(");
        parse_size(parser, specifiers);
        scan_expect(scanner, ")");
    } else if (scan_take(scanner, "binary") || scan_take(scanner, "bytes")) {
        specifiers->segment.type = SEGMENT_BYTES;
    } else if (scan_take(scanner, "bitstring") || scan_take(scanner, "bits")) {
        specifiers->segment.type = SEGMENT_BITS;
    } else if (scan_take(scanner, "utf8")) {
        specifiers->is_utf8 = true;
    } else if (scan_take(scanner, "signed")) {
        specifiers->segment.is_signed = true;
    } else if (scan_take(scanner, "little")) {
        specifiers->segment.is_little_endian = true;
    } else if (!scan_take(scanner, "integer") && !scan_take(scanner, "unsigned") &&
               !scan_take(scanner, "big")) {
        scan_fail_expecting(scanner, "binary, bits, integer, utf8, signed or little");
    }
}

static Specifiers parse_specifiers(Parser *parser)
{
    Scanner *scanner = parser->scanner;
    Specifiers specifiers = { 0 };
    if (!scanner->is_elixir && !scan_sees(scanner, "::") && scan_take(scanner, ":"))
        parse_size(parser, &specifiers);
    if (scan_take(scanner, scanner->is_elixir ? "::" : "/")) {
        do
            parse_specifier(parser, &specifiers);
        while (scan_take(scanner, "-"));
    }
    Segment *segment = &specifiers.segment;
    segment->is_rest = !specifiers.has_size && segment->type != SEGMENT_INTEGER;
    segment->bits = specifiers.has_size ? specifiers.size : 8;
    segment->bits *= segment->type == SEGMENT_BYTES ? 8 : 1;
    return specifiers;
}

/* Why the segment cannot be matched, or NULL. */
static const char *fault_of(const Binary *binary, Segment segment, const PatternNode *value)
{
    bool is_open = value->kind == NODE_ANY || value->kind == NODE_VARIABLE;
    if (binary->has_rest)
        return "only the last segment can be without a size";
    if (segment.type != SEGMENT_INTEGER && !is_open)
        return "expected a variable or _ for a segment of this type";
    if (segment.type != SEGMENT_INTEGER)
        return value->kind == NODE_VARIABLE && binary->bits % 8 != 0
                   ? "a variable for bytes or bits must start on a whole byte"
                   : NULL;
    if (!is_open && !(value->kind == NODE_LITERAL && KIND_BIT(value->literal.kind) & INTEGER_KINDS))
        return "expected an integer, a string, a variable or _";
    if (value->kind != NODE_ANY && segment.bits > MOST_INTEGER_BITS)
        return "an integer segment can have at most 64 bits";
    if (segment.is_little_endian && segment.bits % 8 != 0)
        return "a little-endian segment must have whole bytes";
    return NULL;
}

static void add_segment(Binary *binary, Segment segment, PatternNode *value)
{
    const char *fault = fault_of(binary, segment, value);
    if (fault)
        scan_fail(binary->parser->scanner, binary->where, "%s", fault);
    node_add(binary->node, node_segment(binary->parser->pattern, segment, value));
    binary->bits += segment.bits;
    binary->has_rest = segment.is_rest;
}

static void add_bytes(Binary *binary, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        add_segment(binary, (Segment){ SEGMENT_INTEGER, .bits = 8 },
                    node_integer(binary->parser->pattern, bytes[i]));
}

static bool is_integer_up_to(const PatternNode *node, int64_t most)
{
    return node_is_literal(node, ETF_INTEGER) && node->literal.integer >= 0 &&
           node->literal.integer <= most;
}

static void add_value(Binary *binary, const Specifiers *specifiers, PatternNode *value)
{
    char utf8[6];
    if (!specifiers->is_utf8)
        add_segment(binary, specifiers->segment, value);
    else if (is_integer_up_to(value, ETF_LAST_CHARACTER) && !specifiers->has_size)
        add_bytes(binary, (const uint8_t *)utf8,
                  (size_t)g_unichar_to_utf8((gunichar)value->literal.integer, utf8));
    else
        scan_fail(binary->parser->scanner, binary->where,
                  "utf8 goes only with a string or a character, and without a size");
}

/* An Erlang string is short for its characters, each with the same specifiers. */
static void add_characters(Binary *binary, const Specifiers *specifiers, const PatternNode *list)
{
    for (guint i = 0; i + 1 < list->parts->len; i++) {
        PatternNode *character = node_part(list, i);
        if (!specifiers->is_utf8 && !specifiers->has_size &&
            !is_integer_up_to(character, UINT8_MAX))
            scan_fail(binary->parser->scanner, binary->where, "this string needs /utf8");
        add_value(binary, specifiers, character);
    }
}

static void parse_segment(Binary *binary)
{
    Parser *parser = binary->parser;
    binary->where = scan_next(parser->scanner);
    PatternNode *value = parse_term(parser);
    Specifiers specifiers = parse_specifiers(parser);
    if (node_is_literal(value, ETF_BINARY) && !specifiers.has_size)
        add_bytes(binary, value->literal.data.bytes, value->literal.count);
    else if (*binary->where == '"' && !parser->scanner->is_elixir)
        add_characters(binary, &specifiers, value);
    else
        add_value(binary, &specifiers, value);
}

/* Plain bytes become a literal, which is quicker to match and which a guard can compare. */
static PatternNode *simplified(EtfPattern *pattern, PatternNode *binary)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    for (guint i = 0; i < binary->parts->len; i++) {
        const PatternNode *part = node_part(binary, i), *value = node_part(part, 0);
        if (part->segment.bits != 8 || part->segment.is_signed ||
            !is_integer_up_to(value, UINT8_MAX))
            return binary;
        g_byte_array_append(bytes, &(uint8_t){ (uint8_t)value->literal.integer }, 1);
    }
    return node_bytes(pattern, bytes->data, bytes->len);
}

PatternNode *parse_binary(Parser *parser)
{
    Binary binary = { parser, .node = node_new(parser->pattern, NODE_BINARY) };
    for (bool is_first = true; scan_next_item(parser->scanner, is_first, ">>"); is_first = false)
        parse_segment(&binary);
    return simplified(parser->pattern, binary.node);
}
