/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/story/outline.h"

#include <assert.h>

/* Deeper rows are indented no further, so that their quotes stay in sight. */
#define DEEPEST_INDENT 12

/* Words that are longer than this push their own frame to the right, and not those of the others.
 */
#define WIDEST_WORDS 36

static void clear_row(void *data)
{
    OutlineRow *row = data;
    g_free(row->words);
    g_free(row->quote);
    g_free(row->filter);
}

GArray *outline_new(void)
{
    GArray *outline = g_array_new(false, false, sizeof(OutlineRow));
    g_array_set_clear_func(outline, clear_row);
    return outline;
}

OutlineRow *outline_add(GArray *outline, uint32_t depth, const char *kind, FrameNumber frame,
                        const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    OutlineRow row = { depth, kind, g_strdup_vprintf(format, arguments), .frame = frame };
    va_end(arguments);
    g_array_append_val(outline, row);
    return &g_array_index(outline, OutlineRow, outline->len - 1);
}

static void add_figure(OutlineRow *row, Figure figure)
{
    size_t used = 0;
    while (used < MOST_FIGURES - 1 && row->figures[used].name)
        used++;
    assert(!row->figures[used].name);
    row->figures[used] = figure;
}

bool outline_has_figure(const OutlineRow *row, const char *name)
{
    for (size_t i = 0; i < MOST_FIGURES && row->figures[i].name; i++) {
        if (g_str_equal(row->figures[i].name, name))
            return true;
    }
    return false;
}

void outline_add_count(OutlineRow *row, const char *name, int64_t count)
{
    add_figure(row, (Figure){ name, count, false });
}

void outline_add_time(OutlineRow *row, const char *name, int64_t ns)
{
    if (ns >= 0)
        add_figure(row, (Figure){ name, ns, true });
}

void outline_hide_if_told(GArray *outline, guint section)
{
    bool is_told = true;
    for (guint i = section + 1; i < outline->len; i++) {
        const OutlineRow *row = &g_array_index(outline, OutlineRow, i);
        is_told &= row->depth != DEPTH_ITEM || row->is_told_elsewhere;
    }
    g_array_index(outline, OutlineRow, section).is_told_elsewhere = is_told;
}

void outline_drop_unquoted(GArray *outline)
{
    guint kept = 0;
    for (guint i = 0; i < outline->len; i++) {
        OutlineRow *rows = &g_array_index(outline, OutlineRow, 0), row = rows[i];
        if (row.quoter && (!row.quote || !*row.quote))
            continue;
        rows[i] = rows[kept];
        rows[kept++] = row;
    }
    g_array_set_size(outline, kept);
}

static int indent_of(const OutlineRow *row)
{
    return 2 * (int)MIN(row->depth, DEEPEST_INDENT);
}

static int width_of(const OutlineRow *row)
{
    return indent_of(row) + (int)g_utf8_strlen(row->words, -1);
}

typedef struct {
    OutlineSink *sink;
    void *data;
    bool has_lines;
} Page;

G_GNUC_PRINTF(4, 5)
static void write_line(Page *page, Tone tone, const char *prose, const char *lead_format, ...)
{
    va_list arguments;
    va_start(arguments, lead_format);
    g_autofree char *lead = g_strdup_vprintf(lead_format, arguments);
    va_end(arguments);
    page->sink(page->data, (OutlineLine){ tone, lead, prose });
    page->has_lines = true;
}

static void write_gap(Page *page)
{
    write_line(page, TONE_PLAIN, "", "%s", "");
}

static void write_words(Page *page, Tone tone, const OutlineRow *row)
{
    g_autofree char *prose = g_strconcat(row->words, row->is_guess ? " (guess)" : "", NULL);
    write_line(page, tone, prose, "%*s", indent_of(row), "");
}

/* The frames of an item's details stand in one column. `first` and `end` span those details. */
static void write_details(Page *page, const OutlineRow *first, const OutlineRow *end)
{
    int column = 0, digits = 0;
    for (const OutlineRow *row = first; row < end; row++) {
        if (row->frame && width_of(row) <= WIDEST_WORDS)
            column = MAX(column, width_of(row));
        digits = MAX(digits, g_snprintf(NULL, 0, "%u", row->frame));
    }
    for (const OutlineRow *row = first; row < end; row++) {
        if (!row->frame) {
            write_words(page, TONE_PLAIN, row);
            continue;
        }
        bool is_further_part = row->quoter && row > first && row[-1].frame == row->frame;
        g_autofree char *number =
            is_further_part ? g_strdup("")
                            : g_strdup_printf("#%u%s", row->frame, row->is_guess ? "?" : "");
        write_line(page, TONE_PLAIN, row->quote ? row->quote : "", "%*s%s%*s  %-*s ",
                   indent_of(row), "", row->words, MAX(column - width_of(row), 0), "", digits + 2,
                   number);
    }
}

static Tone tone_of_items(const OutlineRow *section)
{
    if (g_str_equal(section->kind, "problems"))
        return TONE_CRASH;
    return g_str_equal(section->kind, "warnings") ? TONE_SLOW : TONE_PLAIN;
}

void outline_write(const GArray *outline, OutlineSink *sink, void *data)
{
    Page page = { sink, data, false };
    Tone item_tone = TONE_PLAIN;
    bool has_marks = false;
    for (guint next = 0; next < outline->len;) {
        const OutlineRow *heading = &g_array_index(outline, OutlineRow, next++), *end = heading + 1;
        for (; next < outline->len && end->depth >= DEPTH_DETAIL; next++, end++)
            has_marks |= end->is_guess && end->frame && !heading->is_told_elsewhere;
        bool is_section = heading->depth == DEPTH_SECTION;
        if (is_section)
            item_tone = tone_of_items(heading);
        if (heading->is_told_elsewhere)
            continue;
        if (*heading->words && is_section && page.has_lines)
            write_gap(&page);
        if (*heading->words)
            write_words(&page, is_section ? TONE_HEADING : item_tone, heading);
        write_details(&page, heading + 1, end);
        /* A filter is there to be copied, so it is no prose. */
        if (heading->filter)
            write_line(&page, TONE_NOISE, "", "%*sFilter: %s", 2 * DEPTH_DETAIL, "",
                       heading->filter);
    }
    if (has_marks) {
        write_gap(&page);
        write_line(&page, TONE_PLAIN, "A frame with a question mark is a guess.", "%s", "");
    }
}

static void append_line(void *text, OutlineLine line)
{
    g_string_append_printf(text, "%s%s\n", line.lead, line.prose);
}

char *outline_text(const GArray *outline)
{
    GString *text = g_string_new(NULL);
    outline_write(outline, append_line, text);
    return g_string_free(text, false);
}
