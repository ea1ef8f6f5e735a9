/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/lines/ranked_texts.h"

#include "etf/embedded.h"
#include "etf/term.h"
#include "syntax/arguments.h"
#include "syntax/chardata.h"
#include "syntax/escape.h"

#define MOST_BYTES_READ (16 << 10)

/* Of what is not plainly text, such as iolists and data. It is slow to decode, and in long data
 * something always looks like text. */
#define MOST_BYTES_DECODED 2048

/* Names, addresses and ids are shorter than this. */
#define SHORTEST_BODY 80

/* In data that is not all text, fewer printable bytes in a row are too often chance. */
#define SHORTEST_RUN 10

#define NOT_TEXT "\xEF\xBF\xBD"

typedef struct {
    RankedTexts *texts;
    const uint8_t *end;
    EtfTexts *reader; /* NULL until a text needs decoding or joining */
    size_t decoded;   /* the bytes that the reader has been given */
} Walk;

/* A backslash shows that the text has a quote or a line end. */
static Rank rank_of(const char *quoted, size_t size)
{
    EtfChars chars = etf_atom_chars((EtfAtom){ (const uint8_t *)quoted, (uint32_t)size, false });
    if (strpbrk(quoted, " \\") || etf_plain_run(&chars, size) < size)
        return RANK_PHRASE;
    return size >= SHORTEST_BODY ? RANK_BODY : strpbrk(quoted, "0123456789") ? RANK_ID : RANK_WORD;
}

static void keep(RankedTexts *texts, const void *utf8, size_t size)
{
    static const EtfQuoting quoting = { .quote = '"', .controls = "\t\n\r", .code_escape = "\\x" };
    TEXT_ON_STACK(quoted, RANKED_TEXT_SIZE);
    etf_add_quoted(&quoted,
                   (EtfChars){ utf8, (const uint8_t *)utf8 + size, .encoding = CHARS_UTF8 },
                   &quoting);
    size_t uncut = quoted.length - (quoted.cut ? strlen(TEXT_ELLIPSIS) : 0);
    Rank rank = rank_of(text_string(&quoted), uncut);
    Text *kept = &texts->ranks[rank];
    if (quoted.length >= kept->room)
        return;
    for (const char *text = NULL; (text = ranked_texts_next(texts, rank, text));) {
        if (g_str_equal(text, quoted.data))
            return;
    }
    text_add_bytes(kept, quoted.data, quoted.length + 1);
}

static bool has_word(const char *text)
{
    int letters = 0;
    for (; *text && letters < 3; text++)
        letters = g_ascii_isalpha(*text) ? letters + 1 : 0;
    return letters == 3;
}

/* Takes what may be a text, or only numbers or bytes that look like one. */
static bool keep_likely(void *data, const char *text)
{
    if (!strstr(text, NOT_TEXT)) {
        if (has_word(text))
            keep(data, text, strlen(text));
        return true;
    }
    EtfChars rest = { (const uint8_t *)text, (const uint8_t *)strchr(text, '\0'),
                      .encoding = CHARS_UTF8 };
    while (rest.at < rest.end) {
        size_t run = etf_plain_run(&rest, SIZE_MAX);
        if (run >= SHORTEST_RUN)
            keep(data, rest.at, run);
        rest.at += MAX(run, 1);
    }
    return true;
}

/* A proper list with nothing but binaries, or nothing but strings, is more often a list of texts
 * than the pieces of one. */
static bool is_list_of_texts(const EtfToken *list, const uint8_t *end)
{
    const uint8_t *at = list->end;
    EtfToken element;
    for (uint32_t i = 0; i < list->count; i++, at = element.end) {
        if (!etf_peek((EtfTerm){ at, end }, &element) ||
            (element.kind != ETF_BINARY && element.kind != ETF_BYTE_LIST) || *at != *list->end)
            return false;
    }
    return etf_is((EtfTerm){ at, end }, ETF_NIL);
}

/* A token gets half of what may still be decoded. A longer list is left to its pieces, and of
 * longer data only the start is read. */
