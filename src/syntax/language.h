/* The interface between the printer (print.c) and the languages (erlang.c, elixir*.c). Nothing else
 * should include it.
 *
 * The printer keeps a stack of frames, one for each open container, in place of recursion. It
 * prints a token, asks the top frame to add what comes before the next child, and repeats.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/reader.h"
#include "syntax/escape.h"
#include "syntax/identifier.h"
#include "syntax/print.h"

#include <glib.h>

typedef struct {
    Text *text;
    EtfReader reader;
    const EtfStyle *style;
    GArray *structs;  /* for elixir_struct.c, which makes it when it is first needed */
    size_t open_sets; /* Elixir takes no list for text inside a MapSet */
} EtfPrinter;

/* A container that is being printed. */
typedef struct EtfFrame EtfFrame;
struct EtfFrame {
    /* Adds what stands before child number `index`, such as a comma, and returns true. Returns
     * false if the container is finished. */
    bool (*advance)(EtfPrinter *printer, EtfFrame *frame);
    const char *close;    /* added once the container is finished */
    uint64_t index;       /* how many children have been started */
    uint64_t count;       /* how many are to be printed, not counting a list's tail */
    const uint8_t *first; /* of a plain tuple or list: its first element */
    EtfTerm field_names;  /* of a record: the encoded names of the fields still to come */
};

/* Prints a leaf and leaves `frame` alone, or prints the opening of a container and fills in
 * `frame`. */
typedef void EtfPrintToken(EtfPrinter *printer, const EtfToken *token, EtfFrame *frame);

struct EtfSyntax {
    const char *comma;
    const char *tail;         /* before the tail of an improper list */
    const char *arrow;        /* between a map's key and its value */
    const char *hex_prefix;   /* before a hexadecimal integer */
    const char *bit_size;     /* between a bitstring's last value and its size in bits */
    const char *external_fun; /* before the module, name and arity */
    void (*atom)(Text *text, EtfAtom atom);
    void (*function)(Text *text, EtfAtom module, EtfAtom function);
    void (*local_fun)(Text *text, const EtfToken *fun);
    void (*field)(Text *text, EtfAtom name); /* what stands before a record field's value */
    /* Adds the opening of a record, and returns the text that will close it. `module.bytes` is NULL
     * unless it is a native record. */
    const char *(*open_record)(Text *text, EtfAtom module, EtfAtom name);
    EtfPrintToken *identifier, *binary, *list, *map;
};

/* The syntax of etf_plain_style. */
extern const EtfSyntax etf_plain;

/* These print a list or binary element by element. */
EtfPrintToken etf_print_list, etf_print_bytes;

/* The `advance` of a map in its general form. The frame's `count` counts keys and values. */
bool etf_advance_map(EtfPrinter *printer, EtfFrame *frame);

/* Like etf_text_kind_in, but looks only at as many characters as the text still has room for. */
EtfTextKind etf_printer_text_kind(const EtfPrinter *printer, const EtfToken *token,
                                  const EtfAlphabet *alphabet);

/* Whether a list is text in that alphabet, and is not the arguments of a function. `frame` is
 * the one that came with the token. */
bool etf_printer_is_string(const EtfPrinter *printer, const EtfToken *list, const EtfFrame *frame,
                           const EtfAlphabet *alphabet);

/* A shortcut for most text. If the binary is plain words that fit, adds it between `open` and
 * `close` and returns true. */
ETF_INLINE bool etf_print_if_bare(EtfPrinter *printer, const EtfToken *binary, const char *open,
                                  const char *close)
{
    Text *text = printer->text;
    if (binary->count == 0 || binary->count > text->room || binary->data.last_bits != 8 ||
        etf_bare_run(binary->data.bytes, binary->count) < binary->count)
        return false;
    text_add(text, open);
    text_add_bytes(text, binary->data.bytes, binary->count);
    text_add(text, close);
    return true;
}

/* Prints a list or binary as a quoted literal, and moves the reader past a list's elements. */
void etf_print_text(EtfPrinter *printer, const EtfToken *token, const EtfQuoting *quoting);

/* ETF_LOCAL for an identifier of the style's local node, and ETF_WITH_NODE for any other. */
EtfSpelling etf_printer_spelling(const EtfPrinter *printer, const EtfToken *identifier);
