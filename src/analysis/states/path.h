/* The way from a server's state to one of its parts, and how that is spelled:
 *
 *     items.tea    prices["sku17"]    log[3]    window{2}
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "syntax/print.h"

/* What lies deeper in a state than this is compared as one value. */
#define MOST_PATH_STEPS 32

/* This holds the spelling of any path but one with very long keys, which is cut. */
#define PATH_TEXT_SIZE 1024

typedef enum {
    STEP_BY_KEY,     /* into a map, a struct, a native record or a keyword list */
    STEP_INTO_LIST,  /* to an element of any other list */
    STEP_INTO_TUPLE, /* to an element of a tuple, which may be a field of a record */
} PathStepKind;

typedef struct {
    PathStepKind kind;
    uint32_t position; /* in a list or a tuple, from 1 */
    uint32_t size;     /* of a tuple */
    EtfTerm label;     /* the key, or the atom that a tuple starts with if it has one */
} PathStep;

/* Without steps, it stands for the whole state. */
typedef struct {
    size_t length;
    PathStep steps[MOST_PATH_STEPS];
} Path;

/* The atom that a step is spelled by, if it is a key or a field that `records` knows. `bytes` is
 * NULL otherwise. `records` may be NULL. */
EtfAtom path_step_name(const PathStep *step, const EtfRecords *records);

/* Adds one step. Only the style's records and hidden leaves count, since a path that a line shows
 * must work in a filter. */
void path_add_step(Text *text, const PathStep *step, bool is_first, const EtfStyle *style);

/* Adds all the steps, or a dot for the whole state. */
void path_add(Text *text, const Path *path, const EtfStyle *style);
