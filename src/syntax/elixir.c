/* Elixir's syntax for the printer.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "etf/alias.h"
#include "etf/term.h"
#include "syntax/elixir_struct.h"

#include <glib.h>

/* To print a keyword list, a struct or %{key: value}, the printer must first look at every key. It
 * gives up after this many tokens and uses the general form, which is just as correct. */
#define MOST_TOKENS_AHEAD 4096

#define LIST_CONTROLS "\a\b\t\n\v\f\r\x1B"
#define STRING_CONTROLS LIST_CONTROLS "\x7F"

static const EtfQuoting quoting = {
    .quote = '"', .interpolates = true, .controls = STRING_CONTROLS, .code_escape = "\\u"
};

/* Those of List.ascii_printable?/1 and String.printable?/1. */
static const EtfAlphabet in_lists = { LIST_CONTROLS, '~' };
static const EtfAlphabet in_strings = { STRING_CONTROLS, ETF_LAST_CHARACTER };

static bool is_word_char(uint8_t character)
{
    return g_ascii_isalnum(character) || character == '_';
}

/* An atom or a key may also have an @, as the name of a node does. */
static bool is_word(EtfAtom atom, bool may_have_at)
{
    if (atom.size == 0 || !is_word_char(atom.bytes[0]) || g_ascii_isdigit(atom.bytes[0]))
        return false;
    for (uint32_t i = 1; i < atom.size; i++) {
        if (!is_word_char(atom.bytes[i]) && !(may_have_at && atom.bytes[i] == '@') &&
            !(i + 1 == atom.size && (atom.bytes[i] == '?' || atom.bytes[i] == '!')))
            return false;
    }
    return true;
}

static bool starts_with(EtfAtom atom, size_t at, const char *prefix)
{
    return atom.size >= at + strlen(prefix) && memcmp(atom.bytes + at, prefix, strlen(prefix)) == 0;
}

/* Whether the atom is a module name such as 'Elixir.MyApp.Worker', which Elixir writes as
 * MyApp.Worker. */
static bool is_alias(EtfAtom atom)
{
    if (!etf_is_elixir_module(atom) || atom.bytes[atom.size - 1] == '.')
        return false;
    for (uint32_t i = ETF_ALIAS_PREFIX_SIZE; i < atom.size; i++) {
        if (atom.bytes[i - 1] == '.' ? !g_ascii_isupper(atom.bytes[i])
                                     : !is_word_char(atom.bytes[i]) && atom.bytes[i] != '.')
            return false;
    }
    return true;
}

static void add_word(Text *text, EtfAtom atom, bool bare)
{
    if (bare)
        text_add_bytes(text, atom.bytes, atom.size);
    else
        etf_add_quoted(text, etf_atom_chars(atom), &quoting);
}

static void add_atom(Text *text, EtfAtom atom)
{
    if (is_alias(atom)) {
        /* The prefix stays if the rest starts with "Elixir" too. Without it, 'Elixir.Elixir.A'
         * would read back as 'Elixir.A'. */
        size_t hidden =
            starts_with(atom, ETF_ALIAS_PREFIX_SIZE, "Elixir") ? 0 : ETF_ALIAS_PREFIX_SIZE;
        text_add_bytes(text, atom.bytes + hidden, atom.size - hidden);
        return;
    }
    if (!etf_atom_is(atom, "nil") && !etf_atom_is(atom, "true") && !etf_atom_is(atom, "false"))
        text_add_char(text, ':');
    add_word(text, atom, is_word(atom, true));
}

static void add_function(Text *text, EtfAtom module, EtfAtom function)
{
    add_atom(text, module);
    text_add_char(text, '.');
    add_word(text, function, is_word(function, false) && !g_ascii_isupper(function.bytes[0]));
}

bool etf_print_anonymous(Text *text, EtfAtom module, EtfAtom function, uint64_t arity)
{
    const uint8_t *end = function.bytes + function.size;
    const uint8_t *slash = function.size > 0 && function.bytes[0] == '-'
                               ? memchr(function.bytes, '/', function.size)
                               : NULL;
    if (!slash)
        return false;
    text_add(text, "anonymous fn/");
    text_add_uint(text, arity);
    text_add(text, " in ");
    add_function(
        text, module,
        (EtfAtom){ function.bytes + 1, (uint32_t)(slash - function.bytes - 1), function.latin1 });
    text_add_char(text, '/');
    for (const uint8_t *digit = slash + 1; digit < end && g_ascii_isdigit(*digit); digit++)
        text_add_char(text, (char)*digit);
    return true;
}

/* Where the module is loaded, Elixir also names the function that made the fun. The term does not
 * tell that. */
static void add_fun(Text *text, const EtfToken *fun)
{
    text_add(text, "#Function<");
    text_add_int(text, fun->fun.index);
    text_add_char(text, '.');
    text_add_int(text, fun->fun.hash);
    if (fun->fun.arity >= 0) {
        text_add_char(text, '/');
        text_add_int(text, fun->fun.arity);
    }
    text_add(text, " in ");
    add_atom(text, fun->fun.module);
    text_add_char(text, '>');
}

