/* Each frame is first judged, which settles its kind and length, and then consumed.
 *
 * A record is accepted if its term ends exactly where its header says. If the two disagree, the
 * framer asks in this order:
 *
 * 1. Does the term end cleanly before another header? Then only the header was wrong, and the
 *    damage ends with the term.
 * 2. Does the stated length lead to another header? Then the framing is sound, and the record is
 *    passed on for the decoder to report its bad term.
 * 3. Otherwise the damage lasts until the next real record, which has to be searched for.
 *
 * The first two answers are refused if they would cover up real records. A binary can hold a whole
 * trace, though, so searching comes last. The tests themselves are in record_tests.c.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "framing/framer.h"

#include "framing/record_tests.h"

/* How many bytes are searched or skipped at a time, so that long damage needs little memory. */
#define SCAN_STEP ((size_t)64 << 10)

typedef struct {
    TraceFrameKind kind;
    uint64_t span; /* the frame's length in the file, or 0 if that is not known yet */
} Verdict;

void trace_framer_init(TraceFramer *framer, TraceRead *read, void *stream)
{
    *framer =
        (TraceFramer){ .window = { .read = read, .stream = stream }, .kept = g_byte_array_new() };
}

void trace_framer_clear(TraceFramer *framer)
{
    trace_window_clear(&framer->window);
    g_clear_pointer(&framer->kept, g_byte_array_unref);
}

static bool carries_bytes(uint8_t tag)
{
    return tag == TAG_BINARY_EXT || tag == TAG_BIT_BINARY_EXT || tag == TAG_STRING_EXT;
}

/* Decides about a record that cannot be checked to its end, because the file ends first or it is
 * too large. Such a record is believed, even if there seem to be records inside it, except in two
 * cases:
 *
 * - The file ends with a whole record, and the walk did not stop in a binary or string that could
 *   be carrying it.
 * - The header claims far more bytes than the token that stopped the walk needs, and a record
 *   starts soon after the start of that token. */
static bool hides_records(TraceFramer *framer, const TraceWalk *walk, uint64_t end)
{
    size_t at = walk->reached, size = framer->window.size;
    if (walk->verdict == WALK_PAST_FILE && at < size &&
        !carries_bytes(trace_window_bytes(&framer->window)[at]) &&
        trace_swallows_record(framer, size))
        return true;
    return end - walk->needed > SCAN_STEP && trace_find_record(framer, &at, at + SCAN_STEP);
}

/* A term shows its own end, which therefore survives a false op or length in the header. Returns
 * that end. Returns 0 if the term is not whole, if no header follows it, or if the term is itself
 * the broken part and has run on over whole records. */
static size_t believable_end(TraceFramer *framer, TraceWalk walk)
{
    if (walk.verdict != WALK_WHOLE || !trace_boundary_at(framer, walk.reached))
        return 0;
    uint64_t stated_end = trace_stated_end(framer, 0);
    bool overran = (stated_end < walk.reached &&
                    trace_headers_lead_to(framer, (size_t)stated_end, walk.reached)) ||
                   trace_swallows_record(framer, walk.reached);
    return overran ? 0 : walk.reached;
}

/* Where the record at 0 ends if its header is ignored; 0 if its term does not show that. */
static size_t end_by_term(TraceFramer *framer)
{
    return believable_end(framer, trace_walk_term(framer, 0, TRACE_LOOK_AHEAD));
}

static Verdict judge_term(TraceFramer *framer)
{
    uint64_t end = trace_stated_end(framer, 0), effort = framer->effort;
    TraceWalk walk = trace_walk_term(framer, 0, end);
    size_t term_end = 0;

    switch (walk.verdict) {
    case WALK_WHOLE:
        if (walk.reached == end) {
            /* Walking a real record is progress, and does not count as effort. */
            framer->effort = effort;
            bool cut = !framer->live && trace_borrows_its_end(framer, walk.reached);
            return cut ? (Verdict){ FRAME_DAMAGED, 0 } : (Verdict){ FRAME_WHOLE, end };
        }
        term_end = believable_end(framer, walk);
        break;
    case WALK_PAST_FILE:
    case WALK_TOO_LARGE:
        if (hides_records(framer, &walk, end))
            return (Verdict){ FRAME_DAMAGED, 0 };
        return (Verdict){ walk.verdict == WALK_TOO_LARGE ? FRAME_TOO_LARGE : FRAME_TRUNCATED, end };
    case WALK_PAST_LIMIT:
        term_end = end_by_term(framer);
        break;
    case WALK_BAD:
        break;
    }
    bool sound_framing = term_end == 0 && end > TRACE_HEADER_SIZE &&
                         end <= (framer->live ? framer->window.size : TRACE_LOOK_AHEAD) &&
                         trace_boundary_at(framer, (size_t)end) &&
                         !trace_swallows_record(framer, (size_t)end);
    return sound_framing ? (Verdict){ FRAME_WHOLE, end } : (Verdict){ FRAME_DAMAGED, term_end };
}

