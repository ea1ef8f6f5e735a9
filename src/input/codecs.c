/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/codecs.h"

#include "etf/token.h"

#define ZLIB_CONST
#include <bzlib.h>
#include <glib.h>
#include <lz4.h>
#include <lz4frame.h>
#include <lzma.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

/* Added to the window size, this makes zlib expect gzip's header and trailer. */
#define WITH_GZIP_WRAPPER 16

/* The magic numbers and sizes of lz4 and zstd take this many bytes, and are little-endian. */
#define WORD_SIZE 4

#define LEGACY_LZ4_BLOCK (8 << 20)

static void advance(TraceWindow *packed, size_t taken, CodecRoom *room, size_t given)
{
    trace_window_consume(packed, taken);
    room->at += given;
    room->size -= given;
}

static size_t word_at(const TraceWindow *packed, size_t at)
{
    return GUINT32_SWAP_LE_BE(etf_u32(trace_window_bytes(packed) + at));
}

/* A library can fail to start only for lack of memory, on which GLib ends the program too. */
static void require_start(bool has_started)
{
    if (!has_started)
        g_error("no memory for a decompressor");
}

static void *begin_gzip(void *state)
{
    z_stream *stream = state ? state : g_new0(z_stream, 1);
    require_start((state ? inflateReset(stream)
                         : inflateInit2(stream, MAX_WBITS + WITH_GZIP_WRAPPER)) == Z_OK);
    return stream;
}

static CodecStatus step_gzip(void *state, TraceWindow *packed, CodecRoom *room)
{
    z_stream *stream = state;
    stream->avail_in = (uInt)trace_window_fill(packed, 1);
    stream->next_in = trace_window_bytes(packed);
    stream->avail_out = (uInt)room->size;
    stream->next_out = room->at;
    int status = inflate(stream, Z_NO_FLUSH);
    advance(packed, packed->size - stream->avail_in, room, room->size - stream->avail_out);
    if (status == Z_OK || status == Z_BUF_ERROR)
        return CODEC_GOES_ON;
    if (status != Z_DATA_ERROR)
        return status == Z_STREAM_END ? CODEC_ENDED : CODEC_NO_MEMORY;
    /* zlib has one status for all bad data, and only its message tells a bad trailer. */
    bool is_trailer = g_strcmp0(stream->msg, "incorrect data check") == 0 ||
                      g_strcmp0(stream->msg, "incorrect length check") == 0;
    return is_trailer ? CODEC_BAD_CHECKSUM : CODEC_CORRUPT;
}

static void free_gzip(void *state)
{
    inflateEnd(state);
    g_free(state);
}

static void *begin_xz(void *state)
{
    lzma_stream *stream = state ? state : g_new0(lzma_stream, 1);
    require_start(lzma_stream_decoder(stream, UINT64_MAX, 0) == LZMA_OK);
    return stream;
}

static CodecStatus step_xz(void *state, TraceWindow *packed, CodecRoom *room)
{
    lzma_stream *stream = state;
    stream->avail_in = trace_window_fill(packed, 1);
    stream->next_in = trace_window_bytes(packed);
    stream->avail_out = room->size;
    stream->next_out = room->at;
    lzma_ret status = lzma_code(stream, LZMA_RUN);
    advance(packed, packed->size - stream->avail_in, room, room->size - stream->avail_out);
    if (status == LZMA_OK || status == LZMA_STREAM_END)
        return status == LZMA_OK ? CODEC_GOES_ON : CODEC_ENDED;
    return status == LZMA_MEM_ERROR ? CODEC_NO_MEMORY : CODEC_CORRUPT;
}

static void free_xz(void *state)
{
    lzma_end(state);
    g_free(state);
}

static void free_bzip2(void *state)
{
    BZ2_bzDecompressEnd(state);
    g_free(state);
}

static void *begin_bzip2(void *state)
{
    g_clear_pointer(&state, free_bzip2);
    bz_stream *stream = g_new0(bz_stream, 1);
    require_start(BZ2_bzDecompressInit(stream, 0, false) == BZ_OK);
    return stream;
}

