/* erltrace redact. Every replacement has the size of the original, so it is made in place.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/command.h"

#include "cli/scramble.h"
#include "etf/term.h"
#include "etf/writer.h"
#include "syntax/escape.h"

/* So many characters are text, whatever else their list holds. */
#define TELLING_RUN 3

#define FIRST_IDEOGRAPH 0x4E00
#define IDEOGRAPHS 20000
#define MOST_HOST_ATTEMPTS 1000

typedef struct {
    ScrambleKey key;
    GHashTable *hosts, *aliases; /* NULL unless hosts are renamed */
    GByteArray *record, *characters;
    GArray *open; /* Containers */
} Redactor;

typedef struct {
    uint64_t owed_after;
    bool is_list, is_text;
    bool is_iolist; /* it has had a binary or a list among its elements */
} Container;

/* The reader's pointers are into the record, which is ours to change. */
static uint8_t *writable(const Redactor *redactor, const uint8_t *at)
{
    return redactor->record->data + (at - redactor->record->data);
}

static bool is_character(int64_t number)
{
    return number >= 0 && number <= 0x10FFFF &&
           (g_unichar_isprint((gunichar)number) || (number < 0x80 && g_ascii_isspace(number)));
}

/* Text in any encoding: UTF-16 has zeros between its characters, and UTF-8 has bytes that Latin-1
 * lacks. */
static bool could_be_text(const EtfToken *bytes)
{
    uint32_t characters = 0;
    for (uint32_t i = 0; i < bytes->count && characters < TELLING_RUN; i++)
        characters += is_character(bytes->data.bytes[i]);
    EtfToken as_binary = *bytes;
    as_binary.kind = ETF_BINARY;
    return characters == TELLING_RUN ||
           etf_text_kind(&as_binary, bytes->end, SIZE_MAX) != ETF_NOT_TEXT;
}

static bool is_io_data(EtfKind kind)
{
    return kind == ETF_BINARY || kind == ETF_BYTE_LIST || kind == ETF_LIST;
}

static void redact_bytes(Redactor *redactor, const EtfToken *token)
{
    bool is_text = etf_text_kind(token, token->end, SIZE_MAX) != ETF_NOT_TEXT;
    uint8_t *bytes = writable(redactor, token->data.bytes);
    if (token->count == 0 || (token->kind == ETF_BYTE_LIST && !is_text && !could_be_text(token)))
        return;
    scramble(&redactor->key, bytes, token->count, is_text);
    bytes[token->count - 1] &= (uint8_t)(0xFF << (8 - token->data.last_bits));
}

/* Takes the characters that stand in a row in a list, from `first` on. */
static void redact_run(Redactor *redactor, EtfReader *reader, const EtfToken *first,
                       const Container *list)
{
    EtfReader ahead = *reader;
    EtfToken token = *first;
    GByteArray *characters = g_byte_array_set_size(redactor->characters, 0);
    do {
        *reader = ahead;
        etf_write_u8(characters, (uint8_t)token.integer);
    } while (ahead.terms_owed > list->owed_after + 1 && etf_next(&ahead, &token) &&
             token.kind == ETF_INTEGER && is_character(token.integer));
    bool in_iolist = list->is_iolist || (etf_peek((EtfTerm){ reader->at, reader->end }, &token) &&
                                         is_io_data(token.kind));
    if (characters->len < TELLING_RUN && !list->is_text && !(in_iolist && first->integer < 0x80))
        return;

    uint64_t seed =
        scramble_hash(&redactor->key, first->start, (size_t)(reader->at - first->start));
    scramble(&redactor->key, characters->data, characters->len, true);
    EtfReader again = { .at = first->start, .end = reader->at, .terms_owed = characters->len };
    for (guint i = 0; etf_next(&again, &token); i++) {
        uint32_t wide = GUINT32_TO_BE(
            FIRST_IDEOGRAPH + (uint32_t)(scramble_draw(&redactor->key, seed, i) % IDEOGRAPHS));
        if (*token.start == TAG_INTEGER_EXT)
            memcpy(writable(redactor, token.start + 1), &wide, sizeof wide);
        else if (*token.start == TAG_SMALL_INTEGER_EXT)
            *writable(redactor, token.start + 1) = is_character(characters->data[i])
                                                       ? characters->data[i]
                                                       : (uint8_t)('a' + characters->data[i] % 26);
    }
}

