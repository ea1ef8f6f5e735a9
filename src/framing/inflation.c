/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "framing/inflation.h"

#include "etf/embedded.h"

/* The largest record always fits. docs/limits.md has the ratios that real traces reach. */
#define FREE_SIZE ETF_SIZE_LIMIT
#define MOST_RATIO 250000

/* One in this many frames with compressed terms is inflated, to see whether those hold more. */
#define SPOT_CHECK 64

#define SCAN_BLOCK 32

static bool has_room(const TraceInflation *inflation, uint64_t size)
{
    return size <= FREE_SIZE || (size - FREE_SIZE) / MOST_RATIO < inflation->packed;
}

void trace_inflation_rewind(TraceInflation *inflation)
{
    inflation->packed = inflation->unpacked = 0;
}

bool trace_inflation_add(TraceInflation *inflation, uint64_t size)
{
    TraceInflation *origin = inflation->origin;
    inflation->unpacked += size;
    if (origin && inflation->unpacked > inflation->passed_on) {
        origin->unpacked += inflation->unpacked - inflation->passed_on;
        inflation->passed_on = inflation->unpacked;
    }
    inflation->is_exceeded |= !has_room(inflation, inflation->unpacked) ||
                              (origin && !has_room(origin, origin->unpacked));
    return !inflation->is_exceeded;
}

/* It has no branch, so that compilers can test a whole block at once. */
static bool has_compressed_start(const uint8_t *bytes, size_t places)
{
    uint8_t found = 0;
    for (size_t at = 0; at < places; at++)
        found |= (bytes[at] == ETF_VERSION) & (bytes[at + 1] == TAG_COMPRESSED);
    return found;
}

/* Whether the first two bytes of a compressed term stand anywhere in the frame. */
static bool may_hold_compressed(const TraceFrame *frame)
{
    if (frame->size <= SCAN_BLOCK)
        return frame->size > TRACE_HEADER_SIZE &&
               has_compressed_start(frame->bytes, frame->size - 1);
    size_t last = frame->size - 1 - SCAN_BLOCK;
    for (size_t at = 0; at < last; at += SCAN_BLOCK) {
        if (has_compressed_start(frame->bytes + at, SCAN_BLOCK))
            return true;
    }
    return has_compressed_start(frame->bytes + last, SCAN_BLOCK);
}

/* A compressed term states its size, but only inflating it shows the compressed terms inside. That
 * is slow and real traces hardly have any, so it is done at random until some are found. */
static void add_embedded(TraceInflation *inflation, const uint8_t *bytes, size_t size)
{
    bool looks_inside = inflation->has_nested || g_random_int_range(0, SPOT_CHECK) == 0;
    if (!looks_inside && etf_envelope_inflation(bytes, size) > 0)
        return;
    EtfEnvelope envelope;
    etf_envelope_open(&envelope, bytes, size, ETF_SIZE_LIMIT);
    uint64_t plain = envelope.inflated ? 0 : etf_embedded_inflation(envelope.term, false);
    uint64_t all = looks_inside ? etf_embedded_inflation(envelope.term, true) : plain;
    etf_envelope_clear(&envelope);
    inflation->has_nested |= all > plain;
    trace_inflation_add(inflation, all);
}

bool trace_inflation_add_terms(TraceInflation *inflation, const TraceFrame *frame)
{
    /* If nothing is packed, each record earns more allowance than its terms can use. */
    bool is_packed = inflation->unpacked > 0 || (inflation->origin && inflation->origin->unpacked);
    if (is_packed && may_hold_compressed(frame)) {
        const uint8_t *encoding = frame->bytes + TRACE_HEADER_SIZE;
        size_t size = frame->size - TRACE_HEADER_SIZE;
        if (trace_inflation_add(inflation, etf_envelope_inflation(encoding, size)))
            add_embedded(inflation, encoding, size);
    }
    return !inflation->is_exceeded;
}

bool trace_inflation_check(const TraceInflation *inflation, const char *path, GError **error)
{
    if (inflation->is_exceeded)
        g_set_error(error, TRACE_INFLATION_ERROR, 0,
                    "%s: refused, since it inflates past the limit of 256 MiB plus 250,000 times "
                    "its packed size. If you trust it, unpack it first",
                    path);
    return !inflation->is_exceeded;
}