static void add_key(Text *text, EtfAtom name)
{
    add_word(text, name, is_word(name, true));
    text_add(text, ": ");
}

static void print_identifier(EtfPrinter *printer, const EtfToken *token,
                             EtfFrame *frame G_GNUC_UNUSED)
{
    text_add(printer->text, token->kind == ETF_PID    ? "#PID"
                            : token->kind == ETF_PORT ? "#Port"
                                                      : "#Reference");
    etf_add_identifier_numbers(printer->text, token, etf_printer_spelling(printer, token));
}

static void print_binary(EtfPrinter *printer, const EtfToken *token, EtfFrame *frame)
{
    if (etf_print_if_bare(printer, token, "\"", "\""))
        return;
    if (token->count > 0 && etf_printer_text_kind(printer, token, &in_strings) == ETF_NOT_TEXT)
        etf_print_bytes(printer, token, frame);
    else
        etf_print_text(printer, token, &quoting);
}

/* Whether the container that was just opened can be written with `key: value`: a map whose keys are
 * all atoms, or a proper list of {Atom, Value} pairs. Sets `struct_name` if it meets a __struct__
 * key. Reads ahead on a copy of the reader. */
static bool has_atom_keys(const EtfPrinter *printer, const EtfToken *container,
                          EtfAtom *struct_name)
{
    EtfReader reader = printer->reader;
    EtfToken key, token;
    size_t budget = MOST_TOKENS_AHEAD;
    for (uint32_t i = 0; i < container->count; i++) {
        if (container->kind == ETF_LIST &&
            !(etf_next(&reader, &token) && token.kind == ETF_TUPLE && token.count == 2))
            return false;
        if (!etf_next(&reader, &key) || key.kind != ETF_ATOM || is_alias(key.atom))
            return false;
        if (etf_atom_is(key.atom, "__struct__") &&
            etf_match((EtfTerm){ reader.at, reader.end }, ETF_ATOM, &token) && is_alias(token.atom))
            *struct_name = token.atom;
        for (uint64_t after_value = reader.terms_owed - 1; reader.terms_owed > after_value;) {
            if (budget-- == 0 || !etf_next(&reader, &token))
                return false;
        }
    }
    return container->kind == ETF_MAP || (etf_next(&reader, &token) && token.kind == ETF_NIL);
}

static void add_next_key(EtfPrinter *printer, const EtfFrame *frame)
{
    EtfToken key;
    if (frame->index > 0)
        text_add(printer->text, ", ");
    if (etf_next(&printer->reader, &key) && key.kind == ETF_ATOM)
        add_key(printer->text, key.atom);
}

/* Consumes the head of the next pair and its key, so that only the value is left to print. After
 * the last pair it consumes the list's tail. */
static bool advance_keywords(EtfPrinter *printer, EtfFrame *frame)
{
    EtfToken pair_or_end;
    if (!etf_next(&printer->reader, &pair_or_end) || frame->index == frame->count)
        return false;
    add_next_key(printer, frame);
    return true;
}

static bool advance_keys(EtfPrinter *printer, EtfFrame *frame)
{
    if (frame->index < frame->count)
        add_next_key(printer, frame);
    return frame->index < frame->count;
}

static void print_list(EtfPrinter *printer, const EtfToken *token, EtfFrame *frame)
{
    EtfAtom unused;
    if (printer->open_sets == 0 && etf_printer_is_string(printer, token, frame, &in_lists)) {
        text_add(printer->text, "~c");
        etf_print_text(printer, token, &quoting);
        return;
    }
    etf_print_list(printer, token, frame);
    if (token->kind == ETF_LIST && has_atom_keys(printer, token, &unused))
        *frame = (EtfFrame){ .advance = advance_keywords, .close = "]", .count = token->count };
}

static void print_map(EtfPrinter *printer, const EtfToken *token, EtfFrame *frame)
{
    EtfAtom name = { 0 };
    bool is_short = has_atom_keys(printer, token, &name);
    if (is_short && name.bytes) {
        elixir_print_struct(printer, token, name, frame);
        return;
    }
    text_add(printer->text, "%{");
    *frame = is_short
                 ? (EtfFrame){ .advance = advance_keys, .close = "}", .count = token->count }
                 : (EtfFrame){ .advance = etf_advance_map, .close = "}", .count = token->children };
}

/* Elixir has no syntax for records, so this imitates a macro of its Record module: name(a: 1). */
static const char *open_record(Text *text, EtfAtom module, EtfAtom name)
{
    if (module.bytes)
        add_function(text, module, name);
    else
        add_word(text, name, is_word(name, false));
    text_add_char(text, '(');
    return ")";
}

const EtfSyntax etf_elixir = {
    .comma = ", ",
    .tail = " | ",
    .arrow = " => ",
    .hex_prefix = "0x",
    .bit_size = "::",
    .local_fun = add_fun,
    .external_fun = "&",
    .atom = add_atom,
    .function = add_function,
    .field = add_key,
    .open_record = open_record,
    .identifier = print_identifier,
    .binary = print_binary,
    .list = print_list,
    .map = print_map,
};
