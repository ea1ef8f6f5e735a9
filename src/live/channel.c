/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/channel.h"

#include "etf/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define SIZE_BYTES 4
#define HEAD_BYTES 5
#define READ_SIZE (1 << 18)

/* Far more than any batch of the agent's, and less than any four characters of text would say. A VM
 * that fails to boot prints its complaint on this stream. */
#define LARGEST_PACKET (1u << 28)

Channel channel_new(void)
{
    return (Channel){ -1, -1, g_byte_array_new(), 0, g_byte_array_new() };
}

void channel_open(Channel *channel, int input, int output)
{
    channel->input = input;
    channel->output = output;
    fcntl(output, F_SETFL, fcntl(output, F_GETFL) | O_NONBLOCK);
}

void channel_clear(Channel *channel)
{
    g_clear_pointer(&channel->buffer, g_byte_array_unref);
    g_clear_pointer(&channel->unsent, g_byte_array_unref);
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
    ssize_t got = read(channel->input, buffer->data + held, READ_SIZE);
    bool goes_on = got > 0 || (got < 0 && (errno == EINTR || errno == EAGAIN));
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

void channel_send_opening(int output, const char *bytes, size_t size)
{
    g_autoptr(GByteArray) packet = g_byte_array_new();
    etf_write_u32(packet, (uint32_t)size);
    g_byte_array_append(packet, (const uint8_t *)bytes, (guint)size);
    G_GNUC_UNUSED ssize_t written = write(output, packet->data, packet->len);
}

void channel_send(Channel *channel, PacketKind kind, uint32_t node, const GByteArray *content)
{
    etf_write_u32(channel->unsent, HEAD_BYTES + (content ? content->len : 0));
    etf_write_u8(channel->unsent, (uint8_t)kind);
    etf_write_u32(channel->unsent, node);
    if (content)
        g_byte_array_append(channel->unsent, content->data, content->len);
}

void channel_flush(Channel *channel)
{
    if (channel->unsent->len == 0 || channel->output < 0)
        return;
    ssize_t put = write(channel->output, channel->unsent->data, channel->unsent->len);
    g_byte_array_remove_range(channel->unsent, 0, (guint)MAX(put, 0));
}
