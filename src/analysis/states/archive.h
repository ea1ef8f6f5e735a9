/* Keeps what the changes of states need in order to be shown later: each different path once, and
 * the start of each different value.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/ids.h"
#include "analysis/states/path.h"
#include "analysis/storage/rows.h"
#include "analysis/storage/table.h"

/* Only so many bytes of an encoded value or key are kept. They hold a DateTime. */
#define KEPT_VALUE_SIZE 320

DEFINE_ID(PathId, WHOLE_STATE);
DEFINE_ID(ValueId, NO_VALUE);

/* A zeroed one is empty. */
typedef struct {
    GStringChunk *bytes;
    Rows values, steps;
    Table value_by_hash, path_by_step;
} StateArchive;

void archive_clear(StateArchive *archive);

/* Keeps at most `size` bytes, and gives NO_VALUE for an absent term. */
ValueId archive_keep_value(StateArchive *archive, EtfTerm value, size_t size);

/* A value that was longer is a faulty term, and so is printed up to an ellipsis. */
EtfTerm archive_value(const StateArchive *archive, ValueId id);

PathId archive_keep_path(StateArchive *archive, const Path *path);
void archive_path(const StateArchive *archive, PathId id, Path *path);

/* The path without its last step. */
PathId archive_parent(const StateArchive *archive, PathId id);
