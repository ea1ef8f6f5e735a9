/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "etf/term.h"
#include "syntax/arguments.h"
#include "syntax/language.h"
#include "syntax/number.h"

#include <glib.h>

/* For terms that nest deeper than this, the stack of frames moves to the heap. */
#define USUAL_DEPTH 32

const EtfStyle etf_plain_style = { .syntax = &etf_plain };

/* Adds punctuation. Most of it is one character, for which calling strlen and memcpy would cost
 * more than printing the rest of the token. */
ETF_INLINE void add_mark(Text *text, const char *mark)
{
    if (mark[0] && !mark[1])
        text_add_char(text, mark[0]);
    else
        text_add(text, mark);
}

static inline bool advance_sequence(EtfPrinter *printer, EtfFrame *frame)
{
    if (frame->index > 0 && frame->index < frame->count)
        add_mark(printer->text, printer->style->syntax->comma);
    return frame->index < frame->count;
}

static bool advance_list(EtfPrinter *printer, EtfFrame *frame)
{
    if (frame->index != frame->count)
        return advance_sequence(printer, frame);
    EtfReader *reader = &printer->reader;
    if (reader->at < reader->end && *reader->at == TAG_NIL_EXT) {
        reader->at++;
        reader->terms_owed--;
        return false;
    }
    text_add(printer->text, printer->style->syntax->tail);
    return true;
}

bool etf_advance_map(EtfPrinter *printer, EtfFrame *frame)
{
    if (frame->index % 2 == 0)
        return advance_sequence(printer, frame);
    text_add(printer->text, printer->style->syntax->arrow);
    return true;
}

static bool advance_record(EtfPrinter *printer, EtfFrame *frame)
{
    EtfToken name;
    if (!advance_sequence(printer, frame) || !etf_match(frame->field_names, ETF_ATOM, &name))
        return false;
    frame->field_names.start = name.end;
    printer->style->syntax->field(printer->text, name.atom);
    return true;
}

static void print_tuple(EtfPrinter *printer, const EtfToken *token, EtfFrame *frame)
{
    EtfTerm fields = etf_records_fields(printer->style->records, token, printer->reader.end);
    EtfToken tag;
    if (fields.start && etf_next(&printer->reader, &tag)) {
        *frame = (EtfFrame){ .advance = advance_record,
                             .count = token->count - 1,
                             .field_names = fields };
        frame->close = printer->style->syntax->open_record(printer->text, (EtfAtom){ 0 }, tag.atom);
        return;
    }
    text_add_char(printer->text, '{');
    *frame = (EtfFrame){
        .advance = advance_sequence, .close = "}", .count = token->count, .first = token->end
    };
}

static void print_native_record(EtfPrinter *printer, const EtfToken *token, EtfFrame *frame)
{
    *frame = (EtfFrame){ .advance = advance_record,
                         .count = token->count,
                         .field_names = { token->record.fields, token->end } };
    frame->close = printer->style->syntax->open_record(printer->text, token->record.module,
                                                       token->record.name);
}

static void add_byte_values(EtfPrinter *printer, const EtfToken *token)
{
    Text *text = printer->text;
    for (uint32_t i = 0; i < token->count && !text->cut; i++) {
        unsigned bits = i + 1 == token->count ? token->data.last_bits : 8;
        if (i > 0)
            add_mark(text, printer->style->syntax->comma);
        text_add_uint(text, token->data.bytes[i] >> (8 - bits));
        if (bits < 8) {
            text_add(text, printer->style->syntax->bit_size);
            text_add_uint(text, bits);
        }
    }
}

void etf_print_bytes(EtfPrinter *printer, const EtfToken *token, EtfFrame *frame G_GNUC_UNUSED)
{
    text_add(printer->text, "<<");
    add_byte_values(printer, token);
    text_add(printer->text, ">>");
}

