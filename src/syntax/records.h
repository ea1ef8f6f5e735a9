/* The field names of records, as Erlang source defines them.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

#include <glib.h>

typedef struct EtfRecords EtfRecords;

EtfRecords *etf_records_new(void);
void etf_records_free(EtfRecords *records);

/* Reads the .hrl and .erl files in and below a folder. Fails only if that folder cannot be read. */
bool etf_records_load(EtfRecords *records, const char *folder, GError **error);

/* Reads one file's text. `place` names it in what is skipped. */
void etf_records_parse(EtfRecords *records, const char *place, const char *source, size_t size);

/* For a tuple whose elements lie before `end`: the names of those after the tag, as encoded atoms.
 * Absent if `records` is NULL, or has no definition of that name and size, or several. */
EtfTerm etf_records_fields(const EtfRecords *records, const EtfToken *tuple, const uint8_t *end);

/* Lines like "include/a.hrl:12: a field is not a plain name". */
const GPtrArray *etf_records_skipped(const EtfRecords *records);

unsigned etf_records_count(const EtfRecords *records);
