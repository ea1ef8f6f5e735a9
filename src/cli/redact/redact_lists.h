/* Redacts the text and bytes that are spread over lists.
 *
 * A list of numbers may be a string, part of an iolist, the bytes of a key, or just numbers. Each
 * list is judged as a whole, once it has been read. Its characters, and the very short strings and
 * binaries in it, are then gathered with those of the lists around it and replaced as one value.
 * Replacing them one by one would give each letter a fixed substitute, which is easy to undo.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cli/redact/scramble.h"
#include "etf/token.h"

#include <glib.h>

typedef struct ListRedactor ListRedactor;

ListRedactor *list_redactor_new(const ScrambleKey *key);
void list_redactor_free(ListRedactor *redactor);

/* Replaces binaries, strings and characters in place, in the sound term that `bytes` holds.
 * `arguments` may point to a list in it whose own numbers are to stay: a function's arguments. */
void list_redactor_run(ListRedactor *redactor, uint8_t *bytes, size_t size,
                       const uint8_t *arguments);
