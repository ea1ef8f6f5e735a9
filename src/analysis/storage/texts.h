/* Keeps one copy of each different text, so that equal texts can be compared as pointers.
 * GLib's own way to do that uses g_str_hash, under which even "ar" and "c0" are equal. Names that
 * are made of such pieces would take quadratic time, or be mistaken for each other.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/storage/rows.h"
#include "analysis/storage/table.h"

#include <string.h>

/* A zeroed Texts is empty. */
typedef struct {
    GStringChunk *bytes;
    Rows kept;
    Table by_hash;
} Texts;

/* The copy lives until the Texts is cleared. */
const char *texts_keep(Texts *texts, const char *text);

void texts_clear(Texts *texts);

/* Any part of the hash is as good as any other. */
static inline uint64_t hash_of_text(const char *text)
{
    return etf_hash_atom((EtfAtom){ (const uint8_t *)text, (uint32_t)strlen(text), false });
}
