/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/chardata.h"

#include "etf/alias.h"
#include "etf/term.h"
#include "syntax/arguments.h"
#include "syntax/escape.h"

#define ESCAPE 0x1B
#define REPLACEMENT "\xEF\xBF\xBD"

/* Data with controls in it counts as text if it has this many other characters in a row. */
#define SHORTEST_RUN 4

typedef struct {
    const uint8_t *start;
    uint64_t terms_after; /* the reader owes this many once the list has been read */
} OpenList;

struct EtfTexts {
    EtfTextVisit *visit;
    void *data;
    GString *joined, *shown;

    const uint8_t *arguments;
    const uint8_t *end;        /* of the buffer that the places below are in */
    const uint8_t *last_token; /* its start */
    const uint8_t *last_tuple;
    const uint8_t *joined_until; /* the lists before this place are pieces of one that was joined */

    /* Of OpenList, outermost first. When a join fails, these lists all hold what made it fail. To
     * try each of them again would take quadratic time. */
    GArray *open;
    guint next_failed;
};

EtfTexts *etf_texts_new(EtfTextVisit *visit, void *data)
{
    EtfTexts *texts = g_new(EtfTexts, 1);
    *texts = (EtfTexts){ .visit = visit,
                         .data = data,
                         .joined = g_string_new(NULL),
                         .shown = g_string_new(NULL),
                         .open = g_array_new(false, false, sizeof(OpenList)) };
    return texts;
}

void etf_texts_free(EtfTexts *texts)
{
    g_string_free(texts->joined, true);
    g_string_free(texts->shown, true);
    g_array_unref(texts->open);
    g_free(texts);
}

void etf_texts_begin(EtfTexts *texts, const uint8_t *arguments)
{
    texts->arguments = arguments;
    texts->end = NULL;
}

/* `at` follows an ESC. Returns the end of the control sequence, such as "[1;31m", or `at`. */
static const uint8_t *skip_control_sequence(const uint8_t *at, const uint8_t *end)
{
    if (at == end || *at != '[')
        return at;
    const uint8_t *last = at + 1;
    while (last < end && *last >= ' ' && *last < '@')
        last++;
    return last < end && *last >= '@' && *last <= '~' ? last + 1 : at;
}

/* With `is_utf8`, only the bytes that cannot be UTF-8 are read as Latin-1. */
static bool visit_bytes(EtfTexts *texts, const void *bytes, size_t size, bool is_utf8)
{
    GString *shown = g_string_truncate(texts->shown, 0);
    EtfChars chars = { bytes, (const uint8_t *)bytes + size,
                       .encoding = is_utf8 ? CHARS_UTF8 : CHARS_LATIN1 };
    size_t run = 0, longest_run = 0;
    bool has_controls = false;
    while (chars.at < chars.end) {
        size_t plain = etf_plain_run(&chars, SIZE_MAX);
        uint32_t character;
        if (plain > 0) {
            g_string_append_len(shown, (const char *)chars.at, (gssize)plain);
            chars.at += plain;
            run += plain;
        } else if (*chars.at == ESCAPE &&
                   skip_control_sequence(chars.at + 1, chars.end) > chars.at + 1) {
            chars.at = skip_control_sequence(chars.at + 1, chars.end);
        } else if (etf_next_char(&chars, &character) &&
                   etf_is_printable(character & ~ETF_NOT_A_CHAR)) {
            g_string_append_unichar(shown, character & ~ETF_NOT_A_CHAR);
            run++;
        } else {
            if (run > 0 || !has_controls)
                g_string_append(shown, REPLACEMENT);
            has_controls = true;
            run = 0;
        }
        longest_run = MAX(longest_run, run);
    }
    return longest_run >= (has_controls ? SHORTEST_RUN : 1) &&
           texts->visit(texts->data, shown->str);
}

/* An integer from 128 to 255 in a list is either a character or one byte of a character's UTF-8.
 * Nothing tells which, so a list with such an integer is read both ways. */
typedef struct {
    bool as_characters;
    bool is_in_doubt;
} Reading;

static void add_integer(GString *joined, uint32_t integer, Reading *reading)
{
    reading->is_in_doubt |= integer >= 0x80 && integer <= 0xFF;
    if (integer < 0x80 || (integer <= 0xFF && !reading->as_characters))
        g_string_append_c(joined, (char)integer);
    else
        g_string_append_unichar(joined, integer);
}

/* False if the token cannot be part of an iolist. */
static bool add_piece(GString *joined, const EtfToken *token, Reading *reading)
{
    switch (token->kind) {
    case ETF_INTEGER:
        if (token->integer < 0 || token->integer > ETF_LAST_CHARACTER)
            return false;
        add_integer(joined, (uint32_t)token->integer, reading);
        return true;
    case ETF_BYTE_LIST:
        for (uint32_t i = 0; i < token->count; i++)
            add_integer(joined, token->data.bytes[i], reading);
        return true;
    case ETF_BINARY:
        /* One that holds a term may have iolists of its own. */
        if (token->data.last_bits != 8 ||
            (token->count > 1 && token->data.bytes[0] == ETF_VERSION &&
             token->data.bytes[1] >= TAG_RECORD_EXT && token->data.bytes[1] <= TAG_LOCAL_EXT))
            return false;
        g_string_append_len(joined, (const char *)token->data.bytes, (gssize)token->count);
        return true;
    default:
        return token->kind == ETF_NIL || token->kind == ETF_LIST;
    }
}

