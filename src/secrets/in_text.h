/* Finds the secrets inside one binary or string: a value after a secret's name, as in
 * password=hunter2, and the forms that need no name, such as PEM or the password in a URL.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const uint8_t *start, *end;
    bool is_term; /* otherwise it is a stretch of a binary or string */
} Secret;

/* Appends a Secret for each. They may overlap, and come in no order. */
void secrets_find_in_text(const uint8_t *text, size_t size, GArray *found);