static bool decode(Walk *walk, EtfToken token)
{
    size_t share = MIN((MOST_BYTES_DECODED - walk->decoded) / 2, (size_t)(walk->end - token.start));
    if (token.kind == ETF_LIST) {
        EtfReader list = etf_reader((EtfTerm){ token.start, token.start + share });
        bool fits = etf_skip_until(&list, 0);
        walk->decoded += (size_t)(list.at - token.start);
        if (!fits)
            return false;
    } else if (token.count <= share || share >= RANKED_TEXT_SIZE) {
        token.count = (uint32_t)MIN(token.count, share);
        token.end = token.data.bytes + token.count;
        walk->decoded += token.count;
    } else {
        return false;
    }
    if (!walk->reader)
        walk->reader = etf_texts_new(keep_likely, walk->texts);
    etf_texts_begin(walk->reader, NULL);
    return etf_texts_read(walk->reader, &token, walk->end);
}

/* Returns whether the token has started a text, of which its children are then a part. */
static bool gather_token(Walk *walk, const EtfToken *token)
{
    if (token->kind == ETF_BINARY &&
        etf_text_kind(token, walk->end, RANKED_TEXT_SIZE) != ETF_NOT_TEXT) {
        keep(walk->texts, token->data.bytes, token->count);
        return true;
    }
    return token->count > 0 && !(token->kind == ETF_LIST && is_list_of_texts(token, walk->end)) &&
           decode(walk, *token);
}

/* Most lists show by their first element that they are no text. */
static bool may_start_text(const EtfToken *token, const uint8_t *end)
{
    const unsigned pieces =
        1u << ETF_INTEGER | 1u << ETF_BINARY | 1u << ETF_NIL | 1u << ETF_BYTE_LIST | 1u << ETF_LIST;
    return token->kind == ETF_BINARY || token->kind == ETF_BYTE_LIST ||
           (token->kind == ETF_LIST && etf_could_be((EtfTerm){ token->end, end }, pieces));
}

/* Only a tuple's own elements are tested for being arguments. To test each string in a list below
 * it would skip over the strings before that one again. */
typedef struct {
    const uint8_t *first;   /* the tuple's first element */
    uint64_t owed_for_next; /* what the reader owes when it has come to the next element */
} LatestTuple;

/* Takes each token, with what the reader owes after it. Returns the latest tuple's first element,
 * or NULL if the token lies deeper than the elements do. */
static const uint8_t *follow_tuple(LatestTuple *tuple, const EtfToken *token, uint64_t owed)
{
    if (token->kind == ETF_TUPLE) {
        *tuple = (LatestTuple){ token->end, owed };
        return NULL;
    }
    if (owed - token->children >= tuple->owed_for_next)
        return NULL;
    tuple->owed_for_next = owed - token->children;
    return tuple->first;
}

void ranked_texts_gather(RankedTexts *texts, EtfTerm term)
{
    for (Rank rank = 0; rank < RANK_COUNT; rank++)
        texts->ranks[rank] = (Text){ .data = texts->buffers[rank], .room = 2 * RANKED_TEXT_SIZE };
    term.end = term.start + MIN(etf_size(term), MOST_BYTES_READ);
    Walk walk = { .texts = texts, .end = term.end };
    EtfReader reader = etf_reader(term);
    LatestTuple tuple = { 0 };
    EtfToken token;
    while (etf_next(&reader, &token)) {
        size_t no_inflation = 0;
        EtfEnvelope unused;
        const uint8_t *siblings = follow_tuple(&tuple, &token, reader.terms_owed);
        if (!may_start_text(&token, term.end) ||
            (token.kind != ETF_BINARY && siblings &&
             etf_is_arguments(siblings, &token, term.end)) ||
            etf_open_embedded(&reader, &token, &no_inflation, &unused) == EMBEDDED_ENTERED)
            continue;
        if (gather_token(&walk, &token) && token.children > 0)
            etf_skip_until(&reader, reader.terms_owed - token.children);
    }
    /* A text that goes on past what was read is kept only if it is long enough to show as cut. */
    if (etf_cut_token(&reader, &token) && token.count > RANKED_TEXT_SIZE)
        gather_token(&walk, &token);
    g_clear_pointer(&walk.reader, etf_texts_free);
}
