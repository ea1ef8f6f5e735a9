/* The encodings are built from the external term format's specification.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "unit.h"

#include "syntax/print.h"

#include <zlib.h>

#define NODE "w\3a@h"
#define U32(last) "\0\0\0" last
#define PID "X" NODE U32("\5") U32("\6") U32("\7")

static const struct {
    const uint8_t *bytes;
    size_t size;
    const char *text;
} terms[] = {
    { BYTES("a\377"), "255" },
    { BYTES("b\377\377\377\376"), "-2" },
    { BYTES("n\10\1\0\0\0\0\0\0\0\200"), "-9223372036854775808" },
    { BYTES("n\10\0\0\0\0\0\0\0\0\200"), "9223372036854775808" },
    { BYTES("o" U32("\11") "\1\0\0\0\0\0\0\0\0\1"), "-18446744073709551616" },
    { BYTES("F\200\0\0\0\0\0\0\0"), "-0.0" },
    { BYTES("F\77\271\231\231\231\231\231\232"), "0.1" },
    { BYTES("c1.50000000000000000000e+20\0\0\0\0\0"), "1.5e20" },
    { BYTES("d\0\2\345r"), "'år'" },
    { BYTES("s\2ok"), "ok" },
    { BYTES("v\0\3\303\245r"), "'år'" },
    { BYTES("w\3end"), "'end'" },
    { BYTES("w\5\33\377\0'\n"), "'\\x{1B}\\x{FF}\\x{00}\\'\\n'" },
    { BYTES("w\3\342\200\256"), "'\\x{202E}'" },
    { BYTES("i" U32("\2") "jh\0"), "{[],{}}" },
    { BYTES("k\0\2hi"), "\"hi\"" },
    { BYTES("k\0\2\1\2"), "[1,2]" },
    { BYTES("l" U32("\2") "b\0\0\60\123a!j"), "\"こ!\"" },
    { BYTES("l" U32("\1") "aAa\2"), "[65|2]" },
    { BYTES("m" U32("\3") "\343\201\223"), "<<\"こ\"/utf8>>" },
    { BYTES("m" U32("\2") "a\377"), "<<97,255>>" },
    { BYTES("M" U32("\2") "\3a\240"), "<<97,5:3>>" },
    { BYTES("t" U32("\2") "a\1a\2a\3j"), "#{1 => 2,3 => []}" },
    { BYTES("g" NODE U32("\5") U32("\6") "\1"), "<a@h.5.6>" },
    { BYTES(PID), "<a@h.5.6>" },
    { BYTES("f" NODE U32("\5") "\1"), "#Port<a@h.5>" },
    { BYTES("Y" NODE U32("\5") U32("\1")), "#Port<a@h.5>" },
    { BYTES("x" NODE U32("\1") U32("\0") U32("\1")), "#Port<a@h.4294967296>" },
    { BYTES("e" NODE U32("\5") "\1"), "#Ref<a@h.5>" },
    { BYTES("r\0\2" NODE "\1" U32("\5") U32("\6")), "#Ref<a@h.6.5>" },
    { BYTES("Z\0\2" NODE U32("\1") U32("\5") U32("\6")), "#Ref<a@h.6.5>" },
    { BYTES("qw\1mw\1Fa\2"), "fun m:'F'/2" },
    { BYTES("h\2p" U32("\0") "\1"
                             "0123456789abcdef" U32("\0") U32("\1") "w\1ma\3a\4" PID "ja\1"),
      "{#Fun<m.3.4>,1}" },
    { BYTES("h\2u" U32("\1") PID "w\1ma\3a\4ja\1"), "{#Fun<m.3.4>,1}" },
    { BYTES("C" U32("\2") "\1w\1mw\1rw\1yw\1xa\2a\1"), "#m:r{y = 2,x = 1}" },
};

/* A copy of the exact size lets the sanitizer notice a read past the end. */
static EtfStatus read_and_print(const uint8_t *bytes, size_t size, Text *text)
{
    g_autofree uint8_t *copy = g_memdup2(bytes, size);
    EtfTerm term = { copy, copy + size };
    EtfReader reader = etf_reader(term);
    etf_skip_until(&reader, 0);
    etf_print(text, term, &etf_plain_style);
    ck_assert(reader.status != ETF_OK || reader.at == term.end);
    return reader.status;
}

