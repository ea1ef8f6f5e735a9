/* Finds a failed call of ETS. Its error is only `badarg`, but the frame of the call in the stack
 * trace has the table among its arguments, and from OTP 24 on the cause.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/log.h"

/* It borrows the record's bytes. */
typedef struct {
    TraceMfa call;
    EtfTerm table;
    EtfTerm cause; /* an atom, such as `id` for a table that does not exist; may be absent */
} TraceEtsError;

/* False unless a crash with this reason was raised by a function of ETS. */
bool trace_reason_ets_error(EtfTerm reason, TraceEtsError *error);

/* Such as "ets:lookup/2 found no table users". */
void trace_add_ets_error(Text *text, const TraceEtsError *error, const EtfStyle *style);

/* Adds a table's name or reference in a spelling that a term and a log's text have alike. */
void trace_add_table_key(Text *key, EtfTerm table);

/* Each adds that key for the table which a failed call has not found, or else nothing. The call
 * may be anywhere in the term or the log event. */
void trace_add_missing_table(Text *key, EtfTerm term);
void trace_add_logged_missing_table(Text *key, const TraceLog *log);
