/* The recorder's end of the stream from the Erlang side, which is the helper or a command's own VM.
 * erltrace_channel.erl is the other end. A packet is a 32-bit size, and then that many bytes: its
 * kind, the 32-bit number of the node that it is about, and its content. Numbers are big-endian.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    PACKET_NODE = 'N',  /* its name. The nodes are numbered from 0, and all announced first */
    PACKET_CLOCK = 'C', /* 64 bits each: nanoseconds ahead of node 0, and the most error in that */
    PACKET_RECORDS = 'R', /* whole trace records */
    PACKET_TRACING = 'T', /* every process is traced now */

    /* One of these is the last about each node. All but the first hold a text for the user. */
    PACKET_FINISHED = 'F', /* as we asked */
    PACKET_LIMIT = 'L',
    PACKET_BROKEN = 'B',  /* events may be missing before this end */
    PACKET_REFUSED = 'X', /* tracing never started */
} PacketKind;

typedef struct {
    PacketKind kind;
    uint32_t node;
    const uint8_t *content; /* valid until the channel is read again */
    size_t size;
} Packet;

typedef struct {
    int descriptor; /* borrowed */
    GByteArray *buffer;
    guint taken; /* bytes at the start of the buffer that have been given as packets */
} Channel;

Channel channel_open(int descriptor);
void channel_clear(Channel *channel);

/* Reads once, which blocks unless poll has found the descriptor ready. False at the end of the
 * stream, and once it holds something that is no packet. */
bool channel_read(Channel *channel);

/* False if no further packet has been read whole. */
bool channel_next(Channel *channel, Packet *packet);
