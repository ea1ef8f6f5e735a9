/* A trace file has no magic number and no checksums, but each term record gives its length twice:
 * in its header, and through the structure of its term. Other bytes hardly ever make the two agree,
 * so the main test here is to walk a term and see where it ends.
 *
 * A search may try such a walk at many places, and in a hostile file each could cover the same
 * bytes again, which would take quadratic time. The bytes that are examined are therefore added to
 * the framer's `effort`. While that is over its allowance, walks are cut short and the costly tests
 * answer no. The allowance grows as the framer moves on through the stream.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "framing/record_tests.h"

#include "etf/term.h"
#include "framing/record_names.h"

/* The offset of the term in a record, after the header and the version byte. */
#define TERM_START (TRACE_HEADER_SIZE + 1)
/* How many bytes a walk asks for at first; it doubles that as needed. The same distance limits how
 * far trace_boundary_at jumps ahead and how far trace_borrows_its_end looks back. */
#define FIRST_STEP ((size_t)64 << 10)
#define LARGEST_RECORD (TRACE_HEADER_SIZE + ETF_SIZE_LIMIT)

/* The allowance, in bytes examined, is FREE_EFFORT plus EFFORT_PER_BYTE for each byte consumed. */
#define FREE_EFFORT ((uint64_t)64 << 20)
#define EFFORT_PER_BYTE 16
/* How many bytes a walk may cover, or inflate, while the allowance is used up. */
#define SHORT_WALK 512

static bool exhausted(const TraceFramer *framer)
{
    return framer->effort > FREE_EFFORT + EFFORT_PER_BYTE * framer->window.offset;
}

static const uint8_t *bytes_at(const TraceFramer *framer, size_t at)
{
    return trace_window_bytes(&framer->window) + at;
}

/* Tries to buffer `wanted` bytes from `at` on, and returns how many there are, which can be
 * more. */
static size_t bytes_from(TraceFramer *framer, size_t at, size_t wanted)
{
    size_t size = trace_window_fill(&framer->window, at + wanted);
    return size > at ? size - at : 0;
}

uint64_t trace_stated_end(const TraceFramer *framer, size_t at)
{
    return at + trace_stated_size(bytes_at(framer, at));
}

/* Tries a compressed term against the first `size` bytes of the window. `version` is the position
 * of its version byte. Only the zlib stream is checked, from its start each time. */
static EtfStatus step_compressed(TraceFramer *framer, TraceWalk *walk, size_t version, size_t size)
{
    EtfEnvelope envelope;
    etf_envelope_open(&envelope, bytes_at(framer, version), size - version,
                      exhausted(framer) ? SHORT_WALK : ETF_SIZE_LIMIT);
    framer->effort += etf_size(envelope.term);
    etf_envelope_clear(&envelope);
    walk->reached = version + envelope.compressed_size;
    walk->needed = size + 1;
    return envelope.status == ETF_TRAILING_BYTES ? ETF_OK : envelope.status;
}

/* Continues a walk from where it stopped, through the first `size` bytes of the window. */
static EtfStatus step_plain(TraceFramer *framer, TraceWalk *walk, uint64_t *terms_owed, size_t size)
{
    const uint8_t *bytes = bytes_at(framer, 0);
    EtfReader reader = { .at = bytes + walk->reached,
                         .end = bytes + size,
                         .terms_owed = *terms_owed };
    etf_skip_until(&reader, 0);
    *terms_owed = reader.terms_owed;
    walk->reached = (size_t)(reader.at - bytes);
    walk->needed = walk->reached + reader.needed;
    return reader.status;
}

/* Buffers more in steps, and only while the term is sound, so that a false length does not make it
 * read far. On a live stream it starts with the bytes that have arrived. */
