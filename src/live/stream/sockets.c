/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/stream/sockets.h"

#include "etf/term.h"
#include "etf/writer.h"
#include "event/sockets/handle.h"
#include "event/sockets/sign.h"
#include "live/stream/socket_calls.h"

/* Not every socket is seen to close. So beyond this many, those that were not used since the last
 * time are forgotten, and described once more if they turn up again. */
#define MOST_SOCKETS 500000

/* In the order that a record lists them. */
typedef enum {
    FACT_LOCAL,
    FACT_NEW,
    FACT_PACKET,
    FACT_PROTOCOL,
    FACT_REMOTE,
    FACT_SIDE,
    FACT_COUNT,
} Fact;

static const char *const fact_names[FACT_COUNT] = { "local",    "new",    "packet",
                                                    "protocol", "remote", "side" };

/* What is known of a core: the port or reference that is under all the forms of a socket. */
typedef struct {
    uint64_t key;
    GBytes *facts[FACT_COUNT]; /* each an encoded value, or NULL */
    Extent left;               /* what a write has had, and has left for the next */
    bool is_tcp;
    bool was_asked, is_answered;
    bool is_told, is_told_as_tls; /* its `socket` record has been made */
    bool is_in_use;
} Socket;

/* A call with a hook, whose result is still to come. */
typedef struct {
    uint64_t process, function;
    GBytes *handle; /* NULL if the result is of no use */
    bool is_read;
    Extent bytes; /* of a write that may be put off */
} OpenCall;

struct SocketBook {
    GHashTable *by_key;
    GHashTable *calls; /* by process, since no such call is made inside another */
    guint most;
};

/* The socket that an event is about. */
typedef struct {
    EtfTerm handle, core;
    SocketHandleKind kind;
    Socket *socket; /* NULL if the event is about none */
} Subject;

static void free_socket(void *data)
{
    Socket *socket = data;
    for (size_t i = 0; i < FACT_COUNT; i++)
        g_bytes_unref(socket->facts[i]);
    g_free(socket);
}

static void free_call(void *data)
{
    g_bytes_unref(((OpenCall *)data)->handle);
    g_free(data);
}

SocketBook *socket_book_new(void)
{
    SocketBook *book = g_new(SocketBook, 1);
    *book = (SocketBook){ g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_socket),
                          g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_call),
                          MOST_SOCKETS };
    return book;
}

void socket_book_free(SocketBook *book)
{
    g_hash_table_unref(book->by_key);
    g_hash_table_unref(book->calls);
    g_free(book);
}

static gboolean has_been_idle(void *key G_GNUC_UNUSED, void *data, void *unused G_GNUC_UNUSED)
{
    Socket *socket = data;
    bool was_in_use = socket->is_in_use;
    socket->is_in_use = false;
    return !was_in_use;
}

static Socket *socket_of(SocketBook *book, EtfTerm core)
{
    uint64_t key = term_key(core);
    Socket *socket = g_hash_table_lookup(book->by_key, &key);
    if (socket) {
        socket->is_in_use = true;
        return socket;
    }
    if (g_hash_table_size(book->by_key) >= book->most) {
        g_hash_table_foreach_remove(book->by_key, has_been_idle, NULL);
        book->most = g_hash_table_size(book->by_key) + MOST_SOCKETS / 2;
    }
    socket = g_new(Socket, 1);
    *socket = (Socket){ .key = key, .is_in_use = true };
    g_hash_table_insert(book->by_key, &socket->key, socket);
    return socket;
}

/* An absent value changes nothing, since a socket that has closed tells none. */
static void set_fact(Socket *socket, Fact fact, EtfTerm value)
{
    value = etf_alone(value);
    if (!value.start)
        return;
    g_bytes_unref(socket->facts[fact]);
    socket->facts[fact] = g_bytes_new(value.start, etf_size(value));
}

void socket_book_learn(SocketBook *book, EtfTerm core, EtfTerm protocol, EtfTerm facts)
{
    Socket *socket = socket_of(book, core);
    /* The node is asked later than the bytes went, and may have another packet type by then. */
    for (Fact fact = 0; fact < FACT_COUNT; fact++) {
        if (fact != FACT_PACKET || !socket->facts[fact])
            set_fact(socket, fact, etf_lookup(facts, fact_names[fact]));
    }
    if (etf_is_atom(protocol, "udp"))
        set_fact(socket, FACT_PROTOCOL, protocol);
    socket->is_tcp |= etf_is_atom(protocol, "tcp");
    /* The agent also looks at each socket as it is opened, which may be before it has a peer. */
    bool is_complete = socket->facts[FACT_LOCAL] && etf_lookup(facts, "remote").start;
    socket->is_answered |= socket->was_asked || is_complete;
}