static void open_elements(EtfPrinter *printer, const EtfToken *token, EtfFrame *frame,
                          const char *close)
{
    if (token->kind == ETF_LIST) {
        *frame = (EtfFrame){
            .advance = advance_list, .close = close, .count = token->count, .first = token->end
        };
        return;
    }
    add_byte_values(printer, token);
    text_add(printer->text, close);
}

void etf_print_list(EtfPrinter *printer, const EtfToken *token, EtfFrame *frame)
{
    text_add_char(printer->text, '[');
    open_elements(printer, token, frame, "]");
}

EtfTextKind etf_printer_text_kind(const EtfPrinter *printer, const EtfToken *token,
                                  const EtfAlphabet *alphabet)
{
    return etf_text_kind_in(alphabet, token, printer->reader.end, printer->text->room);
}

bool etf_printer_is_string(const EtfPrinter *printer, const EtfToken *list, const EtfFrame *frame,
                           const EtfAlphabet *alphabet)
{
    const EtfFrame *parent = frame - 1;
    return etf_printer_text_kind(printer, list, alphabet) != ETF_NOT_TEXT &&
           !(parent->first && etf_is_arguments(parent->first, list, printer->reader.end));
}

void etf_print_text(EtfPrinter *printer, const EtfToken *token, const EtfQuoting *quoting)
{
    EtfReader *reader = &printer->reader;
    const uint8_t *tail =
        etf_add_quoted(printer->text, etf_token_chars(token, reader->end), quoting);
    if (token->kind == ETF_LIST && !printer->text->cut) {
        reader->at = tail + 1;
        reader->terms_owed -= token->children;
    }
}

/* The free variables are not shown, and are skipped only if something follows them. */
static void print_fun(EtfPrinter *printer, const EtfToken *fun)
{
    Text *text = printer->text;
    printer->style->syntax->local_fun(text, fun);

    uint64_t terms_after = printer->reader.terms_owed - fun->children;
    if (terms_after > 0 && !text->cut)
        etf_skip_until(&printer->reader, terms_after);
}

EtfSpelling etf_printer_spelling(const EtfPrinter *printer, const EtfToken *identifier)
{
    EtfAtom local = printer->style->local_node;
    return local.bytes && etf_atoms_equal(local, identifier->id.node) ? ETF_LOCAL : ETF_WITH_NODE;
}

static void print_token(EtfPrinter *printer, const EtfToken *token, EtfFrame *frame)
{
    const EtfSyntax *syntax = printer->style->syntax;
    Text *text = printer->text;
    if (printer->style->is_hidden && token->children == 0 && printer->style->is_hidden(token)) {
        text_add_char(text, '_');
        return;
    }
    switch (token->kind) {
    case ETF_INTEGER:
        text_add_int(text, token->integer);
        break;
    case ETF_BIGNUM:
        etf_add_bignum(text, token, syntax->hex_prefix);
        break;
    case ETF_FLOAT:
        etf_add_float(text, token->real);
        break;
    case ETF_ATOM:
        syntax->atom(text, token->atom);
        break;
    case ETF_BINARY:
        syntax->binary(printer, token, frame);
        break;
    case ETF_NIL:
    case ETF_BYTE_LIST:
    case ETF_LIST:
        syntax->list(printer, token, frame);
        break;
    case ETF_TUPLE:
        print_tuple(printer, token, frame);
        break;
    case ETF_MAP:
        syntax->map(printer, token, frame);
        break;
    case ETF_RECORD:
        print_native_record(printer, token, frame);
        break;
    case ETF_FUN:
        print_fun(printer, token);
        break;
    case ETF_EXPORT:
        text_add(text, syntax->external_fun);
        syntax->function(text, token->fun.module, token->fun.name);
        text_add_char(text, '/');
        text_add_int(text, token->fun.arity);
        break;
    default:
        syntax->identifier(printer, token, frame);
    }
}

static void print_bare_list(EtfPrinter *printer, const EtfToken *token, EtfFrame *frame)
{
    if (token->kind == ETF_NIL || token->kind == ETF_BYTE_LIST || token->kind == ETF_LIST)
        open_elements(printer, token, frame, "");
    else
        print_token(printer, token, frame);
}