static TraceWalk walk_term(TraceFramer *framer, size_t at, uint64_t limit)
{
    size_t version = at + TRACE_HEADER_SIZE;
    size_t most = (size_t)MIN(limit, at + LARGEST_RECORD),
           wanted = MIN(
               most, at + (framer->live ? MAX(TERM_START, framer->window.size - at) : FIRST_STEP));
    uint64_t terms_owed = 1;
    TraceWalk walk = { .reached = version };

    for (;;) {
        size_t size = MIN(trace_window_fill(&framer->window, wanted), wanted);
        EtfStatus status = ETF_TRUNCATED;
        walk.needed = size + 1;
        if (size > version && *bytes_at(framer, version) != ETF_VERSION) {
            status = ETF_BAD_VERSION;
        } else if (size > version + 1 && *bytes_at(framer, version + 1) == TAG_COMPRESSED) {
            status = step_compressed(framer, &walk, version, size);
        } else if (size > version + 1 &&
                   size > version + etf_envelope_head(bytes_at(framer, version))) {
            walk.reached =
                MAX(walk.reached, version + etf_envelope_head(bytes_at(framer, version)));
            status = step_plain(framer, &walk, &terms_owed, size);
        }

        if (status != ETF_TRUNCATED)
            walk.verdict = status == ETF_OK ? WALK_WHOLE : WALK_BAD;
        /* Each term that is owed after the current one takes at least a byte. */
        else if (walk.needed + (terms_owed - 1) > limit)
            walk.verdict = WALK_PAST_LIMIT;
        else if (size < wanted)
            walk.verdict = WALK_PAST_FILE;
        else if (walk.needed > most)
            walk.verdict = WALK_TOO_LARGE;
        else {
            wanted = MIN(most, MAX((size_t)walk.needed, at + 2 * (size - at)));
            continue;
        }
        return walk;
    }
}

TraceWalk trace_walk_term(TraceFramer *framer, size_t at, uint64_t limit)
{
    TraceWalk walk = walk_term(framer, at, exhausted(framer) ? MIN(limit, at + SHORT_WALK) : limit);
    framer->effort += walk.reached - at;
    return walk;
}

const uint8_t *trace_walk_tuple(TraceFramer *framer, size_t end)
{
    EtfReader reader = { .at = bytes_at(framer, TRACE_TUPLE_HEAD),
                         .end = bytes_at(framer, end),
                         .terms_owed = *bytes_at(framer, TRACE_TUPLE_HEAD - 1) };
    if (exhausted(framer))
        return NULL;
    etf_skip_until(&reader, 1);
    const uint8_t *last = reader.at;
    if (etf_skip_until(&reader, 0) && reader.at == reader.end)
        return last;
    framer->effort += (size_t)(reader.at - bytes_at(framer, 0));
    return NULL;
}

/* Whether the op of a term, a length with room for one, and the version byte stand here. */
static bool term_header_at(TraceFramer *framer, size_t at)
{
    if (bytes_from(framer, at, TERM_START) < TERM_START)
        return false;
    const uint8_t *header = bytes_at(framer, at);
    return header[0] == TRACE_OP_TERM && etf_u32(header + 1) > 1 &&
           header[TRACE_HEADER_SIZE] == ETF_VERSION;
}

bool trace_boundary_at(TraceFramer *framer, size_t at)
{
    /* A drop record, or a record whose payload is no term, is too easily matched by chance. A few
     * of those are jumped over, and what follows them decides. */
    for (int hops = 0; hops < 8; hops++) {
        size_t left = bytes_from(framer, at, TERM_START);
        if (left == 0)
            return framer->window.size == at;
        if (*bytes_at(framer, at) > TRACE_OP_DROP)
            return false;
        if (left < TERM_START || term_header_at(framer, at))
            return true;
        uint64_t end = trace_stated_end(framer, at);
        if (etf_u32(bytes_at(framer, at + 1)) == 0 || end - at > FIRST_STEP)
            return false;
        at = (size_t)end;
    }
    return false;
}

bool trace_drop_at(TraceFramer *framer, size_t at)
{
    if (bytes_from(framer, at, TRACE_HEADER_SIZE) < TRACE_HEADER_SIZE)
        return false;
    const uint8_t *header = bytes_at(framer, at);
    return header[0] == TRACE_OP_DROP && header[1] == 0 && etf_u32(header + 1) > 0;
}

