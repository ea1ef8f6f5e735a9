/* Finds the -record forms in Erlang source. It knows enough syntax to pass over
 * types, defaults and comments, and of macros only ?MODULE.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

#include <glib.h>

typedef struct {
    const char *at, *end;
    unsigned line;
    bool latin1;
    EtfAtom module;
} EtfSource;

typedef struct {
    unsigned line;
    const char *fault; /* why the form cannot be used, or NULL */
    EtfAtom name;
    uint32_t count;
    GByteArray *fields; /* encoded atoms; the caller frees it */
} EtfRecordForm;

EtfSource etf_source(const char *text, size_t size);
bool etf_source_next_record(EtfSource *source, EtfRecordForm *form);
