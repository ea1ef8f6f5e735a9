/* The formats of compression, each on its own library. libarchive's filters are not used: they drop
 * the last bytes before a cut or a bad checksum, and those are good records.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "framing/window.h"

/* The space that is left for a codec's output. */
typedef struct {
    uint8_t *at;
    size_t size;
} CodecRoom;

typedef enum {
    CODEC_GOES_ON, /* if it has neither taken nor given a byte, the stream is cut short */
    CODEC_ENDED,
    CODEC_BAD_CHECKSUM, /* all bytes have come out, but the stream's trailer may be unread */
    CODEC_CORRUPT,
    CODEC_NO_MEMORY,
    CODEC_NO_DICTIONARY,
} CodecStatus;

typedef struct {
    const char *name;
    const char *magic; /* the start of each stream, where ? stands for any byte */

    /* `begin` readies the state for a stream. It is given NULL, or the state of an ended stream. */
    void *(*begin)(void *state);
    CodecStatus (*step)(void *state, TraceWindow *packed, CodecRoom *room);
    void (*free)(void *state);
} Codec;

/* The codec of the stream that starts in the window, or NULL. Consumes nothing. */
const Codec *codec_at(TraceWindow *packed);
