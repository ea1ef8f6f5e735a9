/* Seeded properties of framing and recovery. Expected frames follow from how the file is built.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "unit.h"

#define RECORDS 12
#define SEEDS 40

typedef struct {
    GByteArray *bytes;
    guint starts[RECORDS + 1];
} File;

static void add_u32(GByteArray *bytes, uint32_t number)
{
    number = GUINT32_TO_BE(number);
    g_byte_array_append(bytes, (const uint8_t *)&number, 4);
}

/* {trace_ts, Pid, 'receive', <<Payload>>, {1700,1,2}} */
static void add_event(GByteArray *bytes, const uint8_t *payload, guint size)
{
    static const char head[] = "\203h\5w\10trace_tsXw\3a@h\0\0\0\5\0\0\0\0\0\0\0\7w\7receivem";
    static const char tail[] = "h\3b\0\0\6\244a\1a\2";
    g_byte_array_append(bytes, BYTES("\0"));
    add_u32(bytes, sizeof head - 1 + 4 + size + sizeof tail - 1);
    g_byte_array_append(bytes, BYTES(head));
    add_u32(bytes, size);
    g_byte_array_append(bytes, payload, size);
    g_byte_array_append(bytes, BYTES(tail));
}

/* Some records are drops, and with `nested` some carry a trace in their binary. */
static File make_file(GRand *random, bool nested)
{
    File file = { .bytes = g_byte_array_new() };
    for (int i = 0; i < RECORDS; i++) {
        g_autoptr(GByteArray) payload = g_byte_array_new();
        for (int left = g_rand_int_range(random, 0, 3) * 20; left > 0; left--)
            g_byte_array_append(payload, &(uint8_t){ g_rand_int(random) }, 1);
        for (int left = nested ? i % 3 : 0; left > 0; left--)
            add_event(payload, BYTES("inner"));
        if (i % 5 == 3)
            g_byte_array_append(file.bytes, BYTES("\1\0\0\0\52"));
        else
            add_event(file.bytes, payload->data, payload->len);
        file.starts[i + 1] = file.bytes->len;
    }
    return file;
}

/* Every record but `hit` is a frame, and no other frame starts outside `hit`. */
static void check_others_survive(const File *file, int hit, size_t most_frames)
{
    g_autoptr(GArray) frames = frames_of(file->bytes->data, file->bytes->len, hit % 2);
    int next = 0;
    for (guint i = 0; i < frames->len; i++) {
        TraceFrame frame = g_array_index(frames, TraceFrame, i);
        if (frame.offset >= file->starts[hit] && frame.offset < file->starts[hit + 1])
            continue;
        next += next == hit;
        ck_assert_msg(frame.kind == FRAME_WHOLE && frame.offset == file->starts[next] &&
                          frame.offset + frame.span == file->starts[next + 1],
                      "record %d is lost to damage in %d", next, hit);
        next++;
    }
    ck_assert_int_eq(next + (next == hit), RECORDS);
    ck_assert_uint_le(frames->len, most_frames);
}

START_TEST(every_prefix_yields_exactly_its_whole_records)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    File file = make_file(random, true);
    for (guint size = 0, whole = 0; size <= file.bytes->len; size++) {
        whole += size == file.starts[whole + 1];
        g_autoptr(GArray) frames = frames_of(file.bytes->data, size, size % 2);
        ck_assert_uint_eq(frames->len, whole + (size > file.starts[whole]));
        if (frames->len > 0)
            ck_assert_int_eq(g_array_index(frames, TraceFrame, frames->len - 1).kind,
                             size > file.starts[whole] ? FRAME_TRUNCATED : FRAME_WHOLE);
    }
    g_byte_array_unref(file.bytes);
}
END_TEST

START_TEST(damage_inside_one_record_costs_no_other)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    for (int round = 0; round < 200; round++) {
        File file = make_file(random, false);
        int hit = round % RECORDS;
        guint at = g_rand_int_range(random, file.starts[hit], file.starts[hit + 1]);
        guint end = MIN(file.starts[hit + 1], at + (1u << round % 7));
        for (; at < end; at++)
            file.bytes->data[at] = round % 5 == 0 ? 0 : g_rand_int(random);
        check_others_survive(&file, hit, RECORDS + 1);
        g_byte_array_unref(file.bytes);
    }
}
END_TEST

