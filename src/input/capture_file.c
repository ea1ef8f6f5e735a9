/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/capture_file.h"

#include "framing/capture.h"

#include <string.h>

#define PCAP_FILE_HEADER 24
#define PCAP_PACKET_HEADER 16
#define PCAP_LINK_TYPE_AT 20
#define EXPORTED_PDU_LINK_TYPE 252

/* A pcapng block has its type and its size before its body, and the size again after it. */
#define BLOCK_FRAMING 12
#define SECTION_BLOCK 0x0A0D0D0A
#define BYTE_ORDER_MARK 0x1A2B3C4D
#define OBSOLETE_PACKET_BLOCK 2
#define SIMPLE_PACKET_BLOCK 3
#define ENHANCED_PACKET_BLOCK 6
#define SIMPLE_PACKET_HEADER 12
#define ENHANCED_PACKET_HEADER 28

/* Wireshark writes no larger packet of any link type. */
#define LARGEST_PACKET ((uint32_t)129 << 20)

typedef struct {
    TraceSource base;
    TraceWindow *window;
    uint64_t *other_packets;
    bool is_pcapng;
    bool is_big_endian;
} Capture;

/* A block of pcapng, or a packet of pcap with its header, at the start of the window. */
typedef struct {
    size_t size;        /* the file may end before that */
    size_t header_size; /* before the packet's bytes; 0 for a block that holds no packet */
    uint32_t captured, original;
} Block;

static bool is_pcap_magic(uint32_t magic)
{
    return magic == 0xA1B2C3D4 || magic == 0xA1B23C4D; /* with microseconds, or nanoseconds */
}

bool trace_starts_capture(TraceWindow *window)
{
    uint32_t magic = trace_window_fill(window, 4) >= 4 ? etf_u32(trace_window_bytes(window)) : 0;
    return magic == SECTION_BLOCK || is_pcap_magic(magic) ||
           is_pcap_magic(GUINT32_SWAP_LE_BE(magic));
}

/* 0 past the end of the file. */
static uint32_t number_at(const Capture *capture, size_t at)
{
    if (trace_window_fill(capture->window, at + 4) < at + 4)
        return 0;
    uint32_t number = etf_u32(trace_window_bytes(capture->window) + at);
    return capture->is_big_endian ? number : GUINT32_SWAP_LE_BE(number);
}

bool trace_starts_network_capture(TraceWindow *window)
{
    uint32_t magic = etf_u32(trace_window_bytes(window));
    Capture capture = { .window = window, .is_big_endian = is_pcap_magic(magic) };
    return magic != SECTION_BLOCK &&
           trace_window_fill(window, PCAP_FILE_HEADER) >= PCAP_FILE_HEADER &&
           number_at(&capture, PCAP_LINK_TYPE_AT) != EXPORTED_PDU_LINK_TYPE;
}

static bool is_our_packet_at(const Capture *capture, size_t at)
{
    size_t size = trace_window_fill(capture->window, at + TRACE_PDU_HEADER_SIZE);
    return size > at && trace_capture_payload(trace_window_bytes(capture->window) + at, size - at);
}

/* These two return false if what stands there cannot be a header. */

static bool parse_pcap_packet(const Capture *capture, Block *block)
{
    uint32_t fraction = number_at(capture, 4), captured = number_at(capture, 8);
    *block = (Block){ PCAP_PACKET_HEADER + (size_t)captured, PCAP_PACKET_HEADER, captured,
                      number_at(capture, 12) };
    return fraction < NS_PER_SECOND && captured > 0 && captured <= block->original &&
           captured <= LARGEST_PACKET;
}

static bool parse_pcapng_block(Capture *capture, Block *block)
{
    uint32_t type = number_at(capture, 0);
    /* Each section, as of files that were joined, has a byte order of its own. */
    if (type == SECTION_BLOCK && number_at(capture, 8) == GUINT32_SWAP_LE_BE(BYTE_ORDER_MARK))
        capture->is_big_endian = !capture->is_big_endian;
    uint32_t size = number_at(capture, 4);
    if (size < BLOCK_FRAMING || size % 4 != 0 || size > LARGEST_PACKET)
        return false;
    if (trace_window_fill(capture->window, size) >= size && number_at(capture, size - 4) != size)
        return false;

    *block = (Block){ .size = size };
    if (type == ENHANCED_PACKET_BLOCK || type == OBSOLETE_PACKET_BLOCK) {
        *block =
            (Block){ size, ENHANCED_PACKET_HEADER, number_at(capture, 20), number_at(capture, 24) };
    } else if (type == SIMPLE_PACKET_BLOCK && size >= SIMPLE_PACKET_HEADER + 4) {
        uint32_t original = number_at(capture, 8), room = size - SIMPLE_PACKET_HEADER - 4;
        *block = (Block){ size, SIMPLE_PACKET_HEADER, MIN(original, room), original };
    } else if (size > ENHANCED_PACKET_HEADER && is_our_packet_at(capture, ENHANCED_PACKET_HEADER)) {
        return false; /* a packet block whose type is damaged */
    }
    return block->header_size + (uint64_t)block->captured <= size;
}