/* The open containers. Each has added at least a character to the text, so the size of the text
 * limits the depth, however deep the term is. */
typedef struct {
    EtfFrame *frames; /* the first stands for no container, so that every token has a parent */
    EtfFrame *top, *last;
    EtfFrame usual[USUAL_DEPTH];
} Stack;

/* Returns the free frame above the top, without pushing it. Its `advance` stays NULL unless a
 * container is opened in it. */
static EtfFrame *stack_next(Stack *stack)
{
    if (stack->top == stack->last) {
        size_t count = (size_t)(stack->last - stack->frames) + 1;
        EtfFrame *grown = g_new(EtfFrame, 2 * count);
        memcpy(grown, stack->frames, count * sizeof *grown);
        if (stack->frames != stack->usual)
            g_free(stack->frames);
        stack->frames = grown;
        stack->top = grown + count - 1;
        stack->last = stack->top + count;
    }
    stack->top[1].advance = NULL;
    return stack->top + 1;
}

/* Closes finished containers, and prepares the next child of the innermost one that remains. False
 * when none remains. */
static bool advance(EtfPrinter *printer, Stack *stack)
{
    for (; stack->top > stack->frames; stack->top--) {
        EtfFrame *frame = stack->top;
        /* Naming the usual case lets the compiler inline it. */
        if (frame->advance == advance_sequence ? advance_sequence(printer, frame)
                                               : frame->advance(printer, frame)) {
            frame->index++;
            return true;
        }
        add_mark(printer->text, frame->close);
    }
    return false;
}

static void print_fault(EtfPrinter *printer, EtfFrame *frame)
{
    EtfToken token;
    if (etf_cut_token(&printer->reader, &token))
        print_token(printer, &token, frame);
    text_cut(printer->text, "", 0);
}

/* `outermost` prints the first token, which lets a caller treat that one specially. */
static void print(Text *text, EtfTerm term, const EtfStyle *style, EtfPrintToken *outermost)
{
    EtfPrinter printer = { .text = text, .reader = etf_reader(term), .style = style };
    EtfPrintToken *print_next = outermost;
    EtfToken token;
    Stack stack;
    stack.frames = stack.top = stack.usual;
    stack.last = &stack.usual[USUAL_DEPTH - 1];
    stack.top->first = NULL;
    do {
        EtfFrame *frame = stack_next(&stack);
        if (!etf_next(&printer.reader, &token)) {
            print_fault(&printer, frame);
            break;
        }
        print_next(&printer, &token, frame);
        print_next = print_token;
        if (frame->advance)
            stack.top = frame;
    } while (!text->cut && advance(&printer, &stack));
    if (stack.frames != stack.usual)
        g_free(stack.frames);
    if (printer.structs)
        g_array_unref(printer.structs);
}

void etf_print(Text *text, EtfTerm term, const EtfStyle *style)
{
    print(text, term, style, print_token);
}

void etf_print_elements(Text *text, EtfTerm list, const EtfStyle *style)
{
    print(text, list, style, print_bare_list);
}

void etf_print_arguments(Text *text, EtfTerm list, const EtfStyle *style)
{
    text_add_char(text, '[');
    etf_print_elements(text, list, style);
    text_add_char(text, ']');
}

void etf_print_entry(Text *text, EtfTerm entry, const EtfStyle *style)
{
    EtfReader reader = etf_reader(entry);
    etf_print(text, entry, style);
    if (text->cut)
        return;
    text_add(text, style->syntax->arrow);
    etf_print(text, (EtfTerm){ etf_skip_term(&reader).end, entry.end }, style);
}

void etf_print_atom(Text *text, EtfAtom atom, const EtfStyle *style)
{
    style->syntax->atom(text, atom);
}

void etf_print_field(Text *text, EtfAtom name, const EtfStyle *style)
{
    style->syntax->field(text, name);
}

void etf_print_function(Text *text, EtfAtom module, EtfAtom function, const EtfStyle *style)
{
    style->syntax->function(text, module, function);
}