/* Judges whatever stands at the start of the window, which must not be empty. */
static Verdict judge(TraceFramer *framer)
{
    size_t size = trace_window_fill(&framer->window, TRACE_HEADER_SIZE);
    uint8_t op = *trace_window_bytes(&framer->window);
    if (size < TRACE_HEADER_SIZE)
        return (Verdict){ op <= TRACE_OP_DROP ? FRAME_TRUNCATED : FRAME_DAMAGED, size };
    if (op == TRACE_OP_TERM)
        return judge_term(framer);
    if (op == TRACE_OP_DROP && ((framer->live && trace_drop_at(framer, 0)) ||
                                trace_boundary_at(framer, TRACE_HEADER_SIZE)))
        return (Verdict){ FRAME_WHOLE, TRACE_HEADER_SIZE };

    /* This may be a term record whose op was damaged. If not, a believable drop record is accepted
     * even though damage follows it. */
    size_t term_end = end_by_term(framer);
    if (term_end == 0 && trace_drop_at(framer, 0))
        return (Verdict){ FRAME_WHOLE, TRACE_HEADER_SIZE };
    return (Verdict){ FRAME_DAMAGED, term_end };
}

/* A shortcut for the usual case: a sound tuple that is in the window already, and another record
 * after it. That record stands in for the check by trace_borrows_its_end. Gives the frame and
 * returns true if it applies. */
static bool take_usual(TraceFramer *framer, TraceFrame *frame)
{
    TraceWindow *window = &framer->window;
    size_t end = trace_tuple_record_end(framer, 0);
    frame->last_element =
        end && trace_tuple_record_end(framer, end) ? trace_walk_tuple(framer, end) : NULL;
    if (!frame->last_element)
        return false;
    frame->kind = FRAME_WHOLE;
    frame->offset = window->offset;
    frame->bytes = trace_window_bytes(window);
    frame->span = frame->size = end;
    trace_window_consume(window, end);
    return true;
}

/* Consumes `size` bytes of a frame that may be too long to buffer, and copies its first
 * TRACE_KEPT_SIZE bytes to `kept`. */
static void pass(TraceFramer *framer, uint64_t size)
{
    TraceWindow *window = &framer->window;
    while (size > 0 && trace_window_fill(window, (size_t)MIN(size, SCAN_STEP)) > 0) {
        size_t step = (size_t)MIN(size, window->size);
        g_byte_array_append(framer->kept, trace_window_bytes(window),
                            (guint)MIN(step, TRACE_KEPT_SIZE - framer->kept->len));
        trace_window_consume(window, step);
        size -= step;
    }
}

/* Consumes damage up to the next real record, or to the end of the stream. Each step leaves a few
 * searched bytes in the window, in case they turn out to be a drop record. */
static void pass_to_next_record(TraceFramer *framer)
{
    size_t at = 1;
    while (!trace_find_record(framer, &at, SCAN_STEP) && at < framer->window.size) {
        pass(framer, at - 1 - TRACE_HEADER_SIZE);
        at = 1 + TRACE_HEADER_SIZE;
    }
    /* Drop records are not searched for, since five bytes are too easily matched by chance. One
     * that stands just before a real record is believed. */
    if (at > TRACE_HEADER_SIZE && trace_drop_at(framer, at - TRACE_HEADER_SIZE))
        at -= TRACE_HEADER_SIZE;
    pass(framer, at);
}

bool trace_framer_next(TraceFramer *framer, TraceFrame *frame)
{
    TraceWindow *window = &framer->window;
    if (trace_window_fill(window, TRACE_HEADER_SIZE) == 0)
        return false;

    if (take_usual(framer, frame))
        return true;
    Verdict verdict = judge(framer);
    frame->kind = verdict.kind;
    frame->offset = window->offset;
    if (verdict.kind != FRAME_DAMAGED && verdict.kind != FRAME_TOO_LARGE) {
        frame->bytes = trace_window_bytes(window);
        frame->size = (size_t)MIN(verdict.span, window->size);
        trace_window_consume(window, frame->size);
    } else {
        g_byte_array_set_size(framer->kept, 0);
        if (verdict.span > 0)
            pass(framer, verdict.span);
        else
            pass_to_next_record(framer);
        frame->bytes = framer->kept->data;
        frame->size = framer->kept->len;
    }
    frame->span = window->offset - frame->offset;
    return true;
}
