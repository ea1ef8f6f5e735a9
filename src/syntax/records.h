/* A table of record definitions, read from Erlang source. A record is only a tuple in a trace, so
 * its field names must come from here. Definitions are found by name and number of fields.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

#include <glib.h>

typedef struct EtfRecords EtfRecords;

EtfRecords *etf_records_new(void);
void etf_records_free(EtfRecords *records);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EtfRecords, etf_records_free)

/* Reads the .hrl and .erl files in and below a folder. Fails only if that folder cannot be read. */
bool etf_records_load(EtfRecords *records, const char *folder, GError **error);

/* Adds the definitions in one file's text, which is not kept. `place` is the name that
 * etf_records_skipped will give the file. */
void etf_records_parse(EtfRecords *records, const char *place, const char *source, size_t size);

/* Returns the names of a tuple's elements after its tag, as encoded atoms in a row that `records`
 * owns. `end` is the end of the input that holds the tuple. The result is absent if `records` is
 * NULL, if the token is no tuple, or if there is no definition of that name and size or there are
 * conflicting ones. */
EtfTerm etf_records_fields(const EtfRecords *records, const EtfToken *tuple, const uint8_t *end);

/* The same for a record's name and its number of fields. False if there is no usable definition. */
bool etf_records_find(const EtfRecords *records, EtfAtom name, uint32_t count, EtfTerm *fields);

/* Says what could not be used, in strings like "include/a.hrl:12: a field is a macro or not a plain
 * name". `records` owns them. */
const GPtrArray *etf_records_skipped(const EtfRecords *records);

/* The number of usable definitions, which leaves out those that conflict. */
unsigned etf_records_count(const EtfRecords *records);
