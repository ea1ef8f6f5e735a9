/* erltrace redact. It reads the input once to find the cookies, and again to write it. Every
 * replacement has the size of the original, so it is made in place, in a copy of the record.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/command.h"

#include "cli/redact/cookies.h"
#include "cli/redact/redact_lists.h"
#include "etf/term.h"
#include "etf/writer.h"
#include "event/coverage/notice.h"
#include "input/merge.h"

/* A short host name has few aliases of its length, and they may all be taken. */
#define MOST_ALIAS_ATTEMPTS 1000

typedef struct {
    ScrambleKey key;
    bool renames_hosts;
    const Cookies *cookies;
    ListRedactor *lists;
    GHashTable *alias_of_name; /* for hosts and cookies */
    GHashTable *aliases;       /* owned by that table */
    GByteArray *record;
} Redactor;

/* The reader's pointers are into the record, which is ours to change. */
static uint8_t *writable(const Redactor *redactor, const uint8_t *at)
{
    return redactor->record->data + (at - redactor->record->data);
}

static char *new_alias(Redactor *redactor, const char *name)
{
    uint64_t seed = scramble_hash(&redactor->key, name, strlen(name)), drawn = 0;
    char *alias = g_strdup(name);
    for (int attempt = 0;
         attempt < MOST_ALIAS_ATTEMPTS &&
         (strcmp(alias, name) == 0 || g_hash_table_contains(redactor->aliases, alias));
         attempt++) {
        for (char *at = alias; *at; at++)
            *at = (char)('a' + scramble_draw(&redactor->key, seed, drawn++) % 26);
    }
    g_hash_table_add(redactor->aliases, alias);
    return alias;
}

/* Replaces these bytes of an atom with letters, the same ones each time. */
static void rename_part(Redactor *redactor, const uint8_t *start, const uint8_t *end)
{
    g_autofree char *name = g_strndup((const char *)start, (size_t)(end - start));
    char *alias = g_hash_table_lookup(redactor->alias_of_name, name);
    if (!alias)
        g_hash_table_insert(redactor->alias_of_name, g_strdup(name),
                            alias = new_alias(redactor, name));
    memcpy(writable(redactor, start), alias, strlen(alias));
}

static void rename_host(Redactor *redactor, EtfAtom node)
{
    const uint8_t *sign =
        redactor->renames_hosts && node.size > 0 ? memchr(node.bytes, '@', node.size) : NULL;
    if (sign && !etf_atom_is(node, "nonode@nohost"))
        rename_part(redactor, sign + 1, node.bytes + node.size);
}

static void redact_atom(Redactor *redactor, EtfAtom atom)
{
    if (cookies_has(redactor->cookies, atom))
        rename_part(redactor, atom.bytes, atom.bytes + atom.size);
    else
        rename_host(redactor, atom);
}

/* An RSA or Diffie-Hellman key is such numbers. The top bit is set so that the size stays. */
static void redact_bignum(Redactor *redactor, const EtfToken *bignum)
{
    uint8_t *digits = writable(redactor, bignum->data.bytes);
    scramble(&redactor->key, digits, bignum->count, false);
    digits[bignum->count - 1] |= 0x80;
}

/* `event` has the same layout as the copy. Its own tag stays, even if that is also the cookie. */
static void redact_leaves(Redactor *redactor, EtfTerm copy, const TraceEvent *event)
{
    const uint8_t *tag = event->elements[ELEMENT_TAG].start;
    EtfReader reader = etf_reader(copy);
    EtfToken creator;
    for (EtfToken token; etf_next(&reader, &token);) {
        if (token.kind == ETF_ATOM && event->term.start + (token.start - copy.start) != tag)
            redact_atom(redactor, token.atom);
        else if (token.kind == ETF_BIGNUM)
            redact_bignum(redactor, &token);
        else if (etf_is_identifier(&token))
            rename_host(redactor, token.id.node);
        else if (token.kind == ETF_FUN && etf_peek(token.fun.creator, &creator))
            rename_host(redactor, creator.id.node);
    }
}

