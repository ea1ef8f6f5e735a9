/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "unit.h"

#include "etf/bytes.h"

#define LONGEST 100

START_TEST(a_needle_is_found_at_every_place_and_only_whole)
{
    const char *needle = "abcdefghi";
    const size_t length = _i;
    for (size_t size = length; size <= LONGEST; size++) {
        for (size_t at = 0; at + length <= size; at++) {
            uint8_t *bytes = g_malloc0(size);
            memcpy(bytes + at, needle, length);
            REQUIRE(bytes_contain(bytes, size, needle, length));
            bytes[at + size % length] = '?';
            REQUIRE(!bytes_contain(bytes, size, needle, length));
            g_free(bytes);
        }
    }
}
END_TEST

void add_bytes_tests(TCase *cases)
{
    tcase_add_loop_test(cases, a_needle_is_found_at_every_place_and_only_whole, 1, 10);
}
