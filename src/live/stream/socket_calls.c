/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/stream/socket_calls.h"

#include "etf/iodata.h"
#include "etf/term.h"
#include "etf/writer.h"

/* The terms that it does not have are absent. */
typedef struct {
    EtfTerm data;    /* what a read has got, or what a write has left for another call */
    EtfTerm failure; /* the reason */
    bool is_put_off; /* the call would have had to wait */
} Result;

typedef struct {
    EtfTerm bytes;
    EtfTerm address; /* absent if there is none */
} Message;

static Result result_of(const TraceEvent *event)
{
    static const uint8_t busy[] = { TAG_SMALL_ATOM_UTF8_EXT, 4, 'b', 'u', 's', 'y' };
    EtfTerm outer[2], inner[2];
    if (event->kind == EVENT_EXCEPTION)
        return (Result){ .failure = event->elements[ELEMENT_REASON] };
    if (etf_is_atom(event->elements[ELEMENT_RESULT], "false")) /* port_command with nosuspend */
        return (Result){ .failure = { busy, busy + sizeof busy } };
    if (!etf_tuple(event->elements[ELEMENT_RESULT], outer, 2))
        return (Result){ 0 };
    if (etf_is_atom(outer[0], "ok"))
        return (Result){ .data = outer[1] };

    /* The socket module pairs a reason or a continuation with what it has of the data. */
    bool has_data = etf_tuple(outer[1], inner, 2) && !etf_is_atom(inner[0], "invalid");
    Result result = { .data = has_data ? inner[1] : (EtfTerm){ 0 } };
    if (etf_is_atom(outer[0], "error"))
        result.failure = has_data ? inner[0] : outer[1];
    result.is_put_off = etf_is_atom(outer[0], "select");
    return result;
}

/* Takes iodata, {Address, Data}, or a map as sendmsg and recvmsg have it. Any other term, such as
 * the mark of a cut, is given back as the `bytes`. */
static Message message_of(EtfTerm term)
{
    static const char *const marks[] = { "sendfile", "$erltrace_cut", NULL };
    EtfTerm pair[2];
    Message message = { .bytes = term };
    if (etf_is(term, ETF_MAP) && etf_lookup(term, "iov").start)
        message = (Message){ etf_lookup(term, "iov"), etf_lookup(term, "addr") };
    else if (etf_tuple(term, pair, 2) && !etf_leads_with_one_of(term, marks))
        message = (Message){ pair[1], pair[0] };
    if (etf_is(message.address, ETF_ATOM))
        message.address = (EtfTerm){ 0 };
    return message;
}

/* A list of maps is several datagrams, and gives an event for each. */
static void add_events(const SocketCall *call, const char *tag, EtfTerm data)
{
    EtfElements others = etf_elements(data);
    EtfTerm first;
    bool are_several = etf_next_element(&others, &first) && etf_is(first, ETF_MAP);
    if (are_several)
        data = first;
    do {
        Message message = message_of(data);
        g_autoptr(GByteArray) pair = NULL;
        if (message.address.start && !call->is_stream) {
            pair = g_byte_array_new();
            etf_write_tuple(pair, 2);
            etf_write_term(pair, etf_alone(message.address));
            etf_write_term(pair, etf_alone(message.bytes));
        }
        sink_add_event(call->sink, call->event, tag,
                       (EtfTerm[]){ call->handle, pair ? term_in(pair) : message.bytes }, 2);
    } while (are_several && etf_next_element(&others, &data));
}

/* Empty for a datagram, and for a term that is no data. The caller frees the result. */
static GByteArray *bytes_of_stream(EtfTerm data)
{
    Message message = message_of(data);
    GByteArray *bytes = g_byte_array_new();
    if (!message.address.start)
        etf_add_iodata(bytes, message.bytes);
    return bytes;
}

/* Of the first `most` bytes. */
static Extent extent_of(const GByteArray *bytes, guint most)
{
    guint size = MIN(most, bytes->len);
    g_autoptr(GBytes) start = g_bytes_new_static(bytes->data, size);
    return (Extent){ size, g_bytes_hash(start) };
}

Extent socket_call_begin_write(const SocketCall *call, EtfTerm data)
{
    if (!call->left) {
        add_events(call, "wrote", data);
        return (Extent){ 0 };
    }
    g_autoptr(GByteArray) bytes = bytes_of_stream(data);
    Extent left = *call->left, start = extent_of(bytes, left.size);
    *call->left = (Extent){ 0 };
    if (left.size == 0 || start.size != left.size || start.hash != left.hash) {
        add_events(call, "wrote", data);
    } else if (left.size < bytes->len) {
        g_autoptr(GByteArray) news = g_byte_array_new();
        etf_write_binary(news, bytes->data + left.size, bytes->len - left.size);
        add_events(call, "wrote", term_in(news));
    }
    return extent_of(bytes, bytes->len);
}

EtfTerm socket_call_end_write(const SocketCall *call, Extent data)
{
    Result result = result_of(call->event);
    if (result.failure.start || data.size == 0)
        return result.failure;
    if (result.data.start) {
        g_autoptr(GByteArray) rest = bytes_of_stream(result.data);
        *call->left = extent_of(rest, rest->len);
    } else if (result.is_put_off) {
        *call->left = data;
    }
    return result.failure;
}

EtfTerm socket_call_end_read(const SocketCall *call)
{
    Result result = result_of(call->event);
    if (result.data.start)
        add_events(call, "read", result.data);
    return result.failure;
}

bool socket_call_is_peek(EtfTerm flags)
{
    EtfElements elements = etf_elements(flags);
    for (EtfTerm flag; etf_next_element(&elements, &flag);) {
        if (etf_is_atom(flag, "peek"))
            return true;
    }
    return false;
}
