/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/text.h"

#include <glib.h>

void text_cut(Text *text, const char *bytes, size_t size)
{
    if (text->cut)
        return;
    size_t fits = MIN(size, text->room);
    while (fits > 0 && fits < size && (bytes[fits] & 0xC0) == 0x80)
        fits--;
    memcpy(text->data + text->length, bytes, fits);
    memcpy(text->data + text->length + fits, TEXT_ELLIPSIS, TEXT_RESERVE);
    text->length += fits + strlen(TEXT_ELLIPSIS);
    text->room = 0;
    text->cut = true;
}

void text_add_unichar(Text *text, uint32_t character)
{
    char utf8[6];
    text_add_bytes(text, utf8, (size_t)g_unichar_to_utf8(character, utf8));
}

void text_add_uint(Text *text, uint64_t number)
{
    if (number < 10) {
        text_add_char(text, (char)('0' + number));
        return;
    }
    char spare[20];
    size_t size = 2;
    for (uint64_t power = 100; size < sizeof spare && number >= power; power *= 10)
        size++;
    /* The digits go straight into the text if they fit, since copying bytes that were just written
     * one by one is slow. */
    char *digits = size <= text->room ? text->data + text->length : spare;
    for (size_t i = size; i-- > 0; number /= 10)
        digits[i] = (char)('0' + number % 10);
    if (digits == spare) {
        text_cut(text, spare, size);
        return;
    }
    text->length += size;
    text->room -= size;
}

void text_add_int(Text *text, int64_t number)
{
    if (number < 0)
        text_add_char(text, '-');
    text_add_uint(text, number < 0 ? 0 - (uint64_t)number : (uint64_t)number);
}

void text_add_duration(Text *text, int64_t nanoseconds)
{
    static const struct {
        int64_t size;
        const char *name;
    } units[] = { { 1000000000, " s" }, { 1000000, " ms" }, { 1000, " µs" }, { 1, " ns" } };

    size_t unit = 0;
    while (nanoseconds < units[unit].size && unit + 1 < G_N_ELEMENTS(units))
        unit++;
    int64_t whole = nanoseconds / units[unit].size;
    int64_t hundredths = nanoseconds % units[unit].size * 100 / units[unit].size;
    text_add_int(text, whole);
    if (whole < 100 && hundredths > 0) {
        char decimals[] = { '.', (char)('0' + hundredths / 10), (char)('0' + hundredths % 10) };
        text_add_bytes(text, decimals, whole < 10 ? 3 : 2);
    }
    text_add(text, units[unit].name);
}

static size_t columns_of_character(const char *at)
{
    if ((guchar)*at < 0x80)
        return 1;
    gunichar character = g_utf8_get_char(at);
    return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
}

size_t text_columns(const char *bytes, size_t size)
{
    size_t columns = 0;
    for (const char *at = bytes; at < bytes + size; at = g_utf8_next_char(at))
        columns += columns_of_character(at);
    return columns;
}

void text_add_fitted(Text *text, const char *bytes, size_t size, size_t columns)
{
    if (size <= columns || text_columns(bytes, size) <= columns) {
        text_add_bytes(text, bytes, size);
        return;
    }
    const char *end = bytes;
    for (size_t used = 1; (used += columns_of_character(end)) <= columns;)
        end = g_utf8_next_char(end);
    text_add_bytes(text, bytes, (size_t)(end - bytes));
    text_add(text, TEXT_ELLIPSIS);
}

Text text_part(const Text *text, size_t size)
{
    return (
        Text){ .data = text->data + text->length, .room = MIN(size, text->room), .cut = text->cut };
}

void text_join(Text *text, const Text *part)
{
    /* A part can be longer than the room only by its ellipsis, which then lies in the reserve of
     * `text`. There is no space for a second one, so `text` counts as cut too. */
    if (part->length > text->room)
        text->cut = true;
    text->length += part->length;
    text->room -= MIN(part->length, text->room);
}
