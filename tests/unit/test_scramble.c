/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "unit.h"

#include "cli/redact/scramble.h"

static const ScrambleKey key = { { UINT64_C(0x0706050403020100), UINT64_C(0x0f0e0d0c0b0a0908) } };

/* The example in appendix A of the SipHash paper. */
START_TEST(the_hash_is_siphash)
{
    const uint8_t message[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14 };
    ck_assert_uint_eq(scramble_hash(&key, message, sizeof message), UINT64_C(0xa129ca6149be45e5));
}
END_TEST

START_TEST(short_values_all_change_and_stay_apart)
{
    bool taken[256] = { false };
    for (int value = 0; value < 256; value++) {
        uint8_t byte = value;
        scramble(&key, &byte, 1, g_ascii_isprint(value));
        ck_assert(byte != value && !taken[byte]);
        ck_assert(g_ascii_isprint(byte) == g_ascii_isprint(value));
        taken[byte] = true;
    }
}
END_TEST

void add_scramble_tests(TCase *cases)
{
    tcase_add_test(cases, the_hash_is_siphash);
    tcase_add_test(cases, short_values_all_change_and_stay_apart);
}
