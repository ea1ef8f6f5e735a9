/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/pattern/scanner.h"

#include "syntax/escape.h"

#include <math.h>

#define FOUND_SIZE 20
#define LARGEST_BASE 36

void scan_fail(Scanner *scanner, const char *where, const char *format, ...)
{
    if (!scanner->fault) {
        va_list arguments;
        va_start(arguments, format);
        scanner->fault = g_strdup_vprintf(format, arguments);
        va_end(arguments);
        scanner->fault_at = where;
        scanner->reached = scanner->at;
    }
    scanner->at += strlen(scanner->at);
}

void scan_fail_expecting(Scanner *scanner, const char *what)
{
    const char *at = scan_next(scanner);
    TEXT_ON_STACK(found, FOUND_SIZE);
    etf_add_name(&found, (EtfAtom){ (const uint8_t *)at, (uint32_t)strlen(at), false });
    if (*at)
        scan_fail(scanner, at, "expected %s, but found '%s'", what, text_string(&found));
    else
        scan_fail(scanner, at, "expected %s, but the pattern ends", what);
}

const char *scan_next(Scanner *scanner)
{
    while (g_ascii_isspace(*scanner->at))
        scanner->at++;
    return scanner->at;
}

static bool starts_word(const char *at)
{
    return *at == '_' || g_unichar_isalpha(g_utf8_get_char(at));
}

static bool continues_word(const char *at)
{
    return starts_word(at) || g_ascii_isdigit(*at) || *at == '@';
}

bool scan_sees(Scanner *scanner, const char *symbol)
{
    const char *at = scan_next(scanner);
    size_t size = strlen(symbol);
    return strncmp(at, symbol, size) == 0 && !(starts_word(symbol) && continues_word(at + size));
}

bool scan_take(Scanner *scanner, const char *symbol)
{
    if (!scan_sees(scanner, symbol))
        return false;
    scanner->at += strlen(symbol);
    return true;
}

void scan_expect(Scanner *scanner, const char *symbol)
{
    if (scan_take(scanner, symbol))
        return;
    g_autofree char *quoted = g_strdup_printf("'%s'", symbol);
    scan_fail_expecting(scanner, quoted);
}

bool scan_next_item(Scanner *scanner, bool is_first, const char *close)
{
    if (scan_take(scanner, close))
        return false;
    if (!is_first && !scan_take(scanner, ",")) {
        g_autofree char *choice = g_strdup_printf("',' or '%s'", close);
        scan_fail_expecting(scanner, choice);
    }
    return !scanner->fault;
}

char *scan_word(Scanner *scanner)
{
    const char *start = scan_next(scanner), *end = start;
    if (!starts_word(start))
        return NULL;
    while (continues_word(end))
        end = g_utf8_next_char(end);
    if (scanner->is_elixir && (*end == '?' || (*end == '!' && end[1] != '=')))
        end++;
    scanner->at = end;
    return g_strndup(start, (size_t)(end - start));
}

/* LARGEST_BASE for a character that is a digit in no base. */
static unsigned digit_value(char character)
{
    if (g_ascii_isdigit(character))
        return (unsigned)(character - '0');
    return g_ascii_isalpha(character) ? (unsigned)(g_ascii_tolower(character) - 'a' + 10)
                                      : LARGEST_BASE;
}

/* Reads the number in an escape, which has from `least` to `most` digits. */
static uint32_t take_code(Scanner *scanner, unsigned base, unsigned least, unsigned most)
{
    const char *start = scanner->at;
    uint32_t code = 0;
    unsigned count = 0;
    for (; count < most && digit_value(*scanner->at) < base; count++)
        code = code * base + digit_value(*scanner->at++);
    if (count >= least && g_unichar_validate(code))
        return code;
    scan_fail(scanner, start, "this escape is no character's number");
    return 0;
}

static uint32_t take_hex_escape(Scanner *scanner, char letter)
{
    if (*scanner->at == '{') {
        scanner->at++;
        uint32_t code = take_code(scanner, 16, 1, 7);
        scan_expect(scanner, "}");
        return code;
    }
    if (letter == 'u')
        return take_code(scanner, 16, 4, 4);
    return take_code(scanner, 16, 2, 2) | (scanner->is_elixir ? ETF_NOT_A_CHAR : 0);
}

static uint32_t take_plain_character(Scanner *scanner)
{
    uint32_t character = g_utf8_get_char(scanner->at);
    if (character == 0)
        scan_fail_expecting(scanner, "a character");
    else
        scanner->at = g_utf8_next_char(scanner->at);
    return character;
}

static uint32_t take_character(Scanner *scanner)
{
    static const char letters[] = "bdefnrstv", meanings[] = "\b\177\033\f\n\r \t\v";
    uint32_t character = take_plain_character(scanner);
    if (character != '\\')
        return character;
    char letter = *scanner->at;
    if (!scanner->is_elixir && digit_value(letter) < 8)
        return take_code(scanner, 8, 1, 3);
    character = take_plain_character(scanner);
    const char *known = letter ? strchr(letters, letter) : NULL;
    if (known)
        return (uint32_t)meanings[known - letters];
    if (letter == 'x' || (letter == 'u' && scanner->is_elixir))
        return take_hex_escape(scanner, letter);
    if (scanner->is_elixir)
        return letter == 'a' ? '\a' : letter == '0' ? 0 : character;
    return letter == '^' ? take_plain_character(scanner) % 32 : character;
}

