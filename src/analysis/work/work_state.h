/* The state of the work tracker, which only its own files include:
 *   work.c            follows what each process has under way, until it hands that on or exits
 *   work_exchanges.c  the requests and replies of the protocols that we can read
 *   work_pieces.c     a reply that takes several reads or writes
 *   work_waits.c      any other write that is followed by a wait for a read
 *   work_spans.c      telemetry
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/storage/rows.h"
#include "analysis/storage/table.h"
#include "analysis/work/work.h"
#include "event/dialogues/dialogue.h"

/* What one read or write asks for, with its place among those that await their replies. */
DEFINE_ID(ExchangeId, NO_EXCHANGE);

typedef struct {
    RequestId request;
    EventId event; /* in which it begins */
    ExchangeId next;
    uint32_t owed;     /* replies */
    bool is_lasting;   /* one of its requests waits by design */
    bool is_span_part; /* a span shows the same request, and says when it ends */
} Exchange;

/* A reply of which only the first pieces have come. */
typedef struct {
    EventId first;
    RequestId request;
} OpenReply;

/* Of a read or write that has a part of a reply. Only the first piece has the last. */
typedef struct {
    EventId first, last;
} Piece;

typedef struct {
    Dialogue *dialogue;
    OpenReply open_reply;
    WireProtocol protocol; /* that of the dialogue */
    FrameNumber stretch_in;
    ExchangeId oldest, newest;
    bool shows_writes;
} Connection;

/* What a process has under way. */
typedef struct {
    RequestId latest;       /* of its work; the others that may be open are linked from that */
    RequestId serving;      /* its latest HTTP request, to which any span about one belongs */
    RequestId making;       /* the same for one that it makes */
    RequestId latest_query; /* that a socket shows, and that no span has named yet */
    RequestId message;      /* the latest request that has reached it as a message */

    EventId write; /* its latest, while it has done nothing but wait since */
    SocketId written;
    RequestId wait; /* for the reply to that write */
} Doer;

/* What this tracker keeps of a request. */
typedef struct {
    RequestId opened_before; /* by the same process */
    RequestId query_before;  /* likewise; see `latest_query` */
    EventId began;
    bool has_span; /* which will say when it ends */
    uint64_t span_sort;
} Undertaking;

struct WorkTracker {
    const Basics *basics;
    const Secrets *secrets;
    const MessageTracker *messages;
    RequestTracker *requests;
    const IncidentTracker *incidents;
    const SocketTracker *sockets;

    Rows doers, undertakings, connections, exchanges, spans, pieces;
    SocketId last_connection;
    Table open_spans;  /* the innermost, by process and key */
    bool shows_writes; /* of any socket */
    GByteArray *bytes; /* those of the event in hand */
};

ROW_ACCESSORS(WorkTracker, doers, ProcessId, Doer, doer_at, edit_doer);
ROW_ACCESSORS(WorkTracker, undertakings, RequestId, Undertaking, undertaking_of, edit_undertaking);
ROW_ACCESSORS(WorkTracker, connections, SocketId, Connection, connection_at, edit_connection);
ROW_ACCESSORS(WorkTracker, exchanges, ExchangeId, Exchange, exchange_at, edit_exchange);

/* What an event does with a socket's bytes. */
typedef struct {
    const Event *event;
    SocketFindings socket;
    NamingId user;   /* the process that reads or writes, even if the event is its port's */
    bool is_write;   /* and else a read */
    bool is_blind;   /* it is only a port's acknowledgement of a write, without the bytes */
    bool is_passive; /* a read that the process has asked for, and so has waited for */
    bool is_of_port; /* so even a trace without writes would show their acknowledgements */
} Traffic;

/* As requests_open_work, and notes that the process has it under way. */
RequestId work_open(WorkTracker *tracker, EventId event, NamingId process, RequestKind kind,
                    bool is_performed);

/* The same for a request on a socket, with what that tells of its peer. */
RequestId work_open_on_socket(WorkTracker *tracker, EventId event, const Traffic *traffic,
                              RequestKind kind, bool is_performed);

/* As requests_tell_work, with stars for any secret. If the detail shows a failure, this event is
 * what tells of that. */
void work_tell(WorkTracker *tracker, RequestId id, EventId event, WorkDetail detail,
               const char *text);
void work_fail(WorkTracker *tracker, RequestId id, EventId event);

/* The latest work of the process that is still open, or NO_REQUEST. */
RequestId work_under_way(WorkTracker *tracker, ProcessId process);

/* Returns whether the traffic is of a protocol that it follows. */
bool work_exchanges_take(WorkTracker *tracker, const Traffic *traffic);
void work_exchanges_close(WorkTracker *tracker, const Event *event, const SocketFindings *socket);
void work_exchanges_undo(WorkTracker *tracker, const Event *event, const SocketFindings *failure);

/* What one read or write has brought of the replies. */
typedef struct {
    RequestId request;
    uint32_t starts; /* how many begin in it */
    bool starts_within, ends_within;
} Portion;

void work_pieces_take(WorkTracker *tracker, OpenReply *open, EventId event, Portion portion);

void work_waits_take(WorkTracker *tracker, const Traffic *traffic);

/* Takes an event of a socket that carries no bytes, and tells of no write. */
void work_waits_take_other(WorkTracker *tracker, const Traffic *traffic);

/* The process has done something else than wait for a peer. */
void work_waits_interrupt(WorkTracker *tracker, ProcessId process);

void work_spans_take(WorkTracker *tracker, const Event *event);