static CodecStatus step_bzip2(void *state, TraceWindow *packed, CodecRoom *room)
{
    bz_stream *stream = state;
    stream->avail_in = (unsigned)trace_window_fill(packed, 1);
    stream->next_in = (char *)trace_window_bytes(packed);
    stream->avail_out = (unsigned)room->size;
    stream->next_out = (char *)room->at;
    int status = BZ2_bzDecompress(stream);
    advance(packed, packed->size - stream->avail_in, room, room->size - stream->avail_out);
    if (status == BZ_OK || status == BZ_STREAM_END)
        return status == BZ_OK ? CODEC_GOES_ON : CODEC_ENDED;
    return status == BZ_MEM_ERROR ? CODEC_NO_MEMORY : CODEC_CORRUPT;
}

static void *begin_zstd(void *state)
{
    ZSTD_DCtx *context = state ? state : ZSTD_createDCtx();
    require_start(context != NULL);
    ZSTD_DCtx_reset(context, ZSTD_reset_session_only);
    /* By default it refuses the large windows of zstd --long. */
    ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    return context;
}

/* A call that fails does not say what it has read or written. So one call has no input, and hands
 * out what is decoded. Only if there is nothing, another gets the input that the first asks for,
 * and has no room to write. */
static CodecStatus step_zstd(void *state, TraceWindow *packed, CodecRoom *room)
{
    ZSTD_inBuffer in = { trace_window_bytes(packed), 0, 0 };
    ZSTD_outBuffer out = { room->at, room->size, 0 };
    size_t result = ZSTD_decompressStream(state, &out, &in);
    if (out.pos == 0 && result != 0 && !ZSTD_isError(result)) {
        size_t available = trace_window_fill(packed, 1);
        in.size = MIN(available, result);
        in.src = trace_window_bytes(packed);
        out.size = 0;
        result = ZSTD_decompressStream(state, &out, &in);
    }
    advance(packed, in.pos, room, out.pos);
    switch (ZSTD_getErrorCode(result)) {
    case ZSTD_error_no_error:
        return result == 0 ? CODEC_ENDED : CODEC_GOES_ON;
    case ZSTD_error_checksum_wrong:
        return CODEC_BAD_CHECKSUM;
    case ZSTD_error_dictionary_wrong:
        return CODEC_NO_DICTIONARY;
    case ZSTD_error_memory_allocation:
    case ZSTD_error_frameParameter_windowTooLarge:
        return CODEC_NO_MEMORY;
    default:
        return CODEC_CORRUPT;
    }
}

static void free_zstd(void *state)
{
    ZSTD_freeDCtx(state);
}

static void *begin_lz4(void *state)
{
    LZ4F_dctx *context = state;
    require_start(context ||
                  !LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)));
    LZ4F_resetDecompressionContext(context);
    return context;
}

/* Here too a call that fails does not say what it has written, so the first has no input. It asks
 * for the rest of a block and the next one's size. The second is given only the former. */
static CodecStatus step_lz4(void *state, TraceWindow *packed, CodecRoom *room)
{
    size_t taken = 0, given = room->size;
    size_t asked =
        LZ4F_decompress(state, room->at, &given, trace_window_bytes(packed), &taken, NULL);
    if (given == 0 && asked != 0 && !LZ4F_isError(asked)) {
        size_t available = trace_window_fill(packed, 1);
        taken = MIN(available, asked > WORD_SIZE ? asked - WORD_SIZE : asked);
        given = room->size;
        asked = LZ4F_decompress(state, room->at, &given, trace_window_bytes(packed), &taken, NULL);
    }
    advance(packed, taken, room, given);
    if (!LZ4F_isError(asked))
        return asked == 0 ? CODEC_ENDED : CODEC_GOES_ON;
    bool is_trailer = g_str_equal(LZ4F_getErrorName(asked), "ERROR_contentChecksum_invalid");
    return is_trailer ? CODEC_BAD_CHECKSUM : CODEC_CORRUPT;
}

static void free_lz4(void *state)
{
    LZ4F_freeDecompressionContext(state);
}

/* The state of the two formats that no library reads as a stream. */
typedef struct {
    bool has_begun; /* the header is consumed */
    size_t left;    /* how many bytes of the current block are yet to be given or skipped */
    size_t size;    /* of the block in `bytes` */
    char bytes[];
} Block;