static char *new_alias(Redactor *redactor, const char *host)
{
    uint64_t seed = scramble_hash(&redactor->key, host, strlen(host)), drawn = 0;
    char *alias = g_strdup(host);
    for (int attempt = 0;
         attempt < MOST_HOST_ATTEMPTS &&
         (strcmp(alias, host) == 0 || g_hash_table_contains(redactor->aliases, alias));
         attempt++) {
        for (char *at = alias; *at; at++)
            *at = (char)('a' + scramble_draw(&redactor->key, seed, drawn++) % 26);
    }
    g_hash_table_add(redactor->aliases, alias);
    return alias;
}

static void rename_host(Redactor *redactor, EtfAtom node)
{
    const uint8_t *sign =
        redactor->hosts && node.size > 0 ? memchr(node.bytes, '@', node.size) : NULL;
    if (!sign || etf_atom_is(node, "nonode@nohost"))
        return;
    g_autofree char *host =
        g_strndup((const char *)sign + 1, (size_t)(node.bytes + node.size - sign - 1));
    char *alias = g_hash_table_lookup(redactor->hosts, host);
    if (!alias)
        g_hash_table_insert(redactor->hosts, g_strdup(host), alias = new_alias(redactor, host));
    memcpy(writable(redactor, sign + 1), alias, strlen(alias));
}

static void redact_token(Redactor *redactor, EtfReader *reader, const EtfToken *token,
                         const Container *parent)
{
    EtfToken creator;
    if (token->kind == ETF_BINARY || token->kind == ETF_BYTE_LIST)
        redact_bytes(redactor, token);
    else if (token->kind == ETF_INTEGER && parent->is_list &&
             reader->terms_owed > parent->owed_after && is_character(token->integer))
        redact_run(redactor, reader, token, parent);
    else if (token->kind == ETF_ATOM)
        rename_host(redactor, token->atom);
    else if (etf_is_identifier(token))
        rename_host(redactor, token->id.node);
    else if (token->kind == ETF_FUN && etf_peek(token->fun.creator, &creator))
        rename_host(redactor, creator.id.node);
}

/* `arguments` is a list of a function's arguments: numbers, even if they could be read as text. */
static void redact_term(Redactor *redactor, EtfTerm term, const uint8_t *arguments)
{
    GArray *open = g_array_set_size(redactor->open, 1);
    EtfReader reader = etf_reader(term);
    for (EtfToken token; etf_next(&reader, &token);) {
        Container *parent = &g_array_index(open, Container, open->len - 1);
        parent->is_iolist |= is_io_data(token.kind);
        if (token.start != arguments)
            redact_token(redactor, &reader, &token, parent);
        if (token.children > 0) {
            Container container = { reader.terms_owed - token.children,
                                    token.kind == ETF_LIST && token.start != arguments,
                                    etf_text_kind(&token, term.end, SIZE_MAX) != ETF_NOT_TEXT,
                                    false };
            g_array_append_val(open, container);
        }
        while (open->len > 1 &&
               g_array_index(open, Container, open->len - 1).owed_after == reader.terms_owed)
            g_array_set_size(open, open->len - 1);
    }
}

/* A compressed term is written plain. */
static void redact_record(Redactor *redactor, const TraceEvent *event, TraceFrame *frame)
{
    TraceMfa mfa;
    trace_record_begin(redactor->record);
    etf_write_term(redactor->record, event->term);
    trace_record_finish(redactor->record, frame);
    EtfTerm copy = { frame->bytes + frame->size - etf_size(event->term),
                     frame->bytes + frame->size };
    bool has_arguments = trace_mfa_parse(&mfa, event->roles[ROLE_MFA]) && mfa.arguments.start;
    redact_term(redactor, copy,
                has_arguments ? copy.start + (mfa.arguments.start - event->term.start) : NULL);
}

int run_redact(Command *command)
{
    gboolean rename_hosts = false;
    const GOptionEntry options[] = {
        { "hosts", 0, 0, G_OPTION_ARG_NONE, &rename_hosts, "Also rename the host in node names",
          NULL },
        { 0 },
    };
    if (!command_parse(command, options) || !command_start(command, ORDER_IF_POSSIBLE, true))
        return STATUS_TROUBLE;
    g_autoptr(GHashTable) hosts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                          aliases = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GByteArray) copy = g_byte_array_new(), characters = g_byte_array_new();
    g_autoptr(GArray) open = g_array_new(false, true, sizeof(Container));
    Redactor redactor = {
        scramble_new_key(), rename_hosts ? hosts : NULL, aliases, copy, characters, open
    };

    TraceRecord record;
    for (TraceFrame frame; command_next(command, &frame); trace_record_clear(&record)) {
        if (!command_decode(command, &frame, &record))
            continue;
        if (record.event.term.start)
            redact_record(&redactor, &record.event, &frame);
        command_write(command, frame.bytes, frame.size);
    }
    return STATUS_OK;
}