/* A compressed term is written plain. */
static void redact_record(Redactor *redactor, const TraceEvent *event, TraceFrame *frame)
{
    size_t size = etf_size(event->term);
    trace_record_begin(redactor->record);
    etf_write_term(redactor->record, event->term);
    trace_record_finish(redactor->record, frame);
    uint8_t *copy = writable(redactor, frame->bytes + frame->size - size);

    TraceMfa mfa;
    bool has_arguments = trace_mfa_parse(&mfa, event->elements[ELEMENT_MFA]) && mfa.arguments.start;
    redact_leaves(redactor, (EtfTerm){ copy, copy + size }, event);
    list_redactor_run(redactor->lists, copy, size,
                      has_arguments ? copy + (mfa.arguments.start - event->term.start) : NULL);

    /* These words are our own, and tell a reader why the trace ends. */
    EtfTerm words = event->kind == EVENT_NOTICE ? trace_notice_parse(event).words : (EtfTerm){ 0 };
    if (words.start)
        memcpy(copy + (words.start - event->term.start), words.start, etf_size(words));
}

static void redact_all(Command *command, const Cookies *cookies, bool renames_hosts)
{
    g_autoptr(GHashTable) alias_of_name =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) aliases = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GByteArray) copy = g_byte_array_new();
    Redactor redactor = { scramble_new_key(), renames_hosts, cookies, NULL,
                          alias_of_name,      aliases,       copy };
    redactor.lists = list_redactor_new(&redactor.key);

    TraceRecord record;
    for (TraceFrame frame; command_next(command, &frame); trace_record_clear(&record)) {
        trace_record_decode(&record, frame.bytes, frame.size);
        if (record.event.term.start)
            redact_record(&redactor, &record.event, &frame);
        command_write(command, frame.bytes, frame.size);
    }
    list_redactor_free(redactor.lists);
}

/* A cookie can stand anywhere, also before the event that shows it to be one. */
static bool find_cookies(Command *command, Cookies *cookies)
{
    if (!trace_run_make_rereadable(command->run, &command->error))
        return false;
    g_autoptr(TraceSource) source = trace_merge(trace_run_sources(command->run), false);
    TraceRecord record;
    for (TraceFrame frame; source->next(source, &frame, &command->error);
         trace_record_clear(&record)) {
        g_free(trace_frame_decode(&record, &frame));
        cookies_learn(cookies, &record.event);
    }
    return !command->error;
}

static bool read_cookie_files(Command *command, char **paths, Cookies *cookies)
{
    for (; paths && *paths; paths++) {
        g_autofree char *text = NULL;
        if (!g_file_get_contents(*paths, &text, NULL, &command->error))
            return false;
        g_strstrip(text);
        if (!*text || strlen(text) > UINT8_MAX || strchr(text, '\n'))
            return command_fail(
                command, "%s does not hold a cookie: one line of up to 255 characters", *paths);
        cookies_add(cookies, (EtfAtom){ (const uint8_t *)text, (uint32_t)strlen(text), true });
    }
    return true;
}

int run_redact(Command *command)
{
    gboolean renames_hosts = false;
    g_auto(GStrv) cookie_files = NULL;
    g_autoptr(Cookies) cookies = cookies_new();
    const GOptionEntry options[] = {
        { "hosts", 0, 0, G_OPTION_ARG_NONE, &renames_hosts, "Also rename the host in node names",
          NULL },
        { "cookie-file", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &cookie_files,
          "Replace the cookie in FILE, even if the trace does not show it to be one", "FILE" },
        { 0 },
    };
    if (!command_parse(command, options) || !read_cookie_files(command, cookie_files, cookies) ||
        !find_cookies(command, cookies) || !command_start(command, ORDER_IF_POSSIBLE, TO_REWRITE))
        return STATUS_TROUBLE;
    redact_all(command, cookies, renames_hosts);
    return STATUS_OK;
}
