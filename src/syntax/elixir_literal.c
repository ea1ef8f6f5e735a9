/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/elixir_literal.h"

#include "etf/term.h"
#include "syntax/escape.h"

#include <glib.h>

#define LAST_YEAR 9999
#define MICROSECOND_DIGITS 6
#define SECONDS_PER_DAY 86400

/* How many entries each part of a struct has. Every calendar type has a name and a calendar. */
enum {
    CALENDAR_ENTRIES = 2,
    DATE_ENTRIES = 3,
    TIME_ENTRIES = 4,
    ZONE_ENTRIES = 4,
    RANGE_ENTRIES = 4,
};

/* Holds a date and a time. */
#define MOMENT_SIZE 40

static bool has_entries(EtfTerm map, uint32_t count)
{
    EtfToken token;
    return etf_match(map, ETF_MAP, &token) && token.count == count;
}

static bool get_integer(EtfTerm term, int64_t least, int64_t most, int64_t *value)
{
    EtfToken token;
    if (!etf_match(term, ETF_INTEGER, &token))
        return false;
    *value = token.integer;
    return *value >= least && *value <= most;
}

static bool is_string(EtfTerm term, const char *ascii)
{
    EtfToken token;
    return etf_match(term, ETF_BINARY, &token) && token.data.last_bits == 8 &&
           token.count == strlen(ascii) && memcmp(token.data.bytes, ascii, token.count) == 0;
}

static void add_padded(Text *text, const char *before, int64_t number, int width)
{
    char digits[24];
    g_snprintf(digits, sizeof digits, "%0*d", width, (int)number);
    text_add(text, before);
    text_add(text, digits);
}

static bool add_date(Text *text, EtfTerm map)
{
    int64_t year, month, day;
    /* GLib knows no year before 1, but leap years repeat every 400. */
    if (!get_integer(etf_lookup(map, "year"), -LAST_YEAR, LAST_YEAR, &year) ||
        !get_integer(etf_lookup(map, "month"), 1, 12, &month) ||
        !get_integer(etf_lookup(map, "day"), 1,
                     g_date_get_days_in_month((GDateMonth)month, (GDateYear)(2000 + year % 400)),
                     &day))
        return false;
    add_padded(text, year < 0 ? "-" : "", ABS(year), 4);
    add_padded(text, "-", month, 2);
    add_padded(text, "-", day, 2);
    return true;
}

static bool add_time(Text *text, EtfTerm map)
{
    int64_t hour, minute, second, fraction, digits;
    EtfTerm microsecond[2];
    if (!get_integer(etf_lookup(map, "hour"), 0, 23, &hour) ||
        !get_integer(etf_lookup(map, "minute"), 0, 59, &minute) ||
        !get_integer(etf_lookup(map, "second"), 0, 59, &second) ||
        !etf_tuple(etf_lookup(map, "microsecond"), microsecond, 2) ||
        !get_integer(microsecond[0], 0, G_USEC_PER_SEC - 1, &fraction) ||
        !get_integer(microsecond[1], 0, MICROSECOND_DIGITS, &digits))
        return false;
    for (int64_t place = digits; place < MICROSECOND_DIGITS; place++, fraction /= 10) {
        if (fraction % 10 != 0)
            return false;
    }
    add_padded(text, "", hour, 2);
    add_padded(text, ":", minute, 2);
    add_padded(text, ":", second, 2);
    if (digits > 0)
        add_padded(text, ".", fraction, (int)digits);
    return true;
}

static bool add_date_and_time(Text *text, EtfTerm map)
{
    if (!add_date(text, map))
        return false;
    text_add_char(text, ' ');
    return add_time(text, map);
}

/* Adds `open` and the digits, which `add_digits` may give up on half way. */
static bool add_moment(Text *text, EtfTerm map, uint32_t entries, const char *open,
                       bool (*add_digits)(Text *text, EtfTerm map), const char *close)
{
    TEXT_ON_STACK(digits, MOMENT_SIZE);
    if (!has_entries(map, CALENDAR_ENTRIES + entries) ||
        !etf_is_atom(etf_lookup(map, "calendar"), "Elixir.Calendar.ISO") ||
        !add_digits(&digits, map))
        return false;
    text_add(text, open);
    text_add(text, text_string(&digits));
    text_add(text, close);
    return true;
}

bool elixir_add_date(Text *text, EtfTerm map, const EtfStyle *style G_GNUC_UNUSED)
{
    return add_moment(text, map, DATE_ENTRIES, "~D[", add_date, "]");
}

bool elixir_add_time(Text *text, EtfTerm map, const EtfStyle *style G_GNUC_UNUSED)
{
    return add_moment(text, map, TIME_ENTRIES, "~T[", add_time, "]");
}

bool elixir_add_naive_datetime(Text *text, EtfTerm map, const EtfStyle *style G_GNUC_UNUSED)
{
    return add_moment(text, map, DATE_ENTRIES + TIME_ENTRIES, "~N[", add_date_and_time, "]");
}