bool trace_event_at(TraceFramer *framer, size_t at)
{
    const size_t enough = TERM_START + 32;
    EtfAtom first;
    if (!term_header_at(framer, at))
        return false;
    size_t left = bytes_from(framer, at, (size_t)MIN(enough, trace_stated_end(framer, at) - at));
    EtfTerm term = { bytes_at(framer, at + TERM_START), bytes_at(framer, at + left) };
    return etf_is(term, ETF_TUPLE) && etf_leading_atom(term, &first) && trace_is_record_name(first);
}

bool trace_record_at(TraceFramer *framer, size_t at)
{
    if (!term_header_at(framer, at))
        return false;
    uint64_t end = trace_stated_end(framer, at);
    TraceWalk walk = trace_walk_term(framer, at, end);
    if (walk.verdict == WALK_WHOLE)
        return walk.reached == end;
    return (walk.verdict == WALK_PAST_FILE || walk.verdict == WALK_TOO_LARGE) &&
           trace_event_at(framer, at);
}

bool trace_find_record(TraceFramer *framer, size_t *at, size_t limit)
{
    while (*at < limit) {
        size_t left = bytes_from(framer, *at, TERM_START);
        if (left < TERM_START) {
            *at = framer->window.size;
            return false;
        }
        /* The version byte is the rarest part of a record's start, so that is what is searched
         * for. */
        size_t places = MIN(left - TRACE_HEADER_SIZE, limit - *at);
        const uint8_t *from = bytes_at(framer, *at + TRACE_HEADER_SIZE);
        const uint8_t *version = memchr(from, ETF_VERSION, places);
        *at += version ? (size_t)(version - from) : places;
        if (version && trace_record_at(framer, *at))
            return true;
        *at += version != NULL;
    }
    return false;
}

bool trace_swallows_record(TraceFramer *framer, size_t end)
{
    if (exhausted(framer))
        return false;
    framer->effort += end;
    size_t last = end - (trace_drop_at(framer, end - TRACE_HEADER_SIZE) ? TRACE_HEADER_SIZE : 0);
    for (size_t at = 1; at + TERM_START < end; at++) {
        if (!term_header_at(framer, at))
            continue;
        uint64_t inner_end = trace_stated_end(framer, at);
        if ((inner_end == end || inner_end == last) && trace_record_at(framer, at))
            return true;
    }
    return false;
}

bool trace_headers_lead_to(TraceFramer *framer, size_t at, size_t end)
{
    uint64_t next = at;
    while (next + TRACE_HEADER_SIZE <= end && *bytes_at(framer, (size_t)next) <= TRACE_OP_DROP)
        next = trace_stated_end(framer, (size_t)next);
    framer->effort += MIN(next, end) - MIN(at, end);
    return next == end;
}

/* Whether these `size` bytes could be the start of a term record. If they end before the version
 * byte, they must fit a record under 64 KiB, whose first three bytes are zero. */
static bool could_be_header(const uint8_t *bytes, size_t size)
{
    static const uint8_t short_record[3] = { TRACE_OP_TERM, 0, 0 };
    if (size > TRACE_HEADER_SIZE)
        return bytes[0] == TRACE_OP_TERM && bytes[TRACE_HEADER_SIZE] == ETF_VERSION;
    return memcmp(bytes, short_record, MIN(size, sizeof short_record)) == 0;
}

/* The first place from `at` on where a header could start in the record at 0, or else `end`. */
static size_t next_likely_header(TraceFramer *framer, size_t at, size_t end)
{
    at = MAX(at, MAX(TERM_START, end - MIN(end, FIRST_STEP)));
    while (at < end && !could_be_header(bytes_at(framer, at), end - at))
        at++;
    return MIN(at, end);
}

bool trace_may_borrow_its_end(TraceFramer *framer, size_t end)
{
    return next_likely_header(framer, 0, end) < end;
}

bool trace_borrows_its_end(TraceFramer *framer, size_t end)
{
    for (size_t at = 0; (at = next_likely_header(framer, at, end)) < end; at++) {
        if (trace_boundary_at(framer, end))
            return false;
        if (term_header_at(framer, at) && trace_stated_end(framer, at) > end &&
            trace_record_at(framer, at))
            return true;
    }
    return false;
}