START_TEST(each_tag_is_read_and_printed)
{
    TEXT_ON_STACK(text, 100);
    ck_assert_int_eq(read_and_print(terms[_i].bytes, terms[_i].size, &text), ETF_OK);
    ck_assert_str_eq(text_string(&text), terms[_i].text);
}
END_TEST

START_TEST(every_proper_prefix_is_truncated)
{
    for (size_t size = 1; size < terms[_i].size; size++) {
        TEXT_ON_STACK(text, 100);
        ck_assert_int_eq(read_and_print(terms[_i].bytes, size, &text), ETF_TRUNCATED);
        ck_assert(g_str_has_suffix(text_string(&text), TEXT_ELLIPSIS));
    }
}
END_TEST

static const struct {
    const uint8_t *bytes;
    size_t size;
    EtfStatus status;
    const char *text;
} faults[] = {
    { BYTES("h\2a\1\356"), ETF_UNKNOWN_TAG, "{1,…" },
    { BYTES("R\0"), ETF_UNKNOWN_TAG, "…" },
    { BYTES("l\377\377\377\377a\1"), ETF_TRUNCATED, "[1,…" },
    { BYTES("m\377\377\377\377hello"), ETF_TRUNCATED, "<<\"hello\">>…" },
    { BYTES("Xa\1" U32("\5") U32("\6") U32("\7")), ETF_BAD_PART, "…" },
    { BYTES("F\177\370\0\0\0\0\0\0"), ETF_BAD_FLOAT, "…" },
    { BYTES("M" U32("\1") "\11x"), ETF_BAD_BIT_COUNT, "…" },
};

START_TEST(a_fault_is_named_and_what_precedes_it_is_printed)
{
    TEXT_ON_STACK(text, 100);
    ck_assert_int_eq(read_and_print(faults[_i].bytes, faults[_i].size, &text), faults[_i].status);
    ck_assert_str_eq(text_string(&text), faults[_i].text);
}
END_TEST

START_TEST(depth_needs_no_call_stack)
{
    enum {
        DEPTH = 200000
    };
    g_autoptr(GByteArray) nested = g_byte_array_new();
    for (int i = 0; i < DEPTH; i++)
        g_byte_array_append(nested, BYTES("h\1"));
    g_byte_array_append(nested, BYTES("j"));
    g_autofree char *buffer = g_malloc(2 * DEPTH + 2 + TEXT_RESERVE);
    Text text = { .data = buffer, .room = 2 * DEPTH + 2 };
    ck_assert_int_eq(read_and_print(nested->data, nested->len, &text), ETF_OK);
    ck_assert_uint_eq(strspn(text_string(&text), "{"), DEPTH);
    ck_assert_uint_eq(strspn(buffer + DEPTH + 2, "}"), DEPTH);
}
END_TEST

static const struct {
    uint32_t stated, limit, bytes_missing;
    EtfStatus status;
} compressions[] = {
    { 5000, 5000, 0, ETF_OK },
    { 4999, 9000, 0, ETF_BAD_COMPRESSION },
    { 0xFFFFFFFF, 9000, 0, ETF_BAD_COMPRESSION },
    { 5000, 4000, 0, ETF_TOO_LARGE },
    { 5000, 5000, 3, ETF_TRUNCATED },
};

START_TEST(a_compressed_term_is_held_to_its_size)
{
    uint8_t plain[5000] = { 'j' }, packed[200] = { ETF_VERSION, TAG_COMPRESSED };
    uint32_t stated = GUINT32_TO_BE(compressions[_i].stated);
    uLongf size = sizeof packed - 6;
    EtfEnvelope envelope;
    memcpy(packed + 2, &stated, 4);
    compress(packed + 6, &size, plain, sizeof plain);
    etf_envelope_open(&envelope, packed, 6 + size - compressions[_i].bytes_missing,
                      compressions[_i].limit);
    ck_assert_int_eq(envelope.status, compressions[_i].status);
    ck_assert_int_eq(envelope.term.start[0], 'j');
    etf_envelope_clear(&envelope);
}
END_TEST

void add_term_tests(TCase *cases)
{
    add_table_test(cases, each_tag_is_read_and_printed, terms);
    add_table_test(cases, every_proper_prefix_is_truncated, terms);
    add_table_test(cases, a_fault_is_named_and_what_precedes_it_is_printed, faults);
    tcase_add_test(cases, depth_needs_no_call_stack);
    add_table_test(cases, a_compressed_term_is_held_to_its_size, compressions);
}
