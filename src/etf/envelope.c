/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "etf/envelope.h"

#include <glib.h>

#define ZLIB_CONST
#include <zlib.h>

/* The version byte, the tag, and the inflated size in 32 bits. */
#define COMPRESSED_HEAD 6

/* The tag of the local format, and its hash. */
#define LOCAL_HEAD 5

#define FIRST_ALLOCATION 4096

/* No zlib stream inflates to more than this many times its size, whatever size a term states. */
#define MOST_DEFLATE_RATIO 1032

/* Of a term that is too large, this many bytes are inflated, which is enough to see what it is. */
#define SHOWN_OF_TOO_LARGE ((size_t)64 << 10)

static void inflate_term(EtfEnvelope *envelope, const uint8_t *bytes, size_t size, size_t limit)
{
    size_t stated = etf_u32(bytes + 2), capacity = 0;
    /* One byte more than stated lets zlib reach the stream's end, or show the size to be false. */
    size_t most = stated > limit ? MIN(limit, SHOWN_OF_TOO_LARGE) : stated + 1;
    z_stream stream = { .next_in = bytes + COMPRESSED_HEAD,
                        .avail_in = (uInt)(size - COMPRESSED_HEAD) };
    int result = inflateInit(&stream);

    while (result == Z_OK && stream.total_out < most) {
        if (stream.avail_out == 0) {
            capacity = MIN(most, MAX(FIRST_ALLOCATION, 2 * capacity));
            envelope->inflated = g_realloc(envelope->inflated, capacity);
            stream.next_out = envelope->inflated + stream.total_out;
            stream.avail_out = (uInt)(capacity - stream.total_out);
        }
        result = inflate(&stream, Z_NO_FLUSH);
    }
    if (envelope->inflated)
        envelope->term = (EtfTerm){ envelope->inflated, envelope->inflated + stream.total_out };
    /* A term that is both local and compressed has the local head inside the zlib stream. */
    if (envelope->inflated && stream.total_out >= LOCAL_HEAD &&
        *envelope->inflated == TAG_LOCAL_EXT)
        envelope->term.start += LOCAL_HEAD;
    envelope->compressed_size = COMPRESSED_HEAD + stream.total_in;

    if (result == Z_STREAM_END && stream.total_out == stated)
        envelope->status = stream.avail_in > 0 ? ETF_TRAILING_BYTES : ETF_OK;
    else if (result == Z_OK && stated > limit)
        envelope->status = ETF_TOO_LARGE;
    else
        envelope->status = result == Z_BUF_ERROR ? ETF_TRUNCATED : ETF_BAD_COMPRESSION;
    inflateEnd(&stream);
}

void etf_envelope_open(EtfEnvelope *envelope, const uint8_t *bytes, size_t size, size_t limit)
{
    *envelope = (EtfEnvelope){ .status = ETF_OK };
    if (size > 0 && bytes[0] != ETF_VERSION)
        envelope->status = ETF_BAD_VERSION;
    else if (size < 2 ||
             size < (bytes[1] == TAG_COMPRESSED ? COMPRESSED_HEAD : etf_envelope_head(bytes)))
        envelope->status = ETF_TRUNCATED;
    else if (bytes[1] == TAG_COMPRESSED)
        inflate_term(envelope, bytes, size, limit);
    else
        envelope->term = (EtfTerm){ bytes + etf_envelope_head(bytes), bytes + size };
}

uint64_t etf_envelope_inflation(const uint8_t *bytes, size_t size)
{
    if (size < COMPRESSED_HEAD || bytes[0] != ETF_VERSION || bytes[1] != TAG_COMPRESSED)
        return 0;
    return MIN(etf_u32(bytes + 2), (uint64_t)size * MOST_DEFLATE_RATIO);
}

void etf_envelope_clear(EtfEnvelope *envelope)
{
    g_clear_pointer(&envelope->inflated, g_free);
}