GArray *scan_quoted(Scanner *scanner)
{
    GArray *characters = g_array_new(false, false, sizeof(uint32_t));
    const char *start = scan_next(scanner);
    take_plain_character(scanner);
    while (*scanner->at && *scanner->at != *start) {
        if (scanner->is_elixir && strncmp(scanner->at, "#{", 2) == 0)
            scan_fail(scanner, scanner->at, "a pattern cannot interpolate; write \\#{");
        uint32_t character = take_character(scanner);
        g_array_append_val(characters, character);
    }
    if (*scanner->at)
        scanner->at++;
    else
        scan_fail(scanner, start, "this quote is not closed");
    return characters;
}

GString *scan_quoted_bytes(Scanner *scanner)
{
    g_autoptr(GArray) characters = scan_quoted(scanner);
    GString *bytes = g_string_new(NULL);
    for (guint i = 0; i < characters->len; i++) {
        uint32_t character = g_array_index(characters, uint32_t, i);
        if (character & ETF_NOT_A_CHAR)
            g_string_append_c(bytes, (char)(character & UINT8_MAX));
        else
            g_string_append_unichar(bytes, character);
    }
    return bytes;
}

/* An underscore may stand between two digits. */
static const char *skip_digits(const char *at, unsigned base)
{
    while (digit_value(*at) < base)
        at += at[1] == '_' && digit_value(at[2]) < base ? 2 : 1;
    return at;
}

/* Reads a prefix such as 16# or 0x, if there is one. */
static unsigned take_base(Scanner *scanner)
{
    const char *at = scanner->at;
    if (scanner->is_elixir) {
        unsigned base = at[0] != '0'   ? 10
                        : at[1] == 'x' ? 16
                        : at[1] == 'o' ? 8
                        : at[1] == 'b' ? 2
                                       : 10;
        scanner->at += base == 10 ? 0 : 2;
        return base;
    }
    char *end;
    uint64_t base = g_ascii_strtoull(at, &end, 10);
    if (*end != '#' || base < 2 || base > LARGEST_BASE)
        return 10;
    scanner->at = end + 1;
    return (unsigned)base;
}

/* `point` is where the decimal point stands. */
static double take_float(Scanner *scanner, const char *point)
{
    const char *start = scanner->at, *end = skip_digits(point + 1, 10);
    if (*end == 'e' || *end == 'E') {
        const char *exponent = end + 1 + (end[1] == '-' || end[1] == '+');
        end = g_ascii_isdigit(*exponent) ? skip_digits(exponent, 10) : end;
    }
    g_autoptr(GString) text = g_string_new_len(start, end - start);
    g_string_replace(text, "_", "", 0);
    double real = g_ascii_strtod(text->str, NULL);
    scanner->at = end;
    if (!isfinite(real))
        scan_fail(scanner, start, "this number is too large for a float");
    return real;
}

/* `digits` is a little-endian number in base 256. */
static void append_digit(GByteArray *digits, unsigned base, unsigned digit)
{
    unsigned carry = digit;
    for (guint i = 0; i < digits->len; i++, carry >>= 8) {
        carry += digits->data[i] * base;
        digits->data[i] = (uint8_t)carry;
    }
    if (carry > 0)
        g_byte_array_append(digits, &(uint8_t){ (uint8_t)carry }, 1);
}

/* As the term reader does, this makes a bignum only of what does not fit 64 signed bits. */
static EtfToken integer_of(const GByteArray *digits, bool negative)
{
    uint64_t magnitude = 0;
    for (guint i = MIN(digits->len, 8); i-- > 0;)
        magnitude = magnitude << 8 | digits->data[i];
    if (digits->len <= 8 && magnitude <= (uint64_t)INT64_MAX + negative)
        return (EtfToken){ ETF_INTEGER,
                           .integer = (int64_t)(negative ? 0 - magnitude : magnitude) };
    return (EtfToken){ ETF_BIGNUM, digits->len, .data = { digits->data, 8, negative } };
}

bool scan_number(Scanner *scanner, EtfToken *number, GByteArray *digits)
{
    if (scan_take(scanner, scanner->is_elixir ? "?" : "$")) {
        *number = (EtfToken){ ETF_INTEGER, .integer = take_character(scanner) & ~ETF_NOT_A_CHAR };
        return true;
    }
    bool negative = *scanner->at == '-', has_sign = negative || *scanner->at == '+';
    if (!g_ascii_isdigit(scanner->at[has_sign]))
        return false;
    scanner->at += has_sign;
    unsigned base = take_base(scanner);
    const char *end = skip_digits(scanner->at, base);
    if (base == 10 && end > scanner->at && *end == '.' && g_ascii_isdigit(end[1])) {
        double real = take_float(scanner, end);
        *number = (EtfToken){ ETF_FLOAT, .real = negative ? -real : real };
        return true;
    }
    if (end == scanner->at)
        scan_fail_expecting(scanner, "a digit");
    for (; scanner->at < end; scanner->at++) {
        if (*scanner->at != '_')
            append_digit(digits, base, digit_value(*scanner->at));
    }
    *number = integer_of(digits, negative);
    return true;
}
