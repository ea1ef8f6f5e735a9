/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/grep/sought_text.h"

#include "etf/bytes.h"
#include "etf/chars.h"
#include "etf/embedded.h"
#include "etf/term.h"
#include "report/mentions.h"
#include "syntax/chardata.h"
#include "syntax/escape.h"

#define ESCAPE 0x1B

struct SoughtText {
    const char *wanted;
    size_t size;
    bool has_latin1;     /* it has a character that is one byte in Latin-1 and two in UTF-8 */
    bool met_compressed; /* the latest record may have a term that its bytes do not show */
    EtfTexts *texts;
    /* Strings that the bytes of whatever is spelled so must have. NULL if it is no spelling, or
     * only one that the bytes would show anyway. */
    GPtrArray *words;
};

static bool has_wanted(void *data, const char *text)
{
    return strstr(text, ((const SoughtText *)data)->wanted) != NULL;
}

/* Whether it starts like a literal, or is a module and a function. */
static bool has_syntax(const char *text)
{
    return g_regex_match_simple(
        "^(?:[:'\"%#<&~]|fun |anonymous fn|(?:[A-Z]\\w*\\.|\\w+:)[^\\s/]+(?:/\\d+)?$)", text,
        G_REGEX_RAW, 0);
}

/* Its words that come from a name or a string, and not from the syntax around those. */
static GPtrArray *words_in_syntax(const char *spelling)
{
    static const char *const syntax[] = { "PID",      "Port", "Ref",       "Reference", "Fun",
                                          "Function", "fun",  "anonymous", "fn",        "in",
                                          "utf8",     "c",    NULL };
    /* An escape has letters too. */
    g_auto(GStrv) parts =
        g_regex_split_simple("(?:\\\\[xu]\\{\\w*|\\\\.|[^A-Za-z_0-9])+", spelling, G_REGEX_RAW, 0);
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    for (char **part = parts; *part; part++) {
        if (**part && !g_ascii_isdigit(**part) && !g_strv_contains(syntax, *part))
            g_ptr_array_add(words, g_strdup(*part));
    }
    return words;
}

SoughtText *sought_text_new(const char *wanted)
{
    SoughtText *sought = g_new(SoughtText, 1);
    *sought = (SoughtText){ .wanted = wanted,
                            .size = strlen(wanted),
                            .has_latin1 = strpbrk(wanted, "\xC2\xC3") != NULL,
                            .texts = etf_texts_new(has_wanted, sought) };
    if (has_syntax(wanted))
        sought->words = words_in_syntax(wanted);
    return sought;
}

void sought_text_free(void *data)
{
    SoughtText *sought = data;
    etf_texts_free(sought->texts);
    g_clear_pointer(&sought->words, g_ptr_array_unref);
    g_free(sought);
}

static bool holds_text(void *data, const EtfToken *token, const uint8_t *end)
{
    SoughtText *sought = data;
    /* Before OTP 26, an atom such as café was written in Latin-1. */
    if (token->kind == ETF_ATOM && token->atom.latin1 && sought->has_latin1) {
        TEXT_ON_STACK(name, ETF_NAME_SIZE);
        etf_add_name(&name, token->atom);
        return has_wanted(sought, text_string(&name));
    }
    if (token->kind != ETF_BINARY)
        return token->kind >= ETF_BYTE_LIST && etf_texts_read(sought->texts, token, end);
    if (bytes_contain(token->data.bytes, token->count, sought->wanted, sought->size))
        return true;
    sought->met_compressed |= token->count > 1 && token->data.bytes[0] == ETF_VERSION &&
                              token->data.bytes[1] == TAG_COMPRESSED;
    /* Only another encoding or a colour in the middle could have hidden it. */
    EtfChars chars = { token->data.bytes, token->end, .encoding = CHARS_UTF8 };
    bool could_hide = sought->has_latin1 ? etf_plain_run(&chars, SIZE_MAX) < token->count
                                         : memchr(token->data.bytes, ESCAPE, token->count) != NULL;
    return could_hide && etf_texts_read(sought->texts, token, end);
}

static bool could_spell(const SoughtText *sought, EtfTerm term)
{
    for (guint i = 0; sought->words && i < sought->words->len; i++) {
        const char *word = sought->words->pdata[i];
        if (!bytes_contain(term.start, etf_size(term), word, strlen(word)))
            return sought->met_compressed;
    }
    return sought->words != NULL;
}

bool sought_text_is_in(SoughtText *sought, const TraceRecord *record)
{
    EtfTerm term = record->envelope.term;
    if (bytes_contain(term.start, etf_size(term), sought->wanted, sought->size))
        return true;
    sought->met_compressed = false;
    etf_texts_begin(sought->texts, mentions_arguments(&record->event));
    return etf_search(term, holds_text, sought) ||
           (could_spell(sought, term) && record_mentions(record, sought->wanted));
}

static bool is_spelling(void *data, const char *spelling)
{
    return strcmp(spelling, *(const char **)data) == 0;
}

bool record_mentions(const TraceRecord *record, const char *spelling)
{
    return mentions_of_record(record, is_spelling, (void *)&spelling);
}
