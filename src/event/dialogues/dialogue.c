/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/dialogues/grammar.h"
#include "event/log_text.h"

/* A connection that has more statements prepared than this forgets them all. */
#define MOST_STATEMENTS 4096

static const Grammar *const grammars[WIRE_COUNT] = {
    [WIRE_HTTP] = &http_grammar,
    [WIRE_POSTGRESQL] = &postgresql_grammar,
    [WIRE_MYSQL] = &mysql_grammar,
    [WIRE_REDIS] = &redis_grammar,
};

RequestKind dialogue_kind(WireProtocol protocol)
{
    return grammars[protocol]->kind;
}

const char *dialogue_system(WireProtocol protocol)
{
    return grammars[protocol] ? grammars[protocol]->system : NULL;
}

Dialogue *dialogue_new(WireProtocol protocol)
{
    return grammars[protocol]
               ? g_memdup2(&(Dialogue){ .grammar = grammars[protocol] }, sizeof(Dialogue))
               : NULL;
}

void dialogue_free(Dialogue *dialogue)
{
    g_clear_pointer(&dialogue->client.head, g_byte_array_unref);
    g_clear_pointer(&dialogue->server.head, g_byte_array_unref);
    g_clear_pointer(&dialogue->statements, g_tree_unref);
    g_queue_clear_full(&dialogue->awaited, g_free);
    g_free(dialogue);
}

bool dialogue_is_within_reply(const Dialogue *dialogue)
{
    const Speaker *server = &dialogue->server;
    return dialogue->grammar == &http_grammar && !dialogue->is_over &&
           (server->state != 0 || server->head || server->to_skip > 0);
}

bool dialogue_takes_as_interim(Dialogue *dialogue)
{
    bool is_interim = dialogue->expects_interim;
    dialogue->expects_interim = false;
    if (!is_interim)
        g_free(g_queue_pop_head(&dialogue->awaited));
    return is_interim;
}

void dialogue_say(Dialogue *dialogue, SaidKind kind)
{
    dialogue->listener->hear(dialogue->listener->context, (Said){ .kind = kind });
}

void dialogue_tell(Dialogue *dialogue, SaidKind kind, WorkDetail detail, WireBytes bytes)
{
    TEXT_ON_STACK(text, LONGEST_HEAD);
    if (bytes.size > 0)
        trace_add_line(&text, (EtfTerm){ bytes.data, bytes.data + MIN(bytes.size, LONGEST_HEAD) });
    dialogue->listener->hear(dialogue->listener->context,
                             (Said){ kind, detail, text_string(&text) });
}

uint64_t dialogue_line(Speaker *speaker, WireBytes bytes, WireBytes *line)
{
    WireBytes head = bytes_between(bytes, 0, LONGEST_HEAD), rest = head;
    *line = bytes_until(&rest, '\n');
    uint64_t size = line->size + 1;
    if (line->size == head.size) {
        speaker->skips_to_line = head.size == LONGEST_HEAD;
        return speaker->skips_to_line ? LONGEST_HEAD : 0;
    }
    line->size -= line->size > 0 && line->data[line->size - 1] == '\r';
    return size;
}

static int compare_names(gconstpointer one, gconstpointer other, gpointer unused G_GNUC_UNUSED)
{
    return strcmp(one, other);
}

void dialogue_prepare(Dialogue *dialogue, const char *name, WireBytes text)
{
    if (dialogue->statements && g_tree_nnodes(dialogue->statements) >= MOST_STATEMENTS)
        g_clear_pointer(&dialogue->statements, g_tree_unref);
    if (!dialogue->statements)
        dialogue->statements = g_tree_new_full(compare_names, NULL, g_free, g_free);
    if (text.size == 0)
        g_tree_remove(dialogue->statements, name);
    else
        g_tree_replace(dialogue->statements, g_strdup(name),
                       g_strndup((const char *)text.data, MIN(text.size, LONGEST_HEAD)));
}

void dialogue_execute(Dialogue *dialogue, const char *name)
{
    const char *text = dialogue->statements ? g_tree_lookup(dialogue->statements, name) : NULL;
    g_autofree char *stand_in = text ? NULL : g_strconcat("EXECUTE ", name, NULL);
    dialogue_tell(dialogue, SAID_ABOUT_NEWEST, DETAIL_NAME, bytes_of(text ? text : stand_in));
}

bool bytes_are_one_of(WireBytes bytes, const char *const *texts)
{
    while (*texts && !bytes_are(bytes, *texts))
        texts++;
    return *texts != NULL;
}

uint64_t bytes_number(WireBytes bytes)
{
    size_t at = 0;
    uint64_t number = 0;
    while (at < bytes.size && bytes.data[at] == ' ')
        at++;
    for (; at < bytes.size && g_ascii_isdigit(bytes.data[at]) && number < UINT64_MAX / 100; at++)
        number = number * 10 + (uint64_t)(bytes.data[at] - '0');
    return number;
}

/* Returns what is left of the bytes after the rest of the unit that is being passed over. */
static WireBytes skip(Speaker *speaker, WireBytes bytes)
{
    size_t skipped = (size_t)MIN(speaker->to_skip, bytes.size);
    speaker->to_skip -= skipped;
    bytes = bytes_after(bytes, skipped);
    if (speaker->skips_to_line && bytes.size > 0) {
        size_t left = bytes.size;
        speaker->skips_to_line = bytes_until(&bytes, '\n').size == left;
    }
    return bytes;
}

void dialogue_take(Dialogue *dialogue, bool is_from_client, WireBytes bytes,
                   const Listener *listener)
{
    Speaker *speaker = is_from_client ? &dialogue->client : &dialogue->server;
    ReadUnit *read =
        is_from_client ? dialogue->grammar->read_client : dialogue->grammar->read_server;
    g_autoptr(GByteArray) joined = g_steal_pointer(&speaker->head);
    if (joined) {
        g_byte_array_append(joined, bytes.data, (guint)bytes.size);
        bytes = (WireBytes){ joined->data, joined->len };
    }
    dialogue->listener = listener;
    while (!dialogue->is_over && (bytes = skip(speaker, bytes)).size > 0) {
        speaker->to_skip = read(dialogue, bytes);
        if (speaker->to_skip == 0) {
            g_assert(bytes.size < LONGEST_HEAD);
            speaker->head = g_byte_array_append(g_byte_array_new(), bytes.data, (guint)bytes.size);
            return;
        }
    }
}