bool elixir_add_datetime(Text *text, EtfTerm map, const EtfStyle *style)
{
    const uint32_t entries = DATE_ENTRIES + TIME_ENTRIES + ZONE_ENTRIES;
    EtfTerm zone = etf_lookup(map, "time_zone"), abbreviation = etf_lookup(map, "zone_abbr");
    int64_t standard, summer;
    if (!get_integer(etf_lookup(map, "utc_offset"), -SECONDS_PER_DAY, SECONDS_PER_DAY, &standard) ||
        !get_integer(etf_lookup(map, "std_offset"), -SECONDS_PER_DAY, SECONDS_PER_DAY, &summer))
        return false;
    if (standard == 0 && summer == 0 && is_string(zone, "Etc/UTC") &&
        is_string(abbreviation, "UTC"))
        return add_moment(text, map, entries, "~U[", add_date_and_time, "Z]");

    /* The form for other zones is no source, so it is only for those who print as a shell does. */
    EtfToken names[2];
    if (!style->local_node.bytes || !etf_match(abbreviation, ETF_BINARY, &names[0]) ||
        !etf_match(zone, ETF_BINARY, &names[1]) ||
        !add_moment(text, map, entries, "#DateTime<", add_date_and_time, ""))
        return false;
    int64_t offset = standard + summer;
    add_padded(text, offset < 0 ? "-" : "+", ABS(offset) / 3600, 2);
    add_padded(text, ":", ABS(offset) / 60 % 60, 2);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        text_add_char(text, ' ');
        etf_add_escaped(text, etf_token_chars(&names[i], names[i].end));
    }
    text_add_char(text, '>');
    return true;
}

bool elixir_add_range(Text *text, EtfTerm map, const EtfStyle *style G_GNUC_UNUSED)
{
    int64_t first, last, step;
    if (!has_entries(map, RANGE_ENTRIES) ||
        !get_integer(etf_lookup(map, "first"), INT64_MIN, INT64_MAX, &first) ||
        !get_integer(etf_lookup(map, "last"), INT64_MIN, INT64_MAX, &last) ||
        !get_integer(etf_lookup(map, "step"), INT64_MIN, INT64_MAX, &step) || step == 0)
        return false;
    text_add_int(text, first);
    text_add(text, "..");
    text_add_int(text, last);
    if (step != 1 || first > last) {
        text_add(text, "//");
        text_add_int(text, step);
    }
    return true;
}

/* Elixir 1.14 keeps a regex's modifiers as they were written. Later ones keep the options that they
 * stand for, last modifier first. */
static bool get_modifiers(EtfTerm options, Text *letters)
{
    static const struct {
        const char *option;
        const char *partner; /* the option that must follow it, as Erlang spells that */
        char letter;
    } modifiers[] = {
        { "caseless", NULL, 'i' },
        { "multiline", NULL, 'm' },
        { "extended", NULL, 'x' },
        { "firstline", NULL, 'f' },
        { "ungreedy", NULL, 'U' },
        { "unicode", "ucp", 'u' },
        { "dotall", "{newline,anycrlf}", 's' },
    };
    EtfToken token;
    if (etf_match(options, ETF_BINARY, &token)) {
        text_add_bytes(letters, token.data.bytes, token.count);
        return strspn(text_string(letters), "imxfUus") == token.count;
    }
    EtfElements elements = etf_elements(options);
    for (EtfTerm option; etf_next_element(&elements, &option);) {
        size_t i = 0;
        while (i < G_N_ELEMENTS(modifiers) && !etf_is_atom(option, modifiers[i].option))
            i++;
        if (i == G_N_ELEMENTS(modifiers))
            return false;
        if (modifiers[i].partner) {
            TEXT_ON_STACK(partner, 32);
            if (etf_next_element(&elements, &option))
                etf_print(&partner, option, &etf_plain_style);
            if (strcmp(text_string(&partner), modifiers[i].partner) != 0)
                return false;
        }
        text_add_char(letters, modifiers[i].letter);
    }
    text_string(letters);
    g_strreverse(letters->data);
    return !letters->cut && (letters->length > 0 || etf_is(options, ETF_NIL));
}

/* Inside a sigil there is no way to write a control, an interpolation or an escaped slash that
 * gives the same source back. Looks no further than the text has room for. */
static bool fits_sigil(const EtfToken *source, size_t room)
{
    EtfChars chars = etf_token_chars(source, source->end);
    uint32_t previous = 0;
    for (uint32_t character; room-- > 0 && etf_next_char(&chars, &character);) {
        TEXT_ON_STACK(shown, 16);
        etf_add_escaped_char(&shown, character);
        bool needs_escape = shown.length > 1 && shown.data[0] == '\\';
        if (needs_escape || (previous == '#' && character == '{') ||
            (previous == '\\' && character == '/'))
            return false;
        previous = previous == '\\' && character == '\\' ? 0 : character;
    }
    return previous != '\\' && source->data.last_bits == 8;
}

bool elixir_add_regex(Text *text, EtfTerm map, const EtfStyle *style G_GNUC_UNUSED)
{
    TEXT_ON_STACK(modifiers, 16);
    EtfToken source;
    if (!etf_match(etf_lookup(map, "source"), ETF_BINARY, &source) ||
        !get_modifiers(etf_lookup(map, "opts"), &modifiers) || !fits_sigil(&source, text->room + 1))
        return false;
    text_add(text, "~r/");
    EtfChars chars = etf_token_chars(&source, source.end);
    for (uint32_t character; !text->cut && etf_next_char(&chars, &character);) {
        if (character == '/')
            text_add_char(text, '\\');
        etf_add_escaped_char(text, character);
    }
    text_add_char(text, '/');
    text_add(text, text_string(&modifiers));
    return true;
}
