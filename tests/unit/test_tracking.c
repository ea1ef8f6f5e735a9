/* The containers that the trackers share, the loss tracker, and a statistic without Wireshark.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "unit.h"

#include "analysis/storage/queues.h"
#include "etf/term.h"
#include "etf/writer.h"
#include "report/statistics/statistics.h"

START_TEST(queues_behave_as_lists)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    GQueue models[3] = { G_QUEUE_INIT, G_QUEUE_INIT, G_QUEUE_INIT };
    Queues queues = { 0 };
    for (EventId event = 1; event < 5000; event++) {
        uint64_t key = g_rand_int_range(random, 0, G_N_ELEMENTS(models));
        GQueue *model = &models[key];
        guint newest = GPOINTER_TO_UINT(g_queue_peek_tail(model));
        REQUIRE(queue_push(&queues, key, event) == newest);
        g_queue_push_tail(model, GUINT_TO_POINTER(event));

        QueueWalk walk = queue_walk(&queues, key);
        for (guint at = 0; at < model->length;) {
            REQUIRE(walk.at == GPOINTER_TO_UINT(g_queue_peek_nth(model, at)));
            if (g_rand_int_range(random, 0, 3) == 0) {
                REQUIRE(queue_take(&walk) == GPOINTER_TO_UINT(g_queue_pop_nth(model, at)));
            } else {
                queue_advance(&walk);
                at++;
            }
        }
        REQUIRE(walk.at == NO_EVENT);
    }
    queues_clear(&queues);
    for (size_t i = 0; i < G_N_ELEMENTS(models); i++)
        g_queue_clear(&models[i]);
}
END_TEST

static NamingId process_on(NodeTracker *nodes, Namings *namings, ProcessId process, EtfAtom node)
{
    EtfToken pid = { .kind = ETF_PID, .id = { .node = node, .creation = 1 } };
    return namings_respell(namings, process, nodes_identify(nodes, &pid.id), &pid);
}

static void track_sound_event(LossTracker *losses, EventId id, NamingId who)
{
    losses_track_frame(losses, id, (TraceLoss){ .kind = LOSS_NONE });
    losses_track(losses, &(Event){ .id = id, .who = who });
}

START_TEST(a_loss_belongs_to_its_node_until_that_node_goes_on)
{
    const EtfAtom lossy = ETF_ATOM_OF("a@h"), sound = ETF_ATOM_OF("b@h");
    NodeTracker *nodes = nodes_new();
    Namings *namings = namings_new(nodes);
    LossTracker *losses = losses_new(namings);
    NamingId a = process_on(nodes, namings, 1, lossy), b = process_on(nodes, namings, 2, sound);

    track_sound_event(losses, 1, a);
    losses_track_frame(losses, 2, (TraceLoss){ LOSS_ATTRIBUTION, lossy });
    losses_track_frame(losses, 3, (TraceLoss){ .kind = LOSS_CERTAIN });
    track_sound_event(losses, 4, b);
    ck_assert(losses_since(losses, 4, a) && losses_since(losses, 4, NO_NAMING));
    ck_assert(!losses_since(losses, 1, b));
    track_sound_event(losses, 5, a);
    ck_assert(losses_since(losses, 4, a) && !losses_since(losses, 5, a));

    losses_track_frame(losses, 6, (TraceLoss){ .kind = LOSS_UNLESS_END });
    ck_assert(!losses_since(losses, 5, b));
    track_sound_event(losses, 7, a);
    ck_assert(losses_since(losses, 5, b) && !losses_since(losses, 7, b));

    losses_free(losses);
    namings_free(namings);
    nodes_free(nodes);
}
END_TEST

/* Appends {trace, <a@h.Number.0>, Tag, hello} and, for a send, the recipient <a@h.2.0>. */
static void write_hello(GByteArray *term, uint64_t number, const char *tag)
{
    EtfIdentifier pid = { .node = ETF_ATOM_OF("a@h"), .number = number };
    bool is_send = strcmp(tag, "send") == 0;
    etf_write_u8(term, ETF_VERSION);
    etf_write_tuple(term, 4 + is_send);
    etf_write_name(term, "trace");
    etf_write_process(term, ETF_PID, &pid);
    etf_write_name(term, tag);
    etf_write_name(term, "hello");
    pid.number = 2;
    if (is_send)
        etf_write_process(term, ETF_PID, &pid);
}

START_TEST(a_message_seen_at_both_ends_is_tallied_once)
{
    g_autoptr(Analysis) analysis = analysis_new();
    g_autoptr(Tally) tally = tally_new(10, NULL, NULL);
    for (FrameNumber number = 1; number <= 2; number++) {
        g_autoptr(GByteArray) term = g_byte_array_new();
        ReportFrame frame = { .number = number };
        write_hello(term, number, number == 1 ? "send" : "receive");
        trace_record_decode_term(&frame.record, term->data, term->len);
        report_frame_analyse(&frame, analysis, 0);
        statistics_count_events(tally, &frame, &etf_plain_style);
    }
    g_autoptr(GString) rows = g_string_new(NULL);
    for (guint i = 0; i < tally_rows(tally)->len; i++) {
        const TallyRow *row = tally_rows(tally)->pdata[i];
        g_string_append_printf(rows, "%s=%d,", row->title, (int)row->count);
    }
    ck_assert_str_eq(rows->str, "Events by tag=2,send=1,Messages by tag=1,hello=1,receive=1,");
}
END_TEST

/* Adds {trace, <a@h.1.0>, call, {m, Function, 0}}, or the return_from of that. */
static void add_step(Analysis *analysis, bool returns, const char *function)
{
    g_autoptr(GByteArray) term = g_byte_array_new();
    ReportFrame frame = { .number = analysis_last_frame(analysis) + 1 };
    etf_write_u8(term, ETF_VERSION);
    etf_write_tuple(term, 4 + returns);
    etf_write_name(term, "trace");
    etf_write_process(term, ETF_PID, &(EtfIdentifier){ .node = ETF_ATOM_OF("a@h"), .number = 1 });
    etf_write_name(term, returns ? "return_from" : "call");
    etf_write_tuple(term, 3);
    etf_write_name(term, "m");
    etf_write_name(term, function);
    etf_write_integer(term, 0);
    if (returns)
        etf_write_name(term, "ok");
    trace_record_decode_term(&frame.record, term->data, term->len);
    report_frame_analyse(&frame, analysis, 0);
}

/* Exceptions are not traced, so the one return may be that of either call of f. */
START_TEST(the_last_calls_of_a_live_capture_are_judged_when_it_stops)
{
    g_autoptr(Analysis) analysis = analysis_new();
    Findings found;
    for (int i = 0; i < 2000; i++)
        add_step(analysis, i % 2, "g");
    analysis_review(analysis, false);
    analysis_find(analysis, 1, true, &found);

    for (int i = 0; i < 3; i++)
        add_step(analysis, i == 2, "f");
    analysis_review(analysis, true);
    analysis_find(analysis, analysis_last_frame(analysis), true, &found);
    ck_assert(has_guess(found.guesses, GUESS_CAUGHT));
}
END_TEST

void add_tracking_tests(TCase *cases)
{
    tcase_add_test(cases, queues_behave_as_lists);
    tcase_add_test(cases, a_loss_belongs_to_its_node_until_that_node_goes_on);
    tcase_add_test(cases, a_message_seen_at_both_ends_is_tallied_once);
    tcase_add_test(cases, the_last_calls_of_a_live_capture_are_judged_when_it_stops);
}
