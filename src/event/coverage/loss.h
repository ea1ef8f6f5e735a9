/* The evidence that events are missing at some place in a trace: a drop record, a frame that is no
 * sound record, or one of five records of our own, which dbg passes over.
 *
 *   {lost, Cause}               stands where a frame was left out when the file was written
 *   {lost_on, Node}             says that the loss in the next frame is of this node alone
 *   {lost_until, Time}          says that an earlier loss may be of any node, and lasts until here
 *   {paused, Node, What, Time}  says that our recorder leaves out the node's common events
 *   {resumed, Node, Time}       says that it records them again
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/record.h"

typedef enum {
    LOSS_NONE,
    LOSS_CERTAIN,

    /* A record is cut short or unreadable. If nothing follows it, the trace has merely ended there,
     * and no event is missing from its middle. */
    LOSS_UNLESS_END,

    LOSS_ATTRIBUTION, /* {lost_on, Node}, which is no loss itself */
    LOSS_PAUSE,       /* events of the node are missing from here on, though others of it follow */
    LOSS_RESUMPTION,  /* the node's pause ends here */
} TraceLossKind;

typedef struct {
    TraceLossKind kind;
    EtfAtom node; /* of an attribution, a pause or its end */
} TraceLoss;

/* Whether events are missing right here, with nothing to say whose unless an attribution does. */
static inline bool trace_is_gap(TraceLossKind kind)
{
    return kind == LOSS_CERTAIN || kind == LOSS_UNLESS_END;
}

TraceLoss trace_record_loss(const TraceRecord *record);

/* The same from a frame. For nearly all that are no loss, this decodes nothing. */
TraceLossKind trace_frame_loss_kind(const TraceFrame *frame);

typedef enum {
    LOST_TO_DAMAGE,
    LOST_TO_END, /* the file ended inside the record */
    LOST_TO_MALFORMED_TERM,
    LOST_TO_SIZE,
    LOST_TO_SNAPSHOT,
} TraceLossCause;

/* Why a frame could not be read as a record. `term_status` is the result of decoding its term. */
TraceLossCause trace_loss_cause(TraceFrameKind kind, EtfStatus term_status);

/* What a {lost, Cause} event says, in words. */
const char *trace_lost_text(const TraceEvent *event);

/* Each makes its record in `record`, and points `frame` at that. */
void trace_write_lost(GByteArray *record, TraceLossCause cause, TraceFrame *frame);
void trace_write_lost_on(GByteArray *record, const char *node, TraceFrame *frame);
void trace_write_lost_until(GByteArray *record, TraceTime time, TraceFrame *frame);

typedef enum {
    PAUSE_NONE,
    PAUSE_MESSAGES,        /* messages and calls are left out */
    PAUSE_ALL_BUT_CRASHES, /* so are births, links and ordinary exits */
} TracePause;

/* Appends the term of a `paused` record, or with PAUSE_NONE that of a `resumed` one. */
void trace_write_pause(GByteArray *out, EtfTerm node, TracePause pause, EtfTerm time);

/* What a `paused` event says is left out, and the same in words. */
TracePause trace_pause_of(const TraceEvent *event);
const char *trace_pause_text(const TraceEvent *event);