/* The socket that a message brings bytes from. */
static EtfTerm read_from(const TraceEvent *event)
{
    TraceMessage message;
    TraceObservation seen;
    SocketSign sign;
    if (!trace_is_message(event->kind))
        return (EtfTerm){ 0 };
    trace_message_parse(&message, event->elements[ELEMENT_MESSAGE]);
    trace_observe(&seen, event, &message);
    return socket_sign_parse(&sign, &seen) && sign.is_delivery && sign.naming == NAMED_BY_HANDLE &&
                   sign.kind == SIGN_DATA
               ? sign.socket
               : (EtfTerm){ 0 };
}

static Subject subject_of(SocketBook *book, EtfTerm term)
{
    SocketHandle handle;
    if (!socket_handle_parse(&handle, term) || !handle.core.start)
        return (Subject){ .handle = term };
    return (Subject){ term, handle.core, handle.kind, socket_of(book, handle.core) };
}

/* The socket whose bytes the event has, or that it begins to read from. */
static Subject subject_in_use(SocketBook *book, const Hook *hook, const TraceEvent *event)
{
    static const char *const uses[] = { "wrote", "command", "waits", "polls", NULL };
    bool is_used = etf_leads_with_one_of(hook->kind, uses);
    return subject_of(book, is_used ? hook->parts[0] : read_from(event));
}

bool socket_book_must_wait(SocketBook *book, const Hook *hook, const TraceEvent *event,
                           Questions *questions)
{
    Subject subject = subject_in_use(book, hook, event);
    if (!subject.socket || subject.socket->is_answered)
        return false;
    if (!subject.socket->was_asked)
        questions_add_socket(questions, subject.core);
    subject.socket->was_asked = true;
    return true;
}

/* Appends {Name, Value}. An absent value stands for `true`. */
static void write_fact(GByteArray *facts, const char *name, EtfTerm value)
{
    etf_write_tuple(facts, 2);
    etf_write_name(facts, name);
    if (value.start)
        etf_write_term(facts, etf_alone(value));
    else
        etf_write_name(facts, "true");
}

static void add_record(const Subject *subject, const GByteArray *facts, uint32_t count,
                       const TraceEvent *event, const EventSink *sink)
{
    g_autoptr(GByteArray) list = g_byte_array_new();
    if (count > 0)
        etf_write_list(list, count);
    g_byte_array_append(list, facts->data, facts->len);
    etf_write_u8(list, TAG_NIL_EXT);
    sink_add_event(sink, event, "socket", (EtfTerm[]){ subject->handle, term_in(list) }, 2);
}

static bool *is_told(const Subject *subject)
{
    return subject->kind == HANDLE_TLS ? &subject->socket->is_told_as_tls
                                       : &subject->socket->is_told;
}

static void introduce(const Subject *subject, const TraceEvent *event, const EventSink *sink)
{
    if (!subject->socket || *is_told(subject))
        return;
    *is_told(subject) = true;
    g_autoptr(GByteArray) facts = g_byte_array_new();
    uint32_t count = 0;
    for (Fact fact = 0; fact < FACT_COUNT; fact++) {
        GBytes *known = subject->socket->facts[fact];
        gsize size = 0;
        const uint8_t *value = known ? g_bytes_get_data(known, &size) : NULL;
        /* Only ports are listed at the start, so only a port is known to be new. The packet type
         * under TLS is not that of the clear text. */
        bool holds = fact == FACT_NEW
                         ? !known && etf_is(subject->core, ETF_PORT)
                         : known && !(fact == FACT_PACKET && subject->kind == HANDLE_TLS);
        if (holds)
            write_fact(facts, fact_names[fact], (EtfTerm){ value, value ? value + size : NULL });
        count += holds;
    }
    add_record(subject, facts, count, event, sink);
}

/* A socket that has not been introduced yet needs no record of its changes. */
static void tell_change(const Subject *subject, const char *name, EtfTerm value,
                        const TraceEvent *event, const EventSink *sink)
{
    g_autoptr(GByteArray) facts = g_byte_array_new();
    write_fact(facts, name, value);
    if (*is_told(subject))
        add_record(subject, facts, 1, event, sink);
}

