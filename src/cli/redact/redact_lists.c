/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/redact/redact_lists.h"

#include "etf/reader.h"
#include "syntax/escape.h"

/* So many characters make a list text, whatever else it holds. */
#define TELLING_CHARACTERS 3

/* So many bytes in a list may be a key, whatever their values. */
#define TELLING_BYTES 8

/* A string or binary of more bytes than this, unless they are one character, is a value of its
 * own. It is replaced alike wherever it stands, so that it can be followed through the trace. */
#define LONGEST_FRAGMENT 2

/* So many bytes of a replaced value are enough to stand for all of it. */
#define CONTEXT_SIZE 16

/* A code point takes the last three of an integer's four bytes. */
#define WIDE_SIZE 3
#define FIRST_IDEOGRAPH 0x4E00
#define IDEOGRAPHS 20000

/* Bytes that are to be replaced. */
typedef struct {
    uint32_t offset;
    uint8_t size;
    bool is_wide; /* a character over 255 */
} Piece;

/* A list, tuple or other term whose children are being read. */
typedef struct {
    uint64_t owed_after; /* it ends when the reader owes this many terms */
    bool is_list;        /* and not one of arguments */
    bool gathers;        /* it is a list, or inside one with no map in between */
    bool is_in_list;     /* it is an element of a list itself */
    bool holds_data;     /* a binary or a list is among its elements */
    uint32_t elements;
    uint32_t characters; /* its elements that are printable */
    guint first_number;  /* in `numbers` */
    guint first_piece;   /* in `pieces` */
    uint64_t context;    /* a hash of the longer values in it, which have been replaced already */
} Container;

struct ListRedactor {
    const ScrambleKey *key;
    uint8_t *bytes;
    GArray *open;    /* Containers, the outermost first, after one that stands for none */
    GArray *numbers; /* Pieces for the numbers of the open lists, which are not judged yet */
    GArray *pieces;  /* those that wait for the outermost list to end */
    GByteArray *gathered;
};

ListRedactor *list_redactor_new(const ScrambleKey *key)
{
    ListRedactor *redactor = g_new(ListRedactor, 1);
    *redactor = (ListRedactor){
        .key = key,
        .open = g_array_set_size(g_array_new(false, true, sizeof(Container)), 1),
        .numbers = g_array_new(false, false, sizeof(Piece)),
        .pieces = g_array_new(false, false, sizeof(Piece)),
        .gathered = g_byte_array_new(),
    };
    return redactor;
}

void list_redactor_free(ListRedactor *redactor)
{
    g_array_unref(redactor->open);
    g_array_unref(redactor->numbers);
    g_array_unref(redactor->pieces);
    g_byte_array_unref(redactor->gathered);
    g_free(redactor);
}

static Container *innermost(const ListRedactor *redactor)
{
    return &g_array_index(redactor->open, Container, redactor->open->len - 1);
}

static bool is_character(int64_t number)
{
    return number >= 0 && number <= ETF_LAST_CHARACTER &&
           (g_unichar_isprint((gunichar)number) || (number < 0x80 && g_ascii_isspace(number)));
}

/* UTF-16 has zeros between its characters, and UTF-8 has bytes that are no Latin-1. */
static bool could_be_text(uint32_t elements, uint32_t characters, uint32_t numbers)
{
    return characters >= TELLING_CHARACTERS || characters > elements / 2 ||
           numbers >= TELLING_BYTES;
}

/* Makes a random wide character one that can be printed. */
static void make_ideograph(uint8_t bytes[WIDE_SIZE])
{
    uint32_t ideograph =
        FIRST_IDEOGRAPH + (uint32_t)(bytes[0] << 16 | bytes[1] << 8 | bytes[2]) % IDEOGRAPHS;
    bytes[0] = 0;
    bytes[1] = (uint8_t)(ideograph >> 8);
    bytes[2] = (uint8_t)ideograph;
}

/* Whether a wide character has become a byte, and so perhaps equal to another list's. */
static bool has_narrowed(const GArray *pieces, guint first, const uint8_t *value)
{
    for (guint i = first; i < pieces->len; i++) {
        const Piece *piece = &g_array_index(pieces, Piece, i);
        if (piece->is_wide && value[0] == 0 && value[1] == 0)
            return true;
        value += piece->size;
    }
    return false;
}

/* Replaces the pieces from `first` on as one value, and takes them off the array. The context
 * changes the key, so that a lone character is replaced otherwise in each different list. */
static void replace_together(ListRedactor *redactor, GArray *pieces, guint first, uint64_t context)
{
    const ScrambleKey key = { { redactor->key->words[0], redactor->key->words[1] ^ context } };
    GByteArray *value = g_byte_array_set_size(redactor->gathered, 0);
    bool is_text = true;
    if (pieces->len == first)
        return;
    for (guint i = first; i < pieces->len; i++) {
        const Piece *piece = &g_array_index(pieces, Piece, i);
        g_byte_array_append(value, redactor->bytes + piece->offset, piece->size);
        is_text &= piece->is_wide || is_character(redactor->bytes[piece->offset]);
    }
    do
        scramble(&key, value->data, value->len, is_text);
    while (value->len <= SCRAMBLE_LONGEST_PERMUTED && has_narrowed(pieces, first, value->data));
    uint8_t *next = value->data;
    for (guint i = first; i < pieces->len; i++) {
        const Piece *piece = &g_array_index(pieces, Piece, i);
        /* A short value is permuted, so that two stay different. This would spoil that. */
        if (piece->is_wide && value->len > SCRAMBLE_LONGEST_PERMUTED)
            make_ideograph(next);
        memcpy(redactor->bytes + piece->offset, next, piece->size);
        next += piece->size;
    }
    g_array_set_size(pieces, first);
}

