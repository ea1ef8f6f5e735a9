/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/storage/texts.h"

#include "analysis/ids.h"

#define BYTES_IN_CHUNK 4096

DEFINE_ID(TextId, NO_TEXT);

typedef struct {
    const char *text;
} Kept;

ROW_ACCESSORS(Texts, kept, TextId, Kept, kept_at, edit_kept);

const char *texts_keep(Texts *texts, const char *text)
{
    uint64_t hash = hash_of_text(text);
    TextId id = table_get(&texts->by_hash, hash);
    if (id)
        return kept_at(texts, id)->text;
    if (!texts->bytes)
        texts->bytes = g_string_chunk_new(BYTES_IN_CHUNK);
    id = rows_new_id(&texts->kept);
    table_set(&texts->by_hash, hash, id);
    return edit_kept(texts, id)->text = g_string_chunk_insert(texts->bytes, text);
}

void texts_clear(Texts *texts)
{
    g_clear_pointer(&texts->bytes, g_string_chunk_free);
    rows_clear(&texts->kept);
    table_clear(&texts->by_hash);
}
