/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/states/archive.h"

#include "etf/term.h"

#define BYTES_IN_CHUNK 16384

/* The last step of a path. */
typedef struct {
    PathId parent;
    uint32_t depth;
    PathStepKind kind;
    uint32_t position, size;
    ValueId label;
} KeptStep;

ROW_ACCESSORS(StateArchive, values, ValueId, EtfTerm, value_at, edit_value);
ROW_ACCESSORS(StateArchive, steps, PathId, KeptStep, step_at, edit_step);

void archive_clear(StateArchive *archive)
{
    g_clear_pointer(&archive->bytes, g_string_chunk_free);
    rows_clear(&archive->values);
    rows_clear(&archive->steps);
    table_clear(&archive->value_by_hash);
    table_clear(&archive->path_by_step);
}

ValueId archive_keep_value(StateArchive *archive, EtfTerm value, size_t size)
{
    if (!value.start)
        return NO_VALUE;
    size = MIN(size, etf_size(value));
    uint64_t hash = etf_hash_atom((EtfAtom){ value.start, (uint32_t)size, false });
    ValueId id = table_get(&archive->value_by_hash, hash);
    if (id)
        return id;
    if (!archive->bytes)
        archive->bytes = g_string_chunk_new(BYTES_IN_CHUNK);
    const uint8_t *copy = (const uint8_t *)g_string_chunk_insert_len(
        archive->bytes, (const char *)value.start, (gssize)size);
    id = rows_new_id(&archive->values);
    table_set(&archive->value_by_hash, hash, id);
    *edit_value(archive, id) = (EtfTerm){ copy, copy + size };
    return id;
}

EtfTerm archive_value(const StateArchive *archive, ValueId id)
{
    return *value_at(archive, id);
}

static PathId keep_step(StateArchive *archive, PathId parent, const PathStep *step)
{
    ValueId label = archive_keep_value(archive, step->label, KEPT_VALUE_SIZE);
    uint64_t key =
        etf_mix(key_of_pair(parent, label) + step->kind, key_of_pair(step->position, step->size));
    PathId id = table_get(&archive->path_by_step, key);
    if (id)
        return id;
    id = rows_new_id(&archive->steps);
    table_set(&archive->path_by_step, key, id);
    *edit_step(archive, id) = (KeptStep){ parent,     step_at(archive, parent)->depth + 1,
                                          step->kind, step->position,
                                          step->size, label };
    return id;
}

PathId archive_keep_path(StateArchive *archive, const Path *path)
{
    PathId id = WHOLE_STATE;
    for (size_t i = 0; i < path->length; i++)
        id = keep_step(archive, id, &path->steps[i]);
    return id;
}

void archive_path(const StateArchive *archive, PathId id, Path *path)
{
    path->length = step_at(archive, id)->depth;
    for (; id; id = archive_parent(archive, id)) {
        const KeptStep *step = step_at(archive, id);
        path->steps[step->depth - 1] = (PathStep){ step->kind, step->position, step->size,
                                                   archive_value(archive, step->label) };
    }
}

PathId archive_parent(const StateArchive *archive, PathId id)
{
    return step_at(archive, id)->parent;
}