static Piece piece_at(const ListRedactor *redactor, const uint8_t *at, size_t size, bool is_wide)
{
    return (Piece){ (uint32_t)(at - redactor->bytes), (uint8_t)size, is_wide };
}

static void take_number(ListRedactor *redactor, const EtfToken *number)
{
    if (number->integer < 0 || number->integer > ETF_LAST_CHARACTER ||
        (*number->start != TAG_SMALL_INTEGER_EXT && *number->start != TAG_INTEGER_EXT))
        return;
    bool is_wide = number->integer > UINT8_MAX;
    size_t size = is_wide ? WIDE_SIZE : 1;
    Piece piece = piece_at(redactor, number->end - size, size, is_wide);
    g_array_append_val(redactor->numbers, piece);
    innermost(redactor)->characters += is_character(number->integer);
}

static bool byte_list_could_be_text(const EtfToken *list)
{
    EtfToken as_binary = *list;
    uint32_t characters = 0;
    as_binary.kind = ETF_BINARY;
    for (uint32_t i = 0; i < list->count; i++)
        characters += is_character(list->data.bytes[i]);
    return could_be_text(list->count, characters, list->count) ||
           etf_text_kind(&as_binary, list->end, SIZE_MAX) != ETF_NOT_TEXT;
}

static bool is_fragment(const EtfToken *token)
{
    const char *text = (const char *)token->data.bytes;
    bool is_one_character = token->count == (size_t)(g_utf8_next_char(text) - text) &&
                            g_utf8_validate_len(text, token->count, NULL);
    return token->data.last_bits == 8 && (token->count <= LONGEST_FRAGMENT || is_one_character);
}

/* A binary, or a list of bytes. */
static void take_bytes(ListRedactor *redactor, const EtfToken *token)
{
    Container *parent = innermost(redactor);
    if (token->count == 0 ||
        (token->kind == ETF_BYTE_LIST && !parent->is_list && !byte_list_could_be_text(token)))
        return;
    if (parent->gathers && is_fragment(token)) {
        Piece piece = piece_at(redactor, token->data.bytes, token->count, false);
        g_array_append_val(redactor->pieces, piece);
        return;
    }
    uint8_t *bytes = redactor->bytes + (token->data.bytes - redactor->bytes);
    scramble(redactor->key, bytes, token->count,
             etf_text_kind(token, token->end, SIZE_MAX) != ETF_NOT_TEXT);
    bytes[token->count - 1] &= (uint8_t)(0xFF << (8 - token->data.last_bits));
    parent->context += scramble_hash(redactor->key, bytes, MIN(token->count, CONTEXT_SIZE));
}

static void open_container(ListRedactor *redactor, const EtfToken *token, bool is_list,
                           uint64_t owed)
{
    const Container *parent = innermost(redactor);
    /* Two nodes can have a map's entries in different orders, and must still agree on the result.
     */
    Container container = {
        .owed_after = owed - token->children,
        .is_list = is_list,
        .gathers = is_list || (parent->gathers && token->kind != ETF_MAP),
        .is_in_list = parent->is_list,
        .elements = token->count,
        .first_number = redactor->numbers->len,
        .first_piece = redactor->pieces->len,
    };
    g_array_append_val(redactor->open, container);
}

static void judge_numbers(ListRedactor *redactor, const Container *list)
{
    GArray *numbers = redactor->numbers;
    guint count = numbers->len - list->first_number;
    if (count == 0)
        return;
    if (list->holds_data || list->is_in_list ||
        could_be_text(list->elements, list->characters, count)) {
        if (!list->holds_data && count > LONGEST_FRAGMENT)
            replace_together(redactor, numbers, list->first_number, 0);
        else
            g_array_append_vals(redactor->pieces,
                                &g_array_index(numbers, Piece, list->first_number), count);
    }
    g_array_set_size(numbers, list->first_number);
}

static void close_container(ListRedactor *redactor)
{
    Container closed = *innermost(redactor);
    g_array_set_size(redactor->open, redactor->open->len - 1);
    judge_numbers(redactor, &closed);
    /* Contexts are added up, which does not depend on the order of a map's entries. */
    if (innermost(redactor)->gathers)
        innermost(redactor)->context += closed.context;
    else
        replace_together(redactor, redactor->pieces, closed.first_piece, closed.context);
}

void list_redactor_run(ListRedactor *redactor, uint8_t *bytes, size_t size,
                       const uint8_t *arguments)
{
    EtfReader reader = etf_reader((EtfTerm){ bytes, bytes + size });
    redactor->bytes = bytes;
    for (EtfToken token; etf_next(&reader, &token);) {
        bool is_bytes = token.kind == ETF_BINARY || token.kind == ETF_BYTE_LIST;
        innermost(redactor)->holds_data |= is_bytes || token.kind == ETF_LIST;
        if (is_bytes && token.start != arguments)
            take_bytes(redactor, &token);
        else if (token.kind == ETF_INTEGER && innermost(redactor)->is_list)
            take_number(redactor, &token);
        else if (token.children > 0)
            open_container(redactor, &token, token.kind == ETF_LIST && token.start != arguments,
                           reader.terms_owed);
        while (redactor->open->len > 1 && innermost(redactor)->owed_after == reader.terms_owed)
            close_container(redactor);
    }
}
