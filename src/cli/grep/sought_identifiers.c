/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/grep/sought_identifiers.h"

#include "etf/bytes.h"
#include "etf/embedded.h"
#include "syntax/escape.h"
#include "syntax/identifier.h"

#define MOST_NODES_NAMED 8

/* A pid, port or reference to look for. */
typedef struct {
    EtfKind kind;
    EtfSpelling spelling;
    char *numbers; /* its text from the "<" on */
    /* Bytes that every encoding of it contains, for ruling records out without decoding them: a
     * pid's number and serial, the low word of a port's number, or a reference's first word. */
    uint32_t needle[2];
    size_t needle_size; /* in bytes */
    /* Set if another node printed it, as in <8561.97.0>. The first number then means something only
     * to that node, so any node fits. */
    char *as_given;
    GPtrArray *nodes; /* the names of those that did */
} Sought;

static void clear_sought(void *data)
{
    Sought *sought = data;
    g_free(sought->numbers);
    g_free(sought->as_given);
    g_clear_pointer(&sought->nodes, g_ptr_array_unref);
}

static uint32_t big_endian(const char *digits)
{
    return GUINT32_TO_BE((uint32_t)g_ascii_strtoull(digits, NULL, 10));
}

static bool parse_identifier(Command *command, const char *text, bool is_reference,
                             GArray *identifiers)
{
    /* A narrow row has <499> for <0.499.0>. */
    size_t digits = strspn(text + (*text == '<'), "0123456789");
    g_autofree char *in_full = NULL;
    if (!is_reference && *text == '<' && digits > 0 && g_str_equal(text + 1 + digits, ">"))
        in_full = g_strdup_printf("<0.%.*s.0>", (int)digits, text + 1);
    text = in_full ? in_full : text;
    /* Every alternative has the same groups: 1 is "#Port" or empty, 2 is the text from "<" on, 3 is
     * the number for the needle, and 4 is a pid's serial. */
    g_autoptr(GRegex) pattern = g_regex_new(
        is_reference ? "^(?:#Ref|#Reference)()(<.+\\.(\\d{1,10})>)$"
                     : "^(?|(?:#PID)?()(<.+\\.(\\d{1,10})\\.(\\d+)>)|(#Port)(<.+\\.(\\d{1,19})>))$",
        G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, text, 0, &match))
        return command_fail(
            command,
            is_reference
                ? "--ref %s: expected a reference such as #Ref<0.1.2.3> or #Ref<app@host.1.2.3>"
                : "--pid %s: expected a pid such as <0.499.0> or <app@host.499.0>",
            text);
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    const char *serial = parts[4];
    Sought sought = {
        .kind = is_reference ? ETF_REF
                : *parts[1]  ? ETF_PORT
                             : ETF_PID,
        .spelling = g_str_has_prefix(parts[2], "<0.") ? ETF_LOCAL : ETF_WITH_NODE,
        .numbers = g_strdup(parts[2]),
        .needle = { big_endian(parts[3]), serial ? big_endian(serial) : 0 },
        .needle_size = serial ? 8 : 4,
    };
    const char *after_digits = parts[2] + 1 + strspn(parts[2] + 1, "0123456789");
    if (sought.spelling != ETF_LOCAL && after_digits > parts[2] + 1 && *after_digits == '.') {
        g_free(sought.numbers);
        sought.numbers = g_strconcat("<0", after_digits, NULL);
        sought.spelling = ETF_LOCAL;
        sought.as_given = g_strdup(text);
        sought.nodes = g_ptr_array_new_with_free_func(g_free);
    }
    g_array_append_val(identifiers, sought);
    return true;
}

GArray *sought_identifiers_parse(Command *command, char **pids, char **references)
{
    GArray *identifiers = g_array_new(false, false, sizeof(Sought));
    g_array_set_clear_func(identifiers, clear_sought);
    while (pids && *pids && parse_identifier(command, *pids, false, identifiers))
        pids++;
    while (references && *references && parse_identifier(command, *references, true, identifiers))
        references++;
    return identifiers;
}

bool sought_identifiers_could_be_in(const GArray *identifiers, const uint8_t *bytes, size_t size)
{
    for (guint i = 0; i < identifiers->len; i++) {
        const Sought *sought = &g_array_index(identifiers, Sought, i);
        if (!bytes_contain(bytes, size, sought->needle, sought->needle_size))
            return false;
    }
    return true;
}

/* Compares identifiers by their text, so that grep finds exactly what a display filter would. */
static bool is_sought(void *data, const EtfToken *token, const uint8_t *end G_GNUC_UNUSED)
{
    const Sought *sought = data;
    if (token->kind != sought->kind)
        return false;
    TEXT_ON_STACK(text, ETF_IDENTIFIER_SIZE);
    etf_add_identifier_numbers(&text, token, sought->spelling);
    return strcmp(text_string(&text), sought->numbers) == 0;
}

/* Never ends the search, since one record may have the numbers on several nodes. */
static bool note_node(void *data, const EtfToken *token, const uint8_t *end)
{
    Sought *sought = data;
    if (sought->nodes->len > MOST_NODES_NAMED || !is_sought(sought, token, end) ||
        !token->id.node.bytes)
        return false;
    TEXT_ON_STACK(node, ETF_NAME_SIZE);
    etf_add_name(&node, token->id.node);
    if (!g_ptr_array_find_with_equal_func(sought->nodes, text_string(&node), g_str_equal, NULL))
        g_ptr_array_add(sought->nodes, g_strdup(node.data));
    return false;
}

bool sought_identifiers_are_in(GArray *identifiers, EtfTerm term)
{
    for (guint i = 0; i < identifiers->len; i++) {
        Sought *sought = &g_array_index(identifiers, Sought, i);
        if (!etf_search(term, is_sought, sought))
            return false;
        if (sought->nodes)
            etf_search(term, note_node, sought);
    }
    return true;
}

void sought_identifiers_warn(Command *command, const GArray *identifiers)
{
    for (guint i = 0; i < identifiers->len; i++) {
        const Sought *sought = &g_array_index(identifiers, Sought, i);
        if (!sought->nodes || sought->nodes->len < 2)
            continue;
        g_autoptr(GString) nodes = g_string_new(sought->nodes->pdata[0]);
        for (guint n = 1; n < sought->nodes->len; n++)
            g_string_append_printf(
                nodes, ", %s", n < MOST_NODES_NAMED ? (char *)sought->nodes->pdata[n] : "and more");
        command_warn(
            command,
            "%s fits several nodes: %s. To choose one, put its name in place of the first number",
            sought->as_given, nodes->str);
    }
}
