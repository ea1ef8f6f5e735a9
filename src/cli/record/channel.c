/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/channel.h"

#include "etf/token.h"

#include <errno.h>
#include <unistd.h>

#define SIZE_BYTES 4
#define HEAD_BYTES 5
#define READ_SIZE (1 << 16)

/* Far more than any batch of the agent's, and less than any four characters of text would say. A VM
 * that fails to boot prints its complaint on this stream. */
#define LARGEST_PACKET (1u << 27)

Channel channel_open(int descriptor)
{
    return (Channel){ descriptor, g_byte_array_new(), 0 };
}

void channel_clear(Channel *channel)
{
    g_clear_pointer(&channel->buffer, g_byte_array_unref);
}

static bool is_possible(uint32_t size)
{
    return size >= HEAD_BYTES && size <= LARGEST_PACKET;
}

bool channel_read(Channel *channel)
{
    GByteArray *buffer = g_byte_array_remove_range(channel->buffer, 0, channel->taken);
    guint held = buffer->len;
    channel->taken = 0;
    if (held >= SIZE_BYTES && !is_possible(etf_u32(buffer->data)))
        return false;
    g_byte_array_set_size(buffer, held + READ_SIZE);
    ssize_t got = read(channel->descriptor, buffer->data + held, READ_SIZE);
    bool goes_on = got > 0 || (got < 0 && errno == EINTR);
    g_byte_array_set_size(buffer, held + (guint)MAX(got, 0));
    return goes_on;
}

bool channel_next(Channel *channel, Packet *packet)
{
    guint left = channel->buffer->len - channel->taken;
    if (left < SIZE_BYTES)
        return false;
    const uint8_t *start = channel->buffer->data + channel->taken, *head = start + SIZE_BYTES;
    uint32_t size = etf_u32(start);
    if (!is_possible(size) || size > left - SIZE_BYTES)
        return false;
    *packet = (Packet){ head[0], etf_u32(head + 1), head + HEAD_BYTES, size - HEAD_BYTES };
    channel->taken += SIZE_BYTES + size;
    return true;
}