/* Joins the list's pieces, and returns where it ends. NULL if it is no iolist. */
static const uint8_t *join(EtfTexts *texts, EtfTerm list, Reading *reading)
{
    EtfReader reader = etf_reader(list);
    g_string_truncate(texts->joined, 0);
    for (EtfToken token; etf_next(&reader, &token);) {
        if (!add_piece(texts->joined, &token, reading))
            return NULL;
    }
    return reader.status == ETF_OK ? reader.at : NULL;
}

/* Notes the lists that are open where the join of `list` has failed. */
static void note_failed(EtfTexts *texts, EtfTerm list)
{
    GArray *open = g_array_set_size(texts->open, 0);
    EtfReader reader = etf_reader(list);
    Reading reading = { 0 };
    for (EtfToken token; etf_next(&reader, &token) &&
                         add_piece(g_string_truncate(texts->joined, 0), &token, &reading);) {
        if (token.kind == ETF_LIST) {
            OpenList opened = { token.start, reader.terms_owed - token.children };
            g_array_append_val(open, opened);
        }
        while (open->len > 0 &&
               g_array_index(open, OpenList, open->len - 1).terms_after == reader.terms_owed)
            g_array_set_size(open, open->len - 1);
    }
    texts->next_failed = 1;
}

static bool has_failed(EtfTexts *texts, const EtfToken *list)
{
    bool failed = texts->next_failed < texts->open->len &&
                  g_array_index(texts->open, OpenList, texts->next_failed).start == list->start;
    texts->next_failed += failed;
    return failed;
}

/* This is stricter than etf_is_arguments, since {log, info, IoList} must still be found. `after` is
 * where the list ends. */
static bool is_surely_arguments(const EtfTexts *texts, const EtfToken *list, const uint8_t *after)
{
    if (list->start == texts->arguments)
        return true;
    EtfReader reader = etf_reader((EtfTerm){ texts->last_tuple, texts->end });
    EtfToken tuple, module, function;
    if (!etf_next(&reader, &tuple) || !etf_next(&reader, &module) || module.kind != ETF_ATOM ||
        !etf_next(&reader, &function) || function.kind != ETF_ATOM || reader.at != list->start ||
        tuple.count < 3)
        return false;
    return etf_is_elixir_module(module.atom) ||
           (tuple.count == 4 && etf_is_location((EtfTerm){ after, texts->end }));
}

static bool read_string(EtfTexts *texts, const EtfToken *token)
{
    const uint8_t *bytes = token->data.bytes;
    if (is_surely_arguments(texts, token, token->end))
        return false;
    EtfChars chars = etf_token_chars(token, token->end);
    return visit_bytes(texts, bytes, token->count, false) ||
           (etf_plain_run(&chars, SIZE_MAX) < token->count &&
            visit_bytes(texts, bytes, token->count, true));
}

static bool read_list(EtfTexts *texts, const EtfToken *token)
{
    EtfTerm list = { token->start, texts->end };
    bool is_piece = texts->joined_until && token->start < texts->joined_until;
    if (is_piece ? etf_text_kind(token, list.end, SIZE_MAX) == ETF_NOT_TEXT
                 : has_failed(texts, token))
        return false;
    /* Most lists show at once that they are no text. */
    if (token->end < list.end && *token->end == TAG_SMALL_TUPLE_EXT)
        return false;
    Reading reading = { 0 };
    const uint8_t *after = join(texts, list, &reading);
    if (!after) {
        note_failed(texts, list);
        return false;
    }
    if (is_surely_arguments(texts, token, after))
        return false;
    if (!is_piece)
        texts->joined_until = after;
    if (visit_bytes(texts, texts->joined->str, texts->joined->len, true))
        return true;
    reading.as_characters = true;
    return reading.is_in_doubt && join(texts, list, &reading) &&
           visit_bytes(texts, texts->joined->str, texts->joined->len, true);
}

bool etf_texts_read(EtfTexts *texts, const EtfToken *token, const uint8_t *end)
{
    /* A compressed term has a buffer of its own, which may lie where an earlier one did. */
    if (end != texts->end || token->start <= texts->last_token) {
        texts->end = end;
        texts->last_tuple = texts->joined_until = NULL;
        texts->next_failed = texts->open->len;
    }
    texts->last_token = token->start;
    switch (token->kind) {
    case ETF_TUPLE:
        texts->last_tuple = token->start;
        return false;
    case ETF_BINARY:
        return visit_bytes(texts, token->data.bytes, token->count, true);
    case ETF_BYTE_LIST:
        return read_string(texts, token);
    case ETF_LIST:
        return read_list(texts, token);
    default:
        return false;
    }
}
