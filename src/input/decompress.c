/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/decompress.h"

#include "input/codecs.h"

#include <glib.h>

/* At a bad checksum, a library leaves at most this many bytes of its stream unread. */
#define LONGEST_TRAILER 8

struct Decompressor {
    TraceWindow *packed;
    const Codec *codec;
    void *state; /* the codec's */
    char *cause;
    bool ends_early;
    bool is_in_stream; /* and not between two, or after the last */
    size_t trailer;    /* how many bytes may still belong to the stream that has ended */
};

Decompressor *decompressor_new(TraceWindow *packed)
{
    const Codec *codec = codec_at(packed);
    if (!codec)
        return NULL;
    Decompressor *decompressor = g_new(Decompressor, 1);
    *decompressor = (Decompressor){ packed, codec, codec->begin(NULL), .is_in_stream = true };
    return decompressor;
}

void decompressor_free(Decompressor *decompressor)
{
    decompressor->codec->free(decompressor->state);
    g_free(decompressor->cause);
    g_free(decompressor);
}

static void note_fault(Decompressor *decompressor, const char *words, bool ends_early)
{
    g_free(decompressor->cause);
    decompressor->cause = g_strdup_printf("the %s %s", decompressor->codec->name, words);
    decompressor->ends_early = ends_early;
}

/* Tapes and some tools pad a stream with zeros. Returns false if no further stream follows. */
static bool begin_next_stream(Decompressor *decompressor)
{
    TraceWindow *packed = decompressor->packed;
    const Codec *codec;
    while (!(codec = codec_at(packed))) {
        if (packed->size == 0)
            return false;
        if (decompressor->trailer > 0) {
            decompressor->trailer--;
        } else if (*trace_window_bytes(packed) != 0) {
            note_fault(decompressor, "data is followed by other bytes", true);
            return false;
        }
        trace_window_consume(packed, 1);
    }
    if (codec != decompressor->codec)
        g_clear_pointer(&decompressor->state, decompressor->codec->free);
    decompressor->state = codec->begin(decompressor->state);
    decompressor->codec = codec;
    return decompressor->is_in_stream = true;
}

static void step(Decompressor *decompressor, CodecRoom *room)
{
    static const char *const faults[] = {
        [CODEC_BAD_CHECKSUM] = "checksum is wrong, so some bytes may have changed",
        [CODEC_CORRUPT] = "data is corrupt",
        [CODEC_NO_MEMORY] = "data needs more memory than can be had",
        [CODEC_NO_DICTIONARY] = "data needs a dictionary; unpack it first",
    };
    uint64_t offset = decompressor->packed->offset;
    size_t size = room->size;
    CodecStatus status = decompressor->codec->step(decompressor->state, decompressor->packed, room);
    decompressor->is_in_stream = status == CODEC_GOES_ON;
    decompressor->trailer = status == CODEC_BAD_CHECKSUM ? LONGEST_TRAILER : 0;
    if (faults[status])
        note_fault(decompressor, faults[status], status != CODEC_BAD_CHECKSUM);
    else if (status == CODEC_GOES_ON && decompressor->packed->offset == offset &&
             room->size == size)
        note_fault(decompressor, "data is cut short", true);
}

size_t decompressor_read(void *data, uint8_t *into, size_t least, size_t most)
{
    Decompressor *decompressor = data;
    CodecRoom room = { into, most };
    while (most - room.size < least && !decompressor->ends_early &&
           (decompressor->is_in_stream || begin_next_stream(decompressor)))
        step(decompressor, &room);
    return most - room.size;
}

UnpackFault decompressor_fault(const Decompressor *decompressor)
{
    return (UnpackFault){ decompressor->cause, decompressor->ends_early };
}
