/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/record_source.h"

#include "etf/term.h"
#include "etf/writer.h"

/* In bytes: 255 characters of up to four bytes each. */
#define LONGEST_ATOM 1020

typedef struct {
    enum {
        LEX_END,
        LEX_STOP, /* the full stop that ends a form */
        LEX_WORD,
        LEX_QUOTED_ATOM,
        LEX_OTHER
    } kind;
    EtfAtom text;
} Lexeme;

static bool looks_at(const EtfSource *source, const char *text)
{
    return (size_t)(source->end - source->at) >= strlen(text) &&
           memcmp(source->at, text, strlen(text)) == 0;
}

static void step(EtfSource *source, size_t count)
{
    for (; count > 0 && source->at < source->end; count--)
        source->line += *source->at++ == '\n';
}

EtfSource etf_source(const char *text, size_t size)
{
    EtfSource source = {
        .at = text, .end = text + size, .line = 1, .latin1 = !g_utf8_validate_len(text, size, NULL)
    };
    if (looks_at(&source, "\xEF\xBB\xBF"))
        step(&source, 3);
    return source;
}

/* Moves just past the next `close`. With `escapes`, a backslash hides the character after it. */
static void pass_until(EtfSource *source, const char *close, bool escapes)
{
    while (source->at < source->end && !looks_at(source, close))
        step(source, escapes && *source->at == '\\' ? 2 : 1);
    step(source, strlen(close));
}

static bool in_word(const EtfSource *source)
{
    return source->at < source->end && (g_ascii_isalnum(*source->at) || *source->at == '_' ||
                                        *source->at == '@' || *source->at & 0x80);
}

/* Passes over a string, a quoted atom or a sigil's body, starting at its opening delimiter. */
static void pass_string(EtfSource *source, bool escapes)
{
    static const char opening[] = "([{<", closing[] = ")]}>";
    if (looks_at(source, "\"\"\"")) {
        step(source, 3);
        pass_until(source, "\"\"\"", false);
    } else if (source->at < source->end) {
        const char *bracket = memchr(opening, *source->at, sizeof opening - 1);
        const char close[] = { *(bracket ? &closing[bracket - opening] : source->at), '\0' };
        step(source, 1);
        pass_until(source, close, escapes);
    }
}

static void pass_sigil(EtfSource *source)
{
    step(source, 1);
    bool verbatim = looks_at(source, "S") || looks_at(source, "B");
    step(source, in_word(source));
    pass_string(source, !verbatim);
}

static Lexeme next(EtfSource *source)
{
    while (source->at < source->end && (g_ascii_isspace(*source->at) || *source->at == '%'))
        pass_until(source, *source->at == '%' ? "\n" : (const char[]){ *source->at, '\0' }, false);

    const char *start = source->at;
    Lexeme lexeme = { .kind = LEX_OTHER };
    if (start == source->end) {
        lexeme.kind = LEX_END;
    } else if (in_word(source)) {
        lexeme.kind = LEX_WORD;
        while (in_word(source))
            source->at++;
    } else if (*start == '\'' || *start == '"') {
        lexeme.kind = *start == '\'' ? LEX_QUOTED_ATOM : LEX_OTHER;
        pass_string(source, true);
    } else if (*start == '~') {
        pass_sigil(source);
    } else if (*start == '$') {
        step(source, looks_at(source, "$\\^") ? 4 : looks_at(source, "$\\") ? 3 : 2);
    } else {
        step(source,
             looks_at(source, "<<") || looks_at(source, ">>") || looks_at(source, "->") ? 2 : 1);
        if (*start == '.' &&
            (source->at == source->end || g_ascii_isspace(*source->at) || *source->at == '%'))
            lexeme.kind = LEX_STOP;
    }
    lexeme.text =
        (EtfAtom){ (const uint8_t *)start, (uint32_t)(source->at - start), source->latin1 };
    return lexeme;
}

static bool is(Lexeme lexeme, const char *text)
{
    return etf_atom_is(lexeme.text, text);
}

static bool is_any(Lexeme lexeme, const char *const *texts)
{
    while (*texts && !is(lexeme, *texts))
        texts++;
    return *texts != NULL;
}

