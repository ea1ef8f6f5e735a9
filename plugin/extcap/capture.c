/* Turns a stream of trace records into pcap for Wireshark.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "extcap/capture.h"

#include "event/coverage/notice.h"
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
    int error; /* kept, because a socket reports a reset only once and then seems to end cleanly */
} Input;

static size_t read_input(void *stream, uint8_t *into, size_t least, size_t most)
{
    Input *input = stream;
    size_t total = 0;
    while (total < least && !input->capture->stopped) {
        if (!capture_wait(input->capture, input->descriptor))
            continue;
        ssize_t got = read(input->descriptor, into + total, most - total);
        if (got < 0 && errno != EINTR)
            input->error = errno;
        if (got == 0 || input->error)
            break;
        total += (size_t)MAX(got, 0);
    }
    return total;
}

static void write_packet(Capture *capture, const TraceFrame *frame)
{
    /* A frame without a timestamp inherits the last one. Until there has been one, frames get the
     * time of their arrival. */
    int64_t ns =
        capture->latest.clock != CLOCK_NONE ? capture->latest.ns : g_get_real_time() * 1000;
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

static bool is_cut(const TraceFrame *frame)
{
    if (frame->kind == FRAME_TOO_LARGE)
        return frame->span < trace_stated_size(frame->bytes);
    return frame->kind != FRAME_WHOLE;
}

StreamEnd capture_relay(Capture *capture, int descriptor)
{
    Input input = { capture, descriptor, 0 };
    bool cut = false;
    TraceFramer framer;
    trace_framer_init(&framer, read_input, &input);
    framer.live = true;
    capture->latest.clock = CLOCK_NONE;
    for (TraceFrame frame; trace_framer_next(&framer, &frame) && !capture->stopped;) {
        TraceTime stamp = trace_frame_time(&frame);
        if (stamp.clock != CLOCK_NONE)
            capture->latest = stamp;
        write_packet(capture, &frame);
        cut = is_cut(&frame);
    }
    StreamEnd end = { framer.window.offset, input.error, cut };
    trace_framer_clear(&framer);
    return end;
}

void capture_record(Capture *capture, const uint8_t *record, size_t size, int64_t ns)
{
    if (ns)
        capture->latest = (TraceTime){ CLOCK_WALL, ns };
    write_packet(capture,
                 &(TraceFrame){ .kind = FRAME_WHOLE, .span = size, .bytes = record, .size = size });
}

void capture_notice(Capture *capture, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GByteArray) record = trace_notice_record(text);
    capture_record(capture, record->data, record->len, 0);
}

int capture_break_off(Capture *capture, const char *cause)
{
    capture_notice(capture, "Capture stopped: %s", cause);
    return capture_fail("%s", cause);
}