static size_t usual_header_size(const Capture *capture)
{
    return capture->is_pcapng ? ENHANCED_PACKET_HEADER : PCAP_PACKET_HEADER;
}

/* Whether a block that runs past the end of the file has a false size, and is not just cut. */
static bool hides_packets(const Capture *capture, const Block *block)
{
    for (size_t at = block->header_size + 1; at < capture->window->size; at++) {
        if (is_our_packet_at(capture, at))
            return true;
    }
    return false;
}

/* Every packet of ours starts alike, which shows where the next block is. */
static void give_damage(Capture *capture, TraceFrame *frame)
{
    TraceWindow *window = capture->window;
    size_t header_size = usual_header_size(capture);
    bool is_cut_header = trace_window_fill(window, header_size) < header_size;
    do
        trace_window_consume(window, 1);
    while (!is_our_packet_at(capture, header_size) && window->size > 0);
    frame->kind = is_cut_header ? FRAME_TRUNCATED : FRAME_DAMAGED;
    frame->span = is_cut_header ? 0 : window->offset - frame->offset;
}

static TraceFrameKind kind_of_record(const TraceFrame *frame)
{
    if (frame->size > 0 && frame->bytes[0] > TRACE_OP_DROP)
        return FRAME_DAMAGED;
    uint64_t stated =
        frame->size < TRACE_HEADER_SIZE ? TRACE_HEADER_SIZE : trace_stated_size(frame->bytes);
    if (frame->size >= stated)
        return frame->size == stated ? FRAME_WHOLE : FRAME_DAMAGED;
    if (stated > TRACE_HEADER_SIZE + ETF_SIZE_LIMIT)
        return FRAME_TOO_LARGE;
    return frame->size < frame->span ? FRAME_SNAPPED : FRAME_TRUNCATED;
}

/* Undoes what trace_capture_header did. */
static void give_packet(const Capture *capture, const Block *block, TraceFrame *frame)
{
    size_t start = block->header_size + TRACE_PDU_HEADER_SIZE;
    size_t end = MIN(block->header_size + block->captured, capture->window->size);
    bool is_all_there = end == block->header_size + block->captured;
    frame->bytes = trace_window_bytes(capture->window) + start;
    frame->size = end - start;
    frame->span =
        frame->size + (is_all_there ? MAX(block->original, block->captured) - block->captured : 0);
    frame->kind = kind_of_record(frame);
    if (frame->size >= TRACE_DAMAGE_HEADER_SIZE && frame->bytes[0] == TRACE_OP_DAMAGE) {
        frame->span = trace_capture_damage_size(frame->bytes);
        frame->bytes += TRACE_DAMAGE_HEADER_SIZE;
        frame->size -= TRACE_DAMAGE_HEADER_SIZE;
    }
}

static bool next_frame(TraceSource *source, TraceFrame *frame, GError **error G_GNUC_UNUSED)
{
    Capture *capture = (Capture *)source;
    TraceWindow *window = capture->window;
    while (trace_window_fill(window, 1) > 0) {
        Block block;
        *frame = (TraceFrame){ FRAME_TRUNCATED, window->offset, .bytes = (const uint8_t *)"",
                               .path = frame->path };
        bool is_block = capture->is_pcapng ? parse_pcapng_block(capture, &block)
                                           : parse_pcap_packet(capture, &block);
        bool is_cut = is_block && trace_window_fill(window, block.size) < block.size;
        if (!is_block || (is_cut && hides_packets(capture, &block))) {
            give_damage(capture, frame);
            return true;
        }
        bool is_ours =
            block.captured >= TRACE_PDU_HEADER_SIZE && is_our_packet_at(capture, block.header_size);
        if (is_ours)
            give_packet(capture, &block, frame);
        trace_window_consume(window, MIN(block.size, window->size));
        if (is_ours || is_cut)
            return true;
        *capture->other_packets += block.header_size > 0;
    }
    return false;
}

static void free_capture(TraceSource *source)
{
    g_free(source);
}

TraceSource *trace_capture_source(TraceWindow *window, uint64_t *other_packets)
{
    uint32_t magic = etf_u32(trace_window_bytes(window));
    Capture *capture = g_new(Capture, 1);
    *capture = (Capture){ .base = { .next = next_frame, .free = free_capture },
                          .window = window,
                          .other_packets = other_packets,
                          .is_pcapng = magic == SECTION_BLOCK,
                          .is_big_endian = is_pcap_magic(magic) };
    if (!capture->is_pcapng)
        trace_window_consume(window,
                             MIN(trace_window_fill(window, PCAP_FILE_HEADER), PCAP_FILE_HEADER));
    return &capture->base;
}
