/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/log_text.h"

#include "etf/term.h"
#include "syntax/escape.h"

#include <glib.h>

/* A walk through the characters of a deep list. */
typedef struct {
    EtfReader reader;
    EtfChars piece; /* the binary, string or atom that is being read */
} Chardata;

static bool next_character(Chardata *data, uint32_t *character)
{
    for (EtfToken token; !etf_next_char(&data->piece, character);) {
        if (!etf_next(&data->reader, &token))
            return false;
        if (token.kind == ETF_INTEGER) {
            bool is_valid = token.integer >= 0 && token.integer <= ETF_LAST_CHARACTER;
            *character = is_valid ? (uint32_t)token.integer : '?';
            return true;
        }
        if (token.kind == ETF_BINARY || token.kind == ETF_BYTE_LIST)
            data->piece = etf_token_chars(&token, token.end);
        else if (token.kind == ETF_ATOM)
            data->piece = etf_atom_chars(token.atom);
    }
    return true;
}

/* Line ends and the indentation after them become one space. */
static void add_character(Text *text, uint32_t character)
{
    bool is_blank = character == ' ' || character == '\n' || character == '\r' || character == '\t';
    if (!is_blank)
        etf_add_escaped_char(text, character);
    else if (text->length > 0 && text->data[text->length - 1] != ' ')
        text_add_char(text, ' ');
}

static void trim(Text *text)
{
    if (!text->cut && text->length > 0 && text->data[text->length - 1] == ' ') {
        text->length--;
        text->room++;
    }
}

static void add_characters(Text *text, Chardata data)
{
    for (uint32_t character; !text->cut && next_character(&data, &character);)
        add_character(text, character);
}

static void add_trimmed(Text *text, Chardata data)
{
    Text part = text_part(text, text->room);
    add_characters(&part, data);
    trim(&part);
    text_join(text, &part);
}

void trace_add_chardata(Text *text, EtfTerm chardata)
{
    add_trimmed(text, (Chardata){ .reader = etf_reader(chardata) });
}

void trace_add_line(Text *text, EtfTerm bytes)
{
    add_trimmed(text, (Chardata){ .piece = { bytes.start, bytes.end, .encoding = CHARS_UTF8 } });
}

/* A list of small integers is encoded as a string, and so has no terms for its elements. */
typedef struct {
    EtfElements elements;
    const uint8_t *bytes;
    uint32_t bytes_left;
    uint8_t small_integer[2];
} Arguments;

static Arguments arguments_of(EtfTerm list)
{
    EtfToken string;
    if (etf_match(list, ETF_BYTE_LIST, &string))
        return (Arguments){ .bytes = string.data.bytes, .bytes_left = string.count };
    return (Arguments){ .elements = etf_elements(list) };
}

/* Absent if there are no more. It is valid until the next call. */
static EtfTerm next_argument(Arguments *arguments)
{
    EtfTerm argument = { 0 };
    if (arguments->bytes_left == 0) {
        etf_next_element(&arguments->elements, &argument);
        return argument;
    }
    arguments->bytes_left--;
    arguments->small_integer[0] = TAG_SMALL_INTEGER_EXT;
    arguments->small_integer[1] = *arguments->bytes++;
    return (EtfTerm){ arguments->small_integer, arguments->small_integer + 2 };
}

/* Reads up to the letter that ends ~Width.Precision.PadModifiersLetter. A * takes an argument. */
static uint32_t read_control(Chardata *format, Arguments *arguments)
{
    uint32_t character;
    for (int dots = 0; next_character(format, &character);) {
        if (character == '.' && ++dots == 2 && next_character(format, &character) &&
            character != '*')
            continue;
        if (character == '*' || character == 'K')
            next_argument(arguments);
        else if (character == 0 || character > 127 || !strchr("-.0123456789tlk", (int)character))
            return character;
    }
    return 'n';
}

static void add_control(Text *text, uint32_t letter, Arguments *arguments, const EtfStyle *style)
{
    if (letter == '~' || letter == 'n') {
        add_character(text, letter == 'n' ? '\n' : '~');
        return;
    }
    EtfTerm argument = next_argument(arguments);
    if (letter == 's' || letter == 'c')
        add_characters(text, (Chardata){ .reader = etf_reader(argument) });
    else if (letter != 'i' && argument.start)
        etf_print(text, argument, style);
    /* These take a depth or a prefix as well. */
    if (letter == 'P' || letter == 'W' || letter == 'X' || letter == 'x')
        next_argument(arguments);
}

void trace_add_formatted(Text *text, EtfTerm format_string, EtfTerm list, const EtfStyle *style)
{
    Text part = text_part(text, text->room);
    Chardata format = { .reader = etf_reader(format_string) };
    Arguments arguments = arguments_of(list);
    for (uint32_t character; !part.cut && next_character(&format, &character);) {
        if (character == '~')
            add_control(&part, read_control(&format, &arguments), &arguments, style);
        else
            add_character(&part, character);
    }
    trim(&part);
    text_join(text, &part);
}
