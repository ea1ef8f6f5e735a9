/* One input: a file, a pipe or a member of an archive, perhaps compressed. Its content tells what
 * kind it is.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/source.h"
#include "framing/framer.h"
#include "input/spool.h"
#include "input/unpack.h"

typedef enum {
    FILE_EMPTY,
    FILE_TRACE,
    FILE_CAPTURE,     /* pcap or pcapng, with our frames in it */
    FILE_PROBES,      /* a probe log */
    FILE_TTB_INFO,    /* ttb's list of process names; see ttb_info.h */
    FILE_INVISO_INFO, /* inviso's list, which is framed like a trace */
    FILE_ARCHIVE,     /* it has no frames itself, but its members may be inputs */
} TraceFileKind;

typedef struct TraceReading TraceReading;

/* The records that a file has of its first node. */
typedef struct {
    uint64_t records;
    int64_t latest_ns;
} TraceShare;

typedef struct {
    char *path; /* "-" is standard input; a member's is its archive's path, "/" and its name */
    TraceFileKind kind;
    char *node;           /* of the first event, or the one that ttb's list names; may be NULL */
    uint32_t creation;    /* of the first event's node */
    TraceTime first_time; /* CLOCK_NONE if no record near the start has a time */
    TraceTime last_time;  /* CLOCK_NONE until trace_file_last_time has found it */
    TraceShare own_share; /* zero until trace_has_news has counted it */
    int64_t modified;     /* in nanoseconds since 1970 */
    bool is_followed;     /* a pipe whose latest record is given though nothing follows it yet */
    bool is_pipe;         /* or anything else that can be read only once */
    bool was_named;       /* by the user, and not found in a folder or an archive */
    bool has_only_losses; /* no event can be read in it; set by the run that it belongs to */
    TraceSpooled spooled; /* where its bytes are, if they are not at `path` */
    TraceInflation *inflation; /* a GRcBox, since the members of an archive outlive it */

    /* What reading has shown, for the user to hear of at the end. */
    char *unpack_fault;
    bool ends_early;        /* that fault has cost the end of the file */
    uint64_t other_packets; /* in a capture */

    TraceReading *reading; /* NULL while it is closed */
} TraceFile;

/* How far the reading of one file has come, in its bytes as they are stored. */
typedef struct {
    uint64_t done;
    uint64_t size;   /* 0 for a pipe */
    bool is_waiting; /* the next bytes are being asked for, which on a pipe can take any time */
} TracePosition;

typedef void TraceReadListener(void *data, TracePosition position);

/* The listener is called before and after each read of any file in this program. It may be NULL. */
void trace_files_listen(TraceReadListener *listener, void *data);

/* Reads the start of the file to learn its kind, node and first time. Returns NULL with an error if
 * it cannot be read or is of none of these kinds. */
TraceFile *trace_file_new(const char *path, GError **error);

/* Stands for the members that an archive has lost. Reading it gives only the sign of that loss. */
TraceFile *trace_file_new_loss(const char *path);

void trace_file_free(TraceFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceFile, trace_file_free)

/* The same as trace_file_new for the current member of an open archive, which is copied to the
 * spool only if its start is that of an input. If it is no input, this sets `refusal` and not
 * `error`. */
TraceFile *trace_file_new_member(const char *path, TraceFile *archive, TraceSpool *spool,
                                 GError **refusal, GError **error);

/* Copies a pipe, of which no frame has been read, to the spool. It can then be read again. */
bool trace_file_spool(TraceFile *file, TraceSpool *spool, GError **error);

/* Opens the file at its start. Does nothing if it is open already. */
bool trace_file_open(TraceFile *file, GError **error);

/* Does nothing if it is closed. False if reading had failed, as opposed to finding bad data, or if
 * the file inflates past the limit. */
bool trace_file_close(TraceFile *file, GError **error);

/* These three need an open file. The first gives the frames of a trace, a capture or a probe log.
 */
bool trace_file_next(TraceFile *file, TraceFrame *frame);
TraceWindow *trace_file_window(TraceFile *file);
Unpacker *trace_file_unpacker(TraceFile *file);

/* The last timestamp that is on the clock of the first, or else `first_time`, as for a pipe.
 * Only the end of a plain trace is read, but all of any other file. It must not be in use. */
TraceTime trace_file_last_time(TraceFile *file);

/* For g_ptr_array_sort. */
int trace_file_compare_paths(gconstpointer left, gconstpointer right);

/* Whether a file of this name that starts with a record is inviso's list. Consumes nothing. */
bool trace_is_inviso_info(const char *path, TraceFramer *framer);