static void follow_change(SocketBook *book, const Hook *hook, const TraceEvent *event,
                          const EventSink *sink)
{
    static const char *const changes[] = { "packet", "remote", "opened", "closed", NULL };
    static const char *const tcp_modules[] = { "inet_tcp", "inet6_tcp", "local_tcp", NULL };
    static const uint8_t client[] = { TAG_SMALL_ATOM_UTF8_EXT, 6, 'c', 'l', 'i', 'e', 'n', 't' };
    if (!etf_leads_with_one_of(hook->kind, changes))
        return;
    Subject subject = subject_of(book, hook->parts[0]);
    if (!subject.socket)
        return;
    if (etf_is_atom(hook->kind, "opened")) {
        subject.socket->is_tcp = etf_leads_with_one_of(hook->parts[1], tcp_modules);
        return;
    }
    if (etf_is_atom(hook->kind, "closed")) {
        tell_change(&subject, "closed", (EtfTerm){ 0 }, event, sink);
        return;
    }
    Fact fact = etf_is_atom(hook->kind, "remote") ? FACT_REMOTE : FACT_PACKET;
    if (fact == FACT_REMOTE)
        set_fact(subject.socket, FACT_SIDE, (EtfTerm){ client, client + sizeof client });
    set_fact(subject.socket, fact, hook->parts[1]);
    tell_change(&subject, fact_names[fact], hook->parts[1], event, sink);
}

static SocketCall call_on(const Subject *subject, const TraceEvent *event, const EventSink *sink)
{
    Socket *socket = subject->socket;
    return (SocketCall){ .handle = subject->handle,
                         .is_stream = socket && socket->is_tcp,
                         .left = socket && subject->kind == HANDLE_NIF ? &socket->left : NULL,
                         .event = event,
                         .sink = sink };
}

static void begin_call(SocketBook *book, const Hook *hook, const TraceEvent *event, OpenCall call,
                       bool is_of_use)
{
    EtfTerm handle = etf_alone(hook->parts[0]);
    call.process = term_key(event->elements[ELEMENT_WHO]);
    call.function = term_key(event->elements[ELEMENT_MFA]);
    call.handle = is_of_use ? g_bytes_new(handle.start, etf_size(handle)) : NULL;
    OpenCall *kept = g_memdup2(&call, sizeof call);
    g_hash_table_replace(book->calls, &kept->process, kept);
}

static void add_result(SocketBook *book, const OpenCall *call, const TraceEvent *event,
                       const EventSink *sink)
{
    gsize size;
    const uint8_t *handle = g_bytes_get_data(call->handle, &size);
    Subject subject = subject_of(book, (EtfTerm){ handle, handle + size });
    SocketCall ended = call_on(&subject, event, sink);
    EtfTerm failure =
        call->is_read ? socket_call_end_read(&ended) : socket_call_end_write(&ended, call->bytes);
    if (failure.start)
        tell_change(&subject, call->is_read ? "read_failed" : "write_failed", failure, event, sink);
}

/* Returns whether the event is the result of a call with a hook. */
static bool end_call(SocketBook *book, const TraceEvent *event, const EventSink *sink)
{
    bool is_result = event->kind == EVENT_RETURN || event->kind == EVENT_EXCEPTION;
    if (event->kind == EVENT_DROP)
        g_hash_table_remove_all(book->calls);
    if (!is_result && event->kind != EVENT_EXIT)
        return false;
    uint64_t process = term_key(event->elements[ELEMENT_WHO]);
    const OpenCall *call = g_hash_table_lookup(book->calls, &process);
    if (!call || (is_result && call->function != term_key(event->elements[ELEMENT_MFA])))
        return false;
    if (is_result && call->handle)
        add_result(book, call, event, sink);
    g_hash_table_remove(book->calls, &process);
    return is_result;
}

bool socket_book_add_records(SocketBook *book, const Hook *hook, const TraceEvent *event,
                             const EventSink *sink)
{
    Subject subject = subject_in_use(book, hook, event);
    bool is_command = etf_is_atom(hook->kind, "command");
    bool is_write = is_command || etf_is_atom(hook->kind, "wrote");
    OpenCall call = { .is_read = !is_write };
    /* Any port may be given a command. */
    if (is_command && !(subject.socket && (subject.socket->is_tcp || subject.socket->is_told)))
        subject = (Subject){ 0 };
    introduce(&subject, event, sink);
    if (is_write && subject.handle.start) {
        SocketCall begun = call_on(&subject, event, sink);
        call.bytes = socket_call_begin_write(&begun, hook->parts[1]);
    }
    if (subject.socket && etf_is_atom(hook->kind, "waits"))
        tell_change(&subject, "reading", (EtfTerm){ 0 }, event, sink);
    if (etf_is_atom(hook->parts[2], "true") && (is_write || subject.handle.start))
        begin_call(book, hook, event, call,
                   subject.socket && (is_write || !socket_call_is_peek(hook->parts[1])));
    follow_change(book, hook, event, sink);
    return end_call(book, event, sink);
}
