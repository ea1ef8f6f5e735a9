/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "unit.h"

#include "analysis/storage/table.h"
#include "analysis/storage/texts.h"
#include "etf/hash.h"

static uint64_t hash_node(void *data G_GNUC_UNUSED, const EtfIdentifier *id)
{
    return etf_hash_atom(id->node) + id->creation;
}

static const struct {
    const uint8_t *left;
    size_t left_size;
    const uint8_t *right;
    size_t right_size;
    bool equal;
} pairs[] = {
    { BYTES("d\0\2\345r"), BYTES("w\3\303\245r"), true },
    { BYTES("a\7"), BYTES("n\1\0\7"), true },
    { BYTES("k\0\2hi"), BYTES("l\0\0\0\2ahaij"), true },
    { BYTES("gs\1n\0\0\0\5\0\0\0\0\1"), BYTES("Xw\1n\0\0\0\5\0\0\0\0\0\0\0\1"), true },
    { BYTES("t\0\0\0\2a\1t\0\0\0\2a\5ja\6ja\2a\3"), BYTES("t\0\0\0\2a\2a\3a\1t\0\0\0\2a\6ja\5j"),
      true },
    { BYTES("t\0\0\0\2a\1a\2a\3a\4"), BYTES("t\0\0\0\2a\1a\4a\3a\2"), false },
    { BYTES("h\2a\1a\2"), BYTES("h\2a\2a\1"), false },
    { BYTES("k\0\2hi"), BYTES("m\0\0\0\2hi"), false },
    { BYTES("m\0\0\0\1\0"), BYTES("m\0\0\0\2\0\0"), false },
    { BYTES("a\0"), BYTES("F\0\0\0\0\0\0\0\0"), false },
    { BYTES("gs\1n\0\0\0\5\0\0\0\0\1"), BYTES("gs\1n\0\0\0\5\0\0\0\0\2"), false },
};

START_TEST(hashes_are_equal_just_when_terms_are)
{
    EtfHasher hasher = { .node = hash_node };
    uint64_t left =
        etf_hash(&hasher, (EtfTerm){ pairs[_i].left, pairs[_i].left + pairs[_i].left_size });
    uint64_t right =
        etf_hash(&hasher, (EtfTerm){ pairs[_i].right, pairs[_i].right + pairs[_i].right_size });
    ck_assert_int_eq(left == right, pairs[_i].equal);
}
END_TEST

START_TEST(the_table_behaves_as_an_array)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint32_t model[500] = { 0 };
    Table table = { 0 };
    for (uint32_t round = 1; round < 50000; round++) {
        /* Keys that share their low bits collide. */
        uint64_t index = g_rand_int_range(random, 0, G_N_ELEMENTS(model)),
                 key = index << 32 | (index * 37 - 99) % 130;
        uint32_t id = g_rand_boolean(random) ? round : 0;
        if (table_get(&table, key) != model[index] || table_set(&table, key, id) != model[index])
            ck_abort_msg("round %u", round);
        model[index] = id;
    }
    table_clear(&table);
}
END_TEST

/* All these texts have one g_str_hash, so with that the test would run out of time. */
START_TEST(each_text_is_kept_once_however_alike_they_are)
{
    enum {
        PIECES = 16
    };
    g_autofree const char **kept = g_new(const char *, 1 << PIECES);
    Texts texts = { 0 };
    for (int round = 0; round < 2; round++) {
        for (int number = 0; number < 1 << PIECES; number++) {
            char text[2 * PIECES + 1] = { 0 };
            for (size_t piece = 0; piece < PIECES; piece++)
                memcpy(text + 2 * piece, number >> piece & 1 ? "ar" : "c0", 2);
            const char *copy = texts_keep(&texts, text);
            REQUIRE(strcmp(copy, text) == 0 && (round == 0 || copy == kept[number]));
            kept[number] = copy;
        }
    }
    texts_clear(&texts);
}
END_TEST

void add_analysis_tests(TCase *cases)
{
    add_table_test(cases, hashes_are_equal_just_when_terms_are, pairs);
    tcase_add_test(cases, the_table_behaves_as_an_array);
    tcase_add_test(cases, each_text_is_kept_once_however_alike_they_are);
}
