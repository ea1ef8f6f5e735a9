/* Matches one value against a pattern and its guard. It never goes back to try another way, and
 * follows a term no deeper than the pattern goes.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "syntax/pattern/nodes.h"
#include "syntax/pattern/values.h"

typedef struct {
    Value value;
    uint8_t digits[sizeof(uint64_t)]; /* of a bignum from a binary's segment */
} Binding;

typedef struct {
    ValueIndex index;
    uint64_t bound; /* a bit for each variable that has its binding */
    Binding bindings[PATTERN_MOST_VARIABLES];
} Matcher;

/* Binds the variables that are not yet bound. */
bool matcher_matches(Matcher *matcher, const PatternNode *node, const Value *value);

/* Call it once the pattern has matched. */
bool matcher_passes_guard(Matcher *matcher, const PatternNode *guard);
