/* Finds the -record forms in Erlang source. It knows enough syntax to pass over
 * types, defaults and comments, and of macros only ?MODULE.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

#include <glib.h>

/* A position in the text of one source file. */
typedef struct {
    const char *at, *end;
    unsigned line;
    bool latin1;    /* the file is not valid UTF-8, so it is taken as Latin-1 */
    EtfAtom module; /* the value of ?MODULE, once a -module form has been passed */
} EtfSource;

typedef struct {
    unsigned line;
    const char *fault;  /* why the form cannot be used, or NULL */
    EtfAtom name;       /* points into the source text */
    uint32_t count;     /* of fields */
    GByteArray *fields; /* their names as encoded atoms; the caller frees it, even after a fault */
} EtfRecordForm;

/* Borrows the text, which need not end in a NUL. */
EtfSource etf_source(const char *text, size_t size);

/* Gives the next -record form, even one that cannot be used. False at the end of the text. */
bool etf_source_next_record(EtfSource *source, EtfRecordForm *form);