/* As when a node is killed, and the next run's trace is appended. */
START_TEST(bytes_missing_from_one_record_cost_no_other)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    for (int round = 0; round < 400; round++) {
        File file = make_file(random, false);
        int hit = round % RECORDS;
        guint at = g_rand_int_range(random, file.starts[hit] + 1, file.starts[hit + 1]);
        guint left = file.starts[hit + 1] - at,
              missing = round % 5 < 2 ? left : MIN(left, 1 + round % 37u);
        /* Neither a drop record nor the last hundred bytes can be told from what a binary lacks. */
        if (hit % 5 != 2 && hit % 5 != 3 && hit != RECORDS - 2) {
            g_byte_array_remove_range(file.bytes, at, missing);
            for (int later = hit + 1; later <= RECORDS; later++)
                file.starts[later] -= missing;
            check_others_survive(&file, hit, RECORDS + 1);
        }
        g_byte_array_unref(file.bytes);
    }
}
END_TEST

/* That includes lengths that end exactly at a later record, or at one inside the binary. */
START_TEST(any_false_length_costs_no_other_record)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    File file = make_file(random, true);
    for (uint32_t length = 0; length < file.bytes->len + 10; length++) {
        uint32_t stated = GUINT32_TO_BE(length);
        memcpy(file.bytes->data + file.starts[_i] + 1, &stated, 4);
        check_others_survive(&file, _i, RECORDS);
    }
    g_byte_array_unref(file.bytes);
}
END_TEST

START_TEST(a_trace_inside_a_bad_term_stays_inside)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    File file = make_file(random, true);
    file.bytes->data[file.starts[5] + TRACE_HEADER_SIZE + _i] = 0xEE;
    check_others_survive(&file, 5, RECORDS);
    g_byte_array_unref(file.bytes);
}
END_TEST

START_TEST(a_stream_can_be_joined_anywhere)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    File file = make_file(random, false);
    for (guint skipped = 1; skipped < file.starts[1]; skipped++) {
        g_autoptr(GArray) frames =
            frames_of(file.bytes->data + skipped, file.bytes->len - skipped, true);
        ck_assert_uint_eq(frames->len, RECORDS);
        ck_assert_uint_eq(g_array_index(frames, TraceFrame, 1).offset, file.starts[1] - skipped);
    }
    g_byte_array_unref(file.bytes);
}
END_TEST

/* Each false start begins a list whose elements are binaries that hold the later false starts. */
START_TEST(nested_false_starts_take_linear_effort)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    for (int i = 0; i < 60000; i++)
        g_byte_array_append(bytes, BYTES("m\0\0\0\13\0\0\377\377\377\203l\0\17\377\377"));
    g_byte_array_append(bytes, BYTES("\356"));
    add_event(bytes, BYTES("last"));

    Memory memory = { bytes->data, bytes->len, false };
    TraceFramer framer;
    TraceFrame frame;
    trace_framer_init(&framer, read_memory, &memory);
    ck_assert(trace_framer_next(&framer, &frame) && frame.kind == FRAME_DAMAGED);
    ck_assert(trace_framer_next(&framer, &frame) && frame.kind == FRAME_WHOLE);
    /* Unchecked, it would be 30,000 times the file's size. */
    ck_assert_uint_lt(framer.effort, 200 * (uint64_t)bytes->len);
    trace_framer_clear(&framer);
}
END_TEST

START_TEST(a_false_length_allocates_nothing)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    for (int i = 0; i < 50000; i++)
        add_event(bytes, BYTES("filler"));
    bytes->data[1] = _i ? 0xFF : 0x0F;

    Memory memory = { bytes->data, bytes->len, false };
    TraceFramer framer;
    TraceFrame frame;
    trace_framer_init(&framer, read_memory, &memory);
    ck_assert(trace_framer_next(&framer, &frame) && frame.kind == FRAME_DAMAGED);
    ck_assert_uint_lt(framer.window.capacity, bytes->len / 10);
    trace_framer_clear(&framer);
}
END_TEST

void add_framer_tests(TCase *cases)
{
    tcase_add_loop_test(cases, every_prefix_yields_exactly_its_whole_records, 0, 3);
    tcase_add_loop_test(cases, damage_inside_one_record_costs_no_other, 0, SEEDS);
    tcase_add_loop_test(cases, bytes_missing_from_one_record_cost_no_other, 0, SEEDS);
    tcase_add_loop_test(cases, any_false_length_costs_no_other_record, 0, 3);
    tcase_add_loop_test(cases, any_false_length_costs_no_other_record, 9, RECORDS);
    tcase_add_loop_test(cases, a_trace_inside_a_bad_term_stays_inside, 0, 30);
    tcase_add_loop_test(cases, a_stream_can_be_joined_anywhere, 0, 5);
    tcase_add_test(cases, nested_false_starts_take_linear_effort);
    tcase_add_loop_test(cases, a_false_length_allocates_nothing, 0, 2);
}
