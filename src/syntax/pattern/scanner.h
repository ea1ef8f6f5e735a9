/* Reads the symbols, words, numbers and quoted text of a pattern, as a parser asks for them. White
 * space before each is passed over. The first failure is kept and moves the scanner to the end of
 * the text, so that every loop ends and a parser need check only once.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

#include <glib.h>

typedef struct {
    const char *at; /* in valid UTF-8 that ends with a NUL */
    bool is_elixir;
    char *fault;          /* the cause of the first failure, or NULL; the caller frees it */
    const char *fault_at; /* what it is about */
    const char *reached;  /* how far reading had got by then */
} Scanner;

void scan_fail(Scanner *scanner, const char *where, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Fails with "expected WHAT, but found…" at the next symbol. */
void scan_fail_expecting(Scanner *scanner, const char *what);

/* Where the next symbol starts. */
const char *scan_next(Scanner *scanner);

/* A symbol that is a word, such as "when", is not seen at the start of a longer word. */
bool scan_sees(Scanner *scanner, const char *symbol);
bool scan_take(Scanner *scanner, const char *symbol);
void scan_expect(Scanner *scanner, const char *symbol);

/* For a loop over items between commas, whose opening bracket has been read. Returns whether
 * another item follows; if not, it has read `close`. */
bool scan_next_item(Scanner *scanner, bool is_first, const char *close);

/* The name of a variable, a function or an atom without quotes, or NULL. The caller frees it. */
char *scan_word(Scanner *scanner);

/* False if no number follows. The token borrows `digits`, which holds those of a bignum. */
bool scan_number(Scanner *scanner, EtfToken *number, GByteArray *digits);

/* Reads from the quote that comes next to its partner, and returns the characters as uint32_t.
 * Elixir's \xFF is a byte and not a character, so it has ETF_NOT_A_CHAR set. */
GArray *scan_quoted(Scanner *scanner);

/* The same, as UTF-8. */
GString *scan_quoted_bytes(Scanner *scanner);
