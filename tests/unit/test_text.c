/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "unit.h"

static const struct {
    size_t room;
    const char *kept;
} cuts[] = { { 7, "aéこb" }, { 6, "aéこ…" }, { 5, "aé…" }, { 3, "aé…" }, { 2, "a…" }, { 0, "…" } };

START_TEST(text_is_cut_between_characters)
{
    char *buffer = g_malloc(cuts[_i].room + TEXT_RESERVE);
    Text text = { .data = buffer, .room = cuts[_i].room };
    text_add(&text, "aéこ");
    text_add(&text, "b");
    ck_assert_str_eq(text_string(&text), cuts[_i].kept);
    g_free(buffer);
}
END_TEST

START_TEST(more_can_follow_a_part_that_was_cut)
{
    TEXT_ON_STACK(text, 20);
    Text part = text_part(&text, 3);
    text_add(&part, "abcdef");
    text_join(&text, &part);
    text_add(&text, " end");
    ck_assert_str_eq(text_string(&text), "abc… end");
}
END_TEST

static const struct {
    int64_t ns;
    const char *text;
} durations[] = {
    { 0, "0 ns" },
    { 999, "999 ns" },
    { 49000, "49 µs" },
    { 1050000, "1.05 ms" },
    { 12345678, "12.3 ms" },
    { 171077000, "171 ms" },
    { INT64_MAX, "9223372036 s" },
};

START_TEST(durations_take_the_unit_that_suits)
{
    TEXT_ON_STACK(text, 40);
    text_add_duration(&text, durations[_i].ns);
    ck_assert_str_eq(text_string(&text), durations[_i].text);
}
END_TEST

void add_text_tests(TCase *cases)
{
    add_table_test(cases, text_is_cut_between_characters, cuts);
    tcase_add_test(cases, more_can_follow_a_part_that_was_cut);
    add_table_test(cases, durations_take_the_unit_that_suits, durations);
}
