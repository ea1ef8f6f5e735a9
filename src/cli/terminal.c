/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/terminal.h"

#include "platform/platform.h"

/* Further lines start below the prose if that leaves so many columns, and room for each word. */
#define NARROWEST_PROSE 24

/* Otherwise, and if the lead is only an indent, they start so much further in than the first. */
#define HANGING_INDENT 3

Terminal terminal_of(FILE *stream)
{
    const char *no_colour = g_getenv("NO_COLOR");
    if (!platform_is_terminal(stream))
        return (Terminal){ 0 };
    return (Terminal){ !(no_colour && *no_colour) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
                       platform_terminal_width(stream) };
}

/* Moves `at` past one character, or one byte that is none. */
static gunichar next_character(const char **at, const char *end)
{
    gunichar character = g_utf8_get_char_validated(*at, end - *at);
    bool is_valid = g_unichar_validate(character);
    *at = is_valid ? g_utf8_next_char(*at) : *at + 1;
    return is_valid && !g_unichar_iscntrl(character) ? character : 0xFFFD;
}

static void add_harmless(GString *out, const char *at, const char *end)
{
    while (at < end) {
        const char *start = at;
        while (at < end && *at >= ' ' && *at <= '~')
            at++;
        g_string_append_len(out, start, at - start);
        if (at < end)
            g_string_append_unichar(out, next_character(&at, end));
    }
}

void terminal_add(GString *out, Terminal terminal, Tone tone, const char *text, size_t size)
{
    /* These are the terminal's own colours, which suit its background. */
    static const char *const colours[TONE_COUNT] = {
        [TONE_HEADING] = "\033[1m",     [TONE_CRASH] = "\033[1;31m", [TONE_LOSS] = "\033[1;35m",
        [TONE_UNANSWERED] = "\033[31m", [TONE_ERROR] = "\033[1;33m", [TONE_SLOW] = "\033[33m",
        [TONE_NOISE] = "\033[2m",       [TONE_REQUEST] = "\033[36m", [TONE_LIFE] = "\033[32m",
    };
    const char *colour = terminal.has_colour && size > 0 ? colours[tone] : NULL;
    if (colour)
        g_string_append(out, colour);
    add_harmless(out, text, text + size);
    if (colour)
        g_string_append(out, "\033[0m");
}

/* The bytes of as many whole words as fit, and at least of the first. */
static size_t fitting_size(const char *prose, size_t room)
{
    size_t size = 0;
    for (size_t columns = 0; prose[size];) {
        size_t word = strspn(prose + size, " ");
        word += strcspn(prose + size + word, " ");
        columns += text_columns(prose + size, word);
        if (columns > room && size > 0)
            break;
        size += word;
    }
    return size;
}

static size_t widest_word(const char *prose)
{
    size_t widest = 0;
    for (size_t size; *prose; prose += size + strspn(prose + size, " ")) {
        size = strcspn(prose, " ");
        widest = MAX(widest, text_columns(prose, size));
    }
    return widest;
}

void terminal_add_line(GString *out, Terminal terminal, Tone tone, const char *lead,
                       const char *prose)
{
    size_t width = terminal.width ? terminal.width : SIZE_MAX;
    size_t column = text_columns(lead, strlen(lead)), margin = strspn(lead, " ");
    bool is_table = lead[margin] && column + MAX(NARROWEST_PROSE, widest_word(prose)) <= width;
    size_t indent = is_table ? column : margin + (margin > 0 ? HANGING_INDENT : 0);
    terminal_add(out, terminal, lead[margin] ? tone : TONE_PLAIN, lead, strlen(lead));
    for (bool is_below_lead = false;; is_below_lead = true, column = indent) {
        size_t room = text_room_left(width, column), size = fitting_size(prose, room);
        /* A word that is too wide beside the lead may fit below it. */
        if (!is_below_lead && lead[margin] && indent < column && text_columns(prose, size) > room)
            size = 0;
        terminal_add(out, terminal, tone, prose, size);
        g_string_append_c(out, '\n');
        prose += size + strspn(prose + size, " ");
        if (!*prose)
            break;
        g_string_append_printf(out, "%*s", (int)indent, "");
    }
}
