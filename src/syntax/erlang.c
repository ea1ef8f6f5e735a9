/* Erlang's syntax for the printer, as its shell writes it and as filter values do.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "etf/term.h"
#include "syntax/language.h"

#include <glib.h>

#define PLAIN_CONTROLS "\t\n\r"
#define SHELL_CONTROLS "\b\t\n\v\f\r\x1B"

static const EtfQuoting atom_quoting = { .quote = '\'',
                                         .controls = PLAIN_CONTROLS,
                                         .code_escape = "\\x" };
static const EtfQuoting plain_quoting = { .quote = '"',
                                          .controls = PLAIN_CONTROLS,
                                          .code_escape = "\\x" };
static const EtfQuoting string_quoting = { .quote = '"',
                                           .controls = SHELL_CONTROLS,
                                           .code_escape = "\\x" };

static const EtfAlphabet latin1 = { SHELL_CONTROLS, 0xFF };
static const EtfAlphabet unicode = { SHELL_CONTROLS, ETF_LAST_CHARACTER };

/* The atom must start with a lowercase ASCII letter. */
static bool is_reserved(EtfAtom atom)
{
    /* The words are grouped by their first letter for speed, since most printed atoms come here. */
    static const char *const words['z' - 'a' + 1][8] = {
        ['a' - 'a'] = { "after", "and", "andalso" },
        ['b' - 'a'] = { "band", "begin", "bnot", "bor", "bsl", "bsr", "bxor" },
        ['c' - 'a'] = { "case", "catch", "cond" },
        ['d' - 'a'] = { "div" },
        ['e' - 'a'] = { "else", "end" },
        ['f' - 'a'] = { "fun" },
        ['i' - 'a'] = { "if" },
        ['l' - 'a'] = { "let" },
        ['m' - 'a'] = { "maybe" },
        ['n' - 'a'] = { "not" },
        ['o' - 'a'] = { "of", "or", "orelse" },
        ['r' - 'a'] = { "receive", "rem" },
        ['t' - 'a'] = { "try" },
        ['w' - 'a'] = { "when" },
        ['x' - 'a'] = { "xor" },
    };
    for (const char *const *word = words[atom.bytes[0] - 'a']; *word; word++) {
        if (atom.size > 1 && atom.bytes[1] == (uint8_t)(*word)[1] && etf_atom_is(atom, *word))
            return true;
    }
    return false;
}

static bool needs_quotes(EtfAtom atom)
{
    if (atom.size == 0 || !g_ascii_islower(atom.bytes[0]))
        return true;
    for (uint32_t i = 1; i < atom.size; i++) {
        uint8_t byte = atom.bytes[i];
        if (G_UNLIKELY(byte < 'a' || byte > 'z') && byte != '_' && byte != '@' &&
            !g_ascii_isalnum(byte))
            return true;
    }
    return atom.size <= strlen("andalso") && is_reserved(atom);
}

static void add_atom(Text *text, EtfAtom atom)
{
    if (needs_quotes(atom))
        etf_add_quoted(text, etf_atom_chars(atom), &atom_quoting);
    else
        text_add_bytes(text, atom.bytes, atom.size);
}

static void add_function(Text *text, EtfAtom module, EtfAtom function)
{
    add_atom(text, module);
    text_add_char(text, ':');
    add_atom(text, function);
}

static void add_fun(Text *text, const EtfToken *fun)
{
    text_add(text, "#Fun<");
    etf_add_name(text, fun->fun.module);
    text_add_char(text, '.');
    text_add_int(text, fun->fun.index);
    text_add_char(text, '.');
    text_add_int(text, fun->fun.hash);
    text_add_char(text, '>');
}

static void add_field(Text *text, EtfAtom name)
{
    add_atom(text, name);
    text_add(text, " = ");
}

static void print_identifier(EtfPrinter *printer, const EtfToken *token,
                             EtfFrame *frame G_GNUC_UNUSED)
{
    etf_add_identifier(printer->text, token, etf_printer_spelling(printer, token));
}

static void print_quoted_binary(EtfPrinter *printer, const EtfToken *token,
                                const EtfQuoting *quoting, bool is_utf8)
{
    text_add(printer->text, "<<");
    etf_print_text(printer, token, quoting);
    text_add(printer->text, is_utf8 ? "/utf8>>" : ">>");
}

/* Numbers are hardly ever valid UTF-8 by chance, so such a binary is text in any script, as in a
 * shell that was started with +pc unicode. */
static void print_binary(EtfPrinter *printer, const EtfToken *token, EtfFrame *frame)
{
    if (etf_print_if_bare(printer, token, "<<\"", "\">>"))
        return;
    EtfTextKind kind = etf_printer_text_kind(printer, token, &unicode);
    if (kind != ETF_NOT_TEXT) {
        print_quoted_binary(printer, token, &string_quoting, kind == ETF_WIDE_TEXT);
        return;
    }
    EtfToken bytes = *token;
    bytes.kind = ETF_BYTE_LIST; /* which is read as Latin-1 */
    if (etf_printer_text_kind(printer, &bytes, &latin1) != ETF_NOT_TEXT)
        print_quoted_binary(printer, &bytes, &string_quoting, false);
    else
        etf_print_bytes(printer, token, frame);
}

static void print_list(EtfPrinter *printer, const EtfToken *token, EtfFrame *frame)
{
    if (etf_printer_is_string(printer, token, frame, &latin1))
        etf_print_text(printer, token, &string_quoting);
    else
        etf_print_list(printer, token, frame);
}

static void print_plain_binary(EtfPrinter *printer, const EtfToken *token, EtfFrame *frame)
{
    EtfTextKind kind = etf_printer_text_kind(printer, token, NULL);
    if (kind == ETF_NOT_TEXT)
        etf_print_bytes(printer, token, frame);
    else
        print_quoted_binary(printer, token, &plain_quoting, kind == ETF_WIDE_TEXT);
}

static void print_plain_list(EtfPrinter *printer, const EtfToken *token, EtfFrame *frame)
{
    if (etf_printer_text_kind(printer, token, NULL) == ETF_NOT_TEXT)
        etf_print_list(printer, token, frame);
    else
        etf_print_text(printer, token, &plain_quoting);
}

static void print_map(EtfPrinter *printer, const EtfToken *token, EtfFrame *frame)
{
    text_add(printer->text, "#{");
    *frame = (EtfFrame){ .advance = etf_advance_map, .close = "}", .count = token->children };
}

static const char *open_record(Text *text, EtfAtom module, EtfAtom name)
{
    text_add_char(text, '#');
    if (module.bytes)
        add_function(text, module, name);
    else
        add_atom(text, name);
    text_add_char(text, '{');
    return "}";
}

#define ERLANG_SYNTAX(print_a_binary, print_a_list)                                                \
    {                                                                                              \
        .comma = ",", .tail = "|", .arrow = " => ", .hex_prefix = "16#", .bit_size = ":",          \
        .atom = add_atom, .function = add_function, .field = add_field, .local_fun = add_fun,      \
        .external_fun = "fun ", .open_record = open_record, .identifier = print_identifier,        \
        .binary = (print_a_binary), .list = (print_a_list), .map = print_map,                      \
    }

const EtfSyntax etf_erlang = ERLANG_SYNTAX(print_binary, print_list);
const EtfSyntax etf_plain = ERLANG_SYNTAX(print_plain_binary, print_plain_list);
