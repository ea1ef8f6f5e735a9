/* Finds the secrets inside one binary or string: a value after a secret's name, as in
 * password=hunter2, and the forms that need no name, such as PEM, a URL or the cookie.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "secrets/knowledge.h"

typedef struct {
    const uint8_t *start, *end;
    bool is_term; /* otherwise it is a stretch of a binary or string */
} Secret;

/* Appends a Secret for each. They may overlap, and come in no order. */
void secrets_find_in_text(const Secrets *secrets, const uint8_t *text, size_t size, GArray *found);

/* Sorts an array of at least one Secret, and joins those that overlap. */
void secrets_put_in_order(GArray *found);
