/* Takes one level of a state apart, for a comparison. The parts borrow the term's bytes, except
 * those of a list of bytes, which are constants. LiveView's notes to itself are left out.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/states/path.h"

typedef enum {
    SHAPE_VALUE, /* it is compared as a whole, as a number, a text or a date is */
    SHAPE_CUT,   /* our recorder has left only a mark of it */
    SHAPE_MAP,   /* a map, a struct or a native record */
    SHAPE_TUPLE,
    SHAPE_LIST,
} Shape;

typedef struct {
    EtfTerm key; /* absent for an element */
    EtfTerm value;
} Part;

typedef struct {
    EtfTerm term;
    Shape shape;
    EtfTerm type; /* a struct's name, a tuple's leading atom or a native record's head, if any */
    bool may_lack_end; /* its last element is a mark, which may stand for any number of them */
    Part *all;
    uint32_t count;
} Parts;

/* The term must be sound, and its span must hold nothing else. */
Parts parts_of(EtfTerm term);

static inline void parts_clear(Parts *parts)
{
    g_clear_pointer(&parts->all, g_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parts, parts_clear)

/* Whether it is a list of {Atom, Value} that has no atom twice. The empty list is one. */
bool parts_are_keywords(const Parts *parts);

/* Makes a map of such a list. */
void parts_take_as_map(Parts *parts);

/* The step to the part with this index. */
PathStep parts_step(const Parts *parts, uint32_t index);