/* Consumes the next lexeme only if it is this one. */
static bool accept(EtfSource *source, const char *text)
{
    EtfSource ahead = *source;
    if (!is(next(&ahead), text))
        return false;
    *source = ahead;
    return true;
}

static bool accept_atom(EtfSource *source, EtfAtom *atom)
{
    EtfSource ahead = *source;
    Lexeme lexeme = next(&ahead);
    EtfAtom text = lexeme.text;
    if (lexeme.kind == LEX_QUOTED_ATOM && text.size >= 2 && !memchr(text.bytes, '\\', text.size))
        *atom = (EtfAtom){ text.bytes + 1, text.size - 2, text.latin1 };
    else if (lexeme.kind == LEX_WORD && (g_ascii_islower(text.bytes[0]) || text.bytes[0] >= 0x80))
        *atom = text;
    else if (is(lexeme, "?") && source->module.bytes && accept(&ahead, "MODULE"))
        *atom = source->module;
    else
        return false;
    *source = ahead;
    return atom->size <= LONGEST_ATOM;
}

/* Whether the word `maybe`, just before `source`, opens a block. Before OTP 27 it can also be an
 * ordinary atom, and then punctuation follows it. */
static bool starts_expression(EtfSource source)
{
    static const char *const after_atom[] = { ",", "}", ":", "|", NULL };
    return !is_any(next(&source), after_atom);
}

/* Passes over a field's default and type, up to the comma or brace after them. Commas inside
 * brackets or blocks do not count. False if the form ends first. */
static bool pass_field(EtfSource *source)
{
    static const char *const opening[] = { "(", "[", "{", "<<", NULL }, *const closing[] = {
        ")", "]", "}", ">>", NULL
    };
    static const char *const blocks[] = { "begin", "case", "if", "receive", "try", NULL };
    size_t brackets = 0, open_blocks = 0;
    bool in_fun_head = false;
    for (EtfSource ahead = *source;; *source = ahead) {
        Lexeme lexeme = next(&ahead);
        if (lexeme.kind == LEX_END || lexeme.kind == LEX_STOP)
            return false;
        if (brackets == 0 && (is_any(lexeme, closing) || (is(lexeme, ",") && open_blocks == 0)))
            return true;
        brackets = brackets + is_any(lexeme, opening) - is_any(lexeme, closing);
        if (brackets > 0)
            continue;
        /* Only a fun with a body has an `end`: not fun m:f/1, and not the type fun((a) -> b). */
        open_blocks += is_any(lexeme, blocks) ||
                       (is(lexeme, "maybe") && starts_expression(ahead)) ||
                       (in_fun_head && is(lexeme, "->"));
        open_blocks -= open_blocks > 0 && is(lexeme, "end");
        in_fun_head = is(lexeme, "fun") || (in_fun_head && !is(lexeme, "->") && !is(lexeme, "/"));
    }
}

/* Returns why the form cannot be used, or NULL. */
static const char *parse_record(EtfSource *source, EtfRecordForm *form)
{
    const char *unclosed = "the record's fields are not in balanced braces";
    if (!accept_atom(source, &form->name))
        return "the record's name is a macro or not a plain name";
    if (!accept(source, ",") || !accept(source, "{"))
        return unclosed;
    if (accept(source, "}"))
        return NULL;
    do {
        EtfAtom field;
        if (!accept_atom(source, &field))
            return "a field is a macro or not a plain name";
        etf_write_atom(form->fields, field);
        form->count++;
        if (!pass_field(source))
            return unclosed;
    } while (accept(source, ","));
    return accept(source, "}") ? NULL : unclosed;
}

bool etf_source_next_record(EtfSource *source, EtfRecordForm *form)
{
    for (Lexeme lexeme = next(source); lexeme.kind != LEX_END; lexeme = next(source)) {
        bool found = is(lexeme, "-") && accept(source, "record");
        if (found) {
            accept(source, "(");
            *form = (EtfRecordForm){ .line = source->line, .fields = g_byte_array_new() };
            form->fault = parse_record(source, form);
        } else if (is(lexeme, "-") && accept(source, "module") && accept(source, "(")) {
            EtfAtom module;
            if (accept_atom(source, &module))
                source->module = module;
        }
        while (lexeme.kind != LEX_STOP && lexeme.kind != LEX_END)
            lexeme = next(source);
        if (found)
            return true;
    }
    return false;
}
