/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/escape.h"

#include <glib.h>

static bool is_plain_ascii(uint32_t character)
{
    return character >= ' ' && character <= '~';
}

/* Tests eight bytes for is_plain_ascii at once. Subtracting ' ' sets the high bit of a byte that is
 * too low, adding 1 sets that of DEL, and any other bad byte has it set already. */
static bool is_plain_word(const uint8_t *bytes)
{
    const uint64_t ones = UINT64_MAX / 0xFF;
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return ((word | (word - ' ' * ones) | (word + ones)) & 0x80 * ones) == 0;
}

size_t etf_plain_run(const EtfChars *chars, size_t most)
{
    size_t run = 0;
    if (chars->encoding == CHARS_LIST)
        return 0;
    most = MIN(most, (size_t)(chars->end - chars->at));
    while (run + sizeof(uint64_t) <= most && is_plain_word(chars->at + run))
        run += sizeof(uint64_t);
    /* The last word overlaps the one before it. */
    if (most - run < sizeof(uint64_t) && run > 0 &&
        is_plain_word(chars->at + most - sizeof(uint64_t)))
        return most;
    while (run < most && is_plain_ascii(chars->at[run]))
        run++;
    return run;
}

/* Besides the controls proper, this covers what XML or Erlang's scanner would reject: surrogates,
 * U+FFFE, U+FFFF and values beyond Unicode. */
static bool is_control(uint32_t character)
{
    return character < ' ' || (character >= 0x7F && character < 0xA0) ||
           character > ETF_LAST_CHARACTER || (character >= 0xD800 && character <= 0xDFFF) ||
           character == 0xFFFE || character == 0xFFFF;
}

/* The line and paragraph separators and the bidirectional controls. They count as text, but would
 * break or reverse the line that shows them. */
static bool disturbs_layout(uint32_t character)
{
    return (character >= 0x2028 && character <= 0x202E) ||
           (character >= 0x2066 && character <= 0x2069);
}

static bool is_among(const char *controls, uint32_t character)
{
    return character > 0 && character < 0x80 && strchr(controls, (int)character);
}

/* Without an alphabet, this is the rule for filter values. */
static bool is_printable(const EtfAlphabet *alphabet, uint32_t character, bool in_list)
{
    if (is_control(character))
        return is_among(alphabet ? alphabet->controls : "\t\n\r", character);
    if (alphabet)
        return character <= alphabet->last;
    /* Almost any list of numbers could pass for text, so in a list the number must also be a
     * character that Unicode has assigned. */
    return !in_list || character < 0x100 ||
           (g_unichar_isdefined(character) && g_unichar_type(character) != G_UNICODE_PRIVATE_USE);
}

bool etf_is_printable(uint32_t character)
{
    return is_printable(NULL, character, false);
}

EtfTextKind etf_text_kind_in(const EtfAlphabet *alphabet, const EtfToken *token, const uint8_t *end,
                             size_t most)
{
    bool bytes =
        (token->kind == ETF_BINARY || token->kind == ETF_BYTE_LIST) && token->data.last_bits == 8;
    if (token->count == 0 || (!bytes && token->kind != ETF_LIST))
        return ETF_NOT_TEXT;

    EtfChars chars = etf_token_chars(token, end);
    EtfTextKind kind = ETF_ASCII_TEXT;
    size_t seen = etf_plain_run(&chars, most);
    chars.at += seen;
    for (uint32_t character; etf_next_char(&chars, &character); seen++) {
        if (!is_printable(alphabet, character, !bytes))
            return ETF_NOT_TEXT;
        if (character >= 0x80)
            kind = ETF_WIDE_TEXT;
        if (seen >= most)
            return kind;
    }
    return bytes || (chars.at < end && *chars.at == TAG_NIL_EXT) ? kind : ETF_NOT_TEXT;
}

EtfTextKind etf_text_kind(const EtfToken *token, const uint8_t *end, size_t most)
{
    return etf_text_kind_in(NULL, token, end, most);
}

ETF_INLINE void add_bytes(Text *text, EtfChars *chars, size_t size)
{
    if (size > 0) {
        text_add_bytes(text, chars->at, size);
        chars->at += size;
    }
}

/* Takes up to one character more than fits, so that a text that overflows gets its ellipsis. */
static void add_plain_run(Text *text, EtfChars *chars)
{
    add_bytes(text, chars, etf_plain_run(chars, text->room + 1));
}

void etf_add_chars(Text *text, EtfChars chars)
{
    add_plain_run(text, &chars);
    for (uint32_t character; !text->cut && etf_next_char(&chars, &character);)
        text_add_unichar(text, character);
}

static void add_safely(Text *text, uint32_t character, const char *code_escape)
{
    if (!is_control(character) && !disturbs_layout(character)) {
        text_add_unichar(text, character);
        return;
    }
    char escape[16];
    g_snprintf(escape, sizeof escape, "%s{%02X}", code_escape, character & ~ETF_NOT_A_CHAR);
    text_add(text, escape);
}

void etf_add_escaped(Text *text, EtfChars chars)
{
    add_plain_run(text, &chars);
    if (chars.at == chars.end && chars.encoding != CHARS_LIST)
        return;
    for (uint32_t character; !text->cut && etf_next_char(&chars, &character);)
        add_safely(text, character, "\\x");
}

void etf_add_escaped_char(Text *text, uint32_t character)
{
    add_safely(text, character, "\\x");
}

static bool is_next(EtfChars chars, uint32_t wanted)
{
    uint32_t character;
    return etf_next_char(&chars, &character) && character == wanted;
}

/* The letter that follows a backslash for this character, or 0. */
static char short_escape(uint32_t character, const EtfChars *rest, const EtfQuoting *quoting)
{
    static const char letters[0x80] = {
        ['\a'] = 'a', ['\b'] = 'b', ['\t'] = 't',   ['\n'] = 'n',   ['\v'] = 'v',
        ['\f'] = 'f', ['\r'] = 'r', ['\x1B'] = 'e', ['\x7F'] = 'd',
    };
    if (!is_plain_ascii(character))
        return (char)(is_among(quoting->controls, character) ? letters[character] : 0);
    if (character == '\\' || character == (uint32_t)quoting->quote ||
        (character == '#' && quoting->interpolates && is_next(*rest, '{')))
        return (char)character;
    return 0;
}

size_t etf_bare_run(const uint8_t *bytes, size_t most)
{
    size_t run = 0;
    /* The quotes and '#' all stand between the space and '('. */
    while (run < most &&
           (bytes[run] >= '(' ? bytes[run] <= '~' && bytes[run] != '\\' : bytes[run] == ' '))
        run++;
    return run;
}

const uint8_t *etf_add_quoted(Text *text, EtfChars chars, const EtfQuoting *quoting)
{
    text_add_char(text, quoting->quote);
    if (chars.encoding != CHARS_LIST)
        add_bytes(text, &chars,
                  etf_bare_run(chars.at, MIN(text->room + 1, (size_t)(chars.end - chars.at))));
    for (uint32_t character; !text->cut && etf_next_char(&chars, &character);) {
        char letter = short_escape(character, &chars, quoting);
        if (letter)
            text_add_bytes(text, (char[]){ '\\', letter }, 2);
        else if (is_plain_ascii(character))
            text_add_char(text, (char)character);
        else
            add_safely(text, character, quoting->code_escape);
    }
    text_add_char(text, quoting->quote);
    return chars.at;
}
