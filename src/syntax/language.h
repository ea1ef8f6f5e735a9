/* What a language supplies to the printer, and what it can use. Private to the printer.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/reader.h"
#include "syntax/escape.h"
#include "syntax/identifier.h"
#include "syntax/print.h"

typedef struct {
    Text *text;
    EtfReader reader;
    const EtfStyle *style;
} EtfPrinter;

/* A container that is being printed. */
typedef struct EtfFrame EtfFrame;
struct EtfFrame {
    /* Adds what stands before child number `index`. False if the container is finished. */
    bool (*advance)(EtfPrinter *printer, EtfFrame *frame);
    const char *close;
    uint64_t index, count;
    EtfTerm field_names; /* the atoms that are still to come */
};

/* Prints a leaf, or opens a container and fills in `frame`. */
typedef void EtfPrintToken(EtfPrinter *printer, const EtfToken *token, EtfFrame *frame);

struct EtfSyntax {
    const char *comma, *tail, *arrow, *hex_prefix, *bit_size, *local_fun, *external_fun;
    void (*atom)(Text *text, EtfAtom atom);
    void (*function)(Text *text, EtfAtom module, EtfAtom function);
    void (*field)(Text *text, EtfAtom name); /* what stands before a record field's value */
    /* Returns what closes the record. Only a native record has a module. */
    const char *(*open_record)(Text *text, EtfAtom module, EtfAtom name);
    EtfPrintToken *identifier, *binary, *list, *map;
};

/* These print a list or binary element by element. */
EtfPrintToken etf_print_list, etf_print_bytes;

bool etf_advance_map(EtfPrinter *printer, EtfFrame *frame);

/* Judges only as much of a list or binary as the text has room for. */
EtfTextKind etf_printer_text_kind(const EtfPrinter *printer, const EtfToken *token);

/* Prints a list or binary as a quoted literal. */
void etf_print_text(EtfPrinter *printer, const EtfToken *token, const EtfQuoting *quoting);

EtfSpelling etf_printer_spelling(const EtfPrinter *printer, const EtfToken *identifier);
