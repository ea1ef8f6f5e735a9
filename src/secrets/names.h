/* The one table of what is secret: the names under which secrets stand, and the modules whose
 * functions handle them. The native tracer is built with it too, so it needs no library.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The atom that stands in place of a secret. */
#define SECRET_MARK "$erltrace_secret"

#define LONGEST_SECRET_NAME 64

/* Letters are compared without regard to case, and to the _ and - between them. */
typedef struct {
    const char *letters; /* NULL ends the table */
    uint8_t size;
    bool is_whole;      /* otherwise a name need only end with them, as db_password does */
    bool may_be_word;   /* the secret may be as little as an atom or a number */
    uint8_t least_size; /* if not 0, it names only a record of at least so many elements */
    uint32_t only;      /* if not 0, a bit for each index in that record that has a secret */
} SecretName;

extern const SecretName secret_names[];

/* A bit for each ending of three bytes, by which nearly all other names are ruled out at once. */
typedef struct {
    uint8_t bits[1 << 12];
} SecretEndings;

/* `end` is the place after the three bytes. */
static inline unsigned secret_ending(const uint8_t *end)
{
    return (end[-3] & 31u) << 10 | (end[-2] & 31u) << 5 | (end[-1] & 31u);
}

static inline bool secret_endings_have(const SecretEndings *endings, unsigned ending)
{
    return endings->bits[ending / 8] >> ending % 8 & 1;
}

void secret_endings_add(SecretEndings *endings, const char *text, size_t size);
void secret_endings_add_names(SecretEndings *endings);

/* The row for a name, or NULL. */
const SecretName *secret_name_of(const uint8_t *name, size_t size);

/* The same for an encoded term, which is a name only if it is an atom, a binary or a string. */
const SecretName *secret_name_of_leaf(const uint8_t *start, const uint8_t *end);

/* The quick way to ask that. `endings` must have those of the names. */
static inline const SecretName *secret_name_of_term(const SecretEndings *endings,
                                                    const uint8_t *start, const uint8_t *end)
{
    return end - start > 3 && secret_endings_have(endings, secret_ending(end))
               ? secret_name_of_leaf(start, end)
               : NULL;
}

/* Whether keys pass through this module's functions without a name to show it. */
bool secret_is_module(const uint8_t *name, size_t size);