static void *begin_legacy_lz4(void *state)
{
    Block *block = state ? state : g_malloc(sizeof *block + LEGACY_LZ4_BLOCK);
    *block = (Block){ 0 };
    return block;
}

/* The output of lz4 -l is blocks, each after its size. It has no end but that of the file, or a
 * magic number, which is too large for a size. */
static CodecStatus step_legacy_lz4(void *state, TraceWindow *packed, CodecRoom *room)
{
    Block *block = state;
    if (!block->has_begun || block->left > 0) {
        size_t given = MIN(block->left, room->size);
        memcpy(room->at, block->bytes + block->size - block->left, given);
        advance(packed, block->has_begun ? 0 : WORD_SIZE, room, given);
        block->left -= given;
        block->has_begun = true;
        return CODEC_GOES_ON;
    }
    if (trace_window_fill(packed, WORD_SIZE) < WORD_SIZE ||
        word_at(packed, 0) > LZ4_COMPRESSBOUND(LEGACY_LZ4_BLOCK))
        return CODEC_ENDED;
    size_t taken = WORD_SIZE + word_at(packed, 0);
    if (trace_window_fill(packed, taken) < taken)
        return CODEC_GOES_ON;
    int size = LZ4_decompress_safe((const char *)trace_window_bytes(packed) + WORD_SIZE,
                                   block->bytes, (int)taken - WORD_SIZE, LEGACY_LZ4_BLOCK);
    block->left = block->size = (size_t)MAX(size, 0);
    trace_window_consume(packed, taken);
    return size < 0 ? CODEC_CORRUPT : CODEC_GOES_ON;
}

static void *begin_skippable(void *state)
{
    g_free(state);
    return g_new0(Block, 1);
}

/* A skippable frame is a magic number, a size and that many bytes. pzstd starts with one. */
static CodecStatus step_skippable(void *state, TraceWindow *packed, CodecRoom *room G_GNUC_UNUSED)
{
    Block *block = state;
    size_t header_size = block->has_begun ? 0 : 2 * WORD_SIZE;
    if (trace_window_fill(packed, MAX(header_size, 1)) < header_size)
        return CODEC_GOES_ON;
    if (!block->has_begun)
        *block = (Block){ .has_begun = true, .left = word_at(packed, WORD_SIZE) };
    size_t skipped = MIN(block->left, packed->size - header_size);
    trace_window_consume(packed, header_size + skipped);
    block->left -= skipped;
    return block->left == 0 ? CODEC_ENDED : CODEC_GOES_ON;
}

/* It reads on only while the bytes fit, so as not to hold up a pipe. */
static bool starts_with(TraceWindow *packed, const char *magic)
{
    for (size_t at = 0; magic[at]; at++) {
        if (trace_window_fill(packed, at + 1) <= at ||
            (magic[at] != '?' && trace_window_bytes(packed)[at] != (uint8_t)magic[at]))
            return false;
    }
    return true;
}

const Codec *codec_at(TraceWindow *packed)
{
    static const Codec codecs[] = {
        { "gzip", "\x1F\x8B", begin_gzip, step_gzip, free_gzip },
        { "xz", "\3757zXZ", begin_xz, step_xz, free_xz },
        { "bzip2", "BZh?1AY&SY", begin_bzip2, step_bzip2, free_bzip2 },
        { "bzip2", "BZh?\x17rE8P\x90", begin_bzip2, step_bzip2, free_bzip2 }, /* an empty one */
        { "zstd", "\x28\xB5\x2F\xFD", begin_zstd, step_zstd, free_zstd },
        { "zstd", "?\x2A\x4D\x18", begin_skippable, step_skippable, g_free },
        { "lz4", "\x04\x22\x4D\x18", begin_lz4, step_lz4, free_lz4 },
        { "lz4", "\x02\x21\x4C\x18", begin_legacy_lz4, step_legacy_lz4, g_free },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(codecs); i++) {
        if (starts_with(packed, codecs[i].magic))
            return &codecs[i];
    }
    return NULL;
}
