/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "support.h"

#include "event/record.h"

size_t read_memory(void *stream, uint8_t *into, size_t least, size_t most)
{
    Memory *memory = stream;
    size_t size = MIN(memory->like_a_pipe ? least : most, memory->left);
    if (size > 0) {
        memcpy(into, memory->bytes, size);
        memory->bytes += size;
        memory->left -= size;
    }
    return size;
}

GArray *frames_of(const uint8_t *bytes, size_t size, bool like_a_pipe)
{
    GArray *frames = g_array_new(false, false, sizeof(TraceFrame));
    Memory memory = { bytes, size, like_a_pipe };
    TraceFramer framer;
    uint64_t offset = 0;
    trace_framer_init(&framer, read_memory, &memory);
    for (TraceFrame frame; trace_framer_next(&framer, &frame); offset += frame.span) {
        REQUIRE(frame.offset == offset && frame.span > 0 && frame.size <= frame.span);
        REQUIRE(offset + frame.span <= size &&
                memcmp(frame.bytes, bytes + offset, frame.size) == 0);
        TraceTime by_shortcut = trace_frame_time(&frame);
        frame.bytes = bytes + offset;
        frame.last_element = NULL;
        TraceTime time = trace_frame_time(&frame);
        REQUIRE(time.clock == by_shortcut.clock && time.ns == by_shortcut.ns);
        g_array_append_val(frames, frame);
    }
    REQUIRE(offset == size);
    trace_framer_clear(&framer);
    return frames;
}

void require_harmless(Text *text)
{
    REQUIRE(g_utf8_validate(text->data, (gssize)text->length, NULL));
    for (const char *at = text_string(text); *at; at = g_utf8_next_char(at))
        REQUIRE(!g_unichar_iscntrl(g_utf8_get_char(at)));
}
