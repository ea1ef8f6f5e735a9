/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "etf/writer.h"
#include "report/lines/line.h"
#include "unit.h"

#define SOUGHT "née 13"

static char *const sought[] = { SOUGHT, NULL };

/* A send of {order, [0, 1, …], ["…pay", "ment to née 1", $3, " was refused…"]}. The sought text is
 * split over the iolist, and far from both its ends. */
static GByteArray *long_send(void)
{
    const EtfIdentifier process = { .node = { (const uint8_t *)"a@h", 3, false }, .number = 1 };
    g_autofree char *padding = g_strnfill(600, 'x');
    const char *before[] = { padding, " pay", "ment to née 1" };
    const char *after[] = { " was refused ", padding };
    GByteArray *term = g_byte_array_new();
    etf_write_u8(term, ETF_VERSION);
    etf_write_tuple(term, 5);
    etf_write_name(term, "trace");
    etf_write_process(term, ETF_PID, &process);
    etf_write_name(term, "send");
    etf_write_tuple(term, 3);
    etf_write_name(term, "order");
    etf_write_list(term, 100);
    for (int i = 0; i < 100; i++)
        etf_write_integer(term, -i);
    etf_write_u8(term, TAG_NIL_EXT);
    etf_write_list(term, G_N_ELEMENTS(before) + 1 + G_N_ELEMENTS(after));
    for (size_t i = 0; i < G_N_ELEMENTS(before); i++)
        etf_write_binary(term, before[i], strlen(before[i]));
    etf_write_integer(term, '3');
    for (size_t i = 0; i < G_N_ELEMENTS(after); i++)
        etf_write_binary(term, after[i], strlen(after[i]));
    etf_write_u8(term, TAG_NIL_EXT);
    etf_write_process(term, ETF_PID, &process);
    return term;
}

/* The buffer has just the room, so that a sanitizer sees any byte past it. */
static char *line_of(const GByteArray *term, size_t room, LineForm form)
{
    ReportFrame frame = { .number = 1 };
    trace_record_decode_term(&frame.record, term->data, term->len);
    report_frame_analyse(&frame, NULL, 0);
    Text line = { .data = g_malloc(room + TEXT_RESERVE), .room = room };
    report_add_line(&line, &frame, DAMAGE_NONE, &(EtfStyle){ .syntax = &etf_erlang }, form);
    require_harmless(&line);
    text_string(&line);
    return line.data;
}

START_TEST(a_line_of_any_width_shows_what_is_sought)
{
    g_autoptr(GByteArray) term = long_send();
    g_autofree char *unaware = line_of(term, REPORT_LINE_SIZE, (LineForm){ 0 });
    g_autofree char *piped = line_of(term, REPORT_LINE_SIZE, (LineForm){ .sought = sought });
    ck_assert_ptr_null(strstr(unaware, SOUGHT));
    ck_assert_ptr_nonnull(strstr(piped, "payment to " SOUGHT " was refused"));
    for (size_t width = 24; width < 500; width++) {
        g_autofree char *line =
            line_of(term, REPORT_LINE_SIZE, (LineForm){ .width = width, .sought = sought });
        ck_assert_ptr_nonnull(strstr(line, SOUGHT));
        ck_assert(g_str_has_prefix(line, "SEND "));
        ck_assert_int_le(g_utf8_strlen(line, -1), width);
    }
}
END_TEST

START_TEST(a_line_keeps_to_any_room)
{
    g_autoptr(GByteArray) term = long_send();
    for (size_t room = 0; room < 500; room++) {
        g_autofree char *line = line_of(term, room, (LineForm){ .sought = sought });
        ck_assert_uint_lt(strlen(line), room + TEXT_RESERVE);
    }
}
END_TEST

void add_abridge_tests(TCase *cases)
{
    tcase_add_test(cases, a_line_of_any_width_shows_what_is_sought);
    tcase_add_test(cases, a_line_keeps_to_any_room);
}
