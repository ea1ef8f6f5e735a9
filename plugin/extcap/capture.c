/* Turns a stream of trace records into pcap for Wireshark.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "extcap/capture.h"

#include "event/record.h"
#include "framing/capture.h"
#include "framing/framer.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

/* Packets are cut to this size, because Wireshark would end the capture at a larger one. */
#define SNAPSHOT_LENGTH 262144
/* The magic number of a pcap file whose times are in nanoseconds. */
#define PCAP_NANOSECONDS 0xA1B23C4D
#define LINK_TYPE_UPPER_PDU 252
#define MOMENT_MS 200

void capture_begin(Capture *capture)
{
    static char buffer[1 << 16];
    const struct {
        uint32_t magic;
        uint16_t major, minor;
        uint32_t zone, accuracy, snapshot_length, link_type;
    } header = { PCAP_NANOSECONDS, 2, 4, 0, 0, SNAPSHOT_LENGTH, LINK_TYPE_UPPER_PDU };
    setvbuf(capture->pipe, buffer, _IOFBF, sizeof buffer);
    fwrite(&header, sizeof header, 1, capture->pipe);
    fflush(capture->pipe);
}

bool capture_wait(Capture *capture, int descriptor)
{
    struct pollfd watched[] = { { descriptor, POLLIN, 0 }, { fileno(capture->pipe), 0, 0 } };
    capture->stopped |= fflush(capture->pipe) != 0;
    poll(watched, G_N_ELEMENTS(watched), MOMENT_MS);
    /* A Wireshark that was killed sends no signal, and its dumpcap may keep the pipe open. */
    capture->stopped |= watched[1].revents != 0 || getppid() != capture->parent;
    return watched[0].revents != 0;
}

typedef struct {
    Capture *capture;
    int descriptor;
} Input;

static size_t read_input(void *stream, uint8_t *into, size_t least, size_t most)
{
    const Input *input = stream;
    size_t total = 0;
    while (total < least && !input->capture->stopped) {
        if (!capture_wait(input->capture, input->descriptor))
            continue;
        ssize_t got = read(input->descriptor, into + total, most - total);
        if (got == 0 || (got < 0 && errno != EINTR))
            break;
        total += (size_t)MAX(got, 0);
    }
    return total;
}

static void write_packet(Capture *capture, const TraceFrame *frame, int64_t ns)
{
    uint8_t prefix[TRACE_MOST_CAPTURE_HEADER];
    size_t prefix_size = trace_capture_header(prefix, frame),
           size = MIN(frame->size, SNAPSHOT_LENGTH - prefix_size);
    const uint32_t header[] = { (uint32_t)(ns / NS_PER_SECOND), (uint32_t)(ns % NS_PER_SECOND),
                                (uint32_t)(prefix_size + size),
                                trace_capture_length(frame, prefix_size) };
    fwrite(header, sizeof header, 1, capture->pipe);
    fwrite(prefix, 1, prefix_size, capture->pipe);
    capture->stopped |= fwrite(frame->bytes, 1, size, capture->pipe) != size;
}

guint64 capture_relay(Capture *capture, int descriptor)
{
    Input input = { capture, descriptor };
    TraceTime latest = { CLOCK_NONE, 0 };
    TraceFramer framer;
    trace_framer_init(&framer, read_input, &input);
    framer.live = true;
    for (TraceFrame frame; trace_framer_next(&framer, &frame) && !capture->stopped;) {
        TraceTime time = trace_frame_time(&frame);
        if (time.clock != CLOCK_NONE)
            latest = time;
        /* A frame without a timestamp inherits the last one. Until there has been one, frames get
         * the time of their arrival. */
        write_packet(capture, &frame,
                     latest.clock != CLOCK_NONE ? latest.ns : g_get_real_time() * 1000);
    }
    guint64 size = framer.window.offset;
    trace_framer_clear(&framer);
    return size;
}
