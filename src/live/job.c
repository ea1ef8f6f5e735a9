/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/job.h"

#include "event/source.h"
#include "secrets/names.h"

/* The words of --events, each with the kind of event that it names and those that it brings along.
 */
/* clang-format off */
static const struct {
    const char *word;
    unsigned own, implied;
    const char *flag; /* the process flag that it needs, if any */
} event_words[] = {
    { "call",            TRACES_CALL,            0, "call" },
    { "callback_return", TRACES_CALLBACK_RETURN, 0, "call" },
    { "children",        TRACES_CHILDREN,        0, "set_on_spawn" },
    { "evidence",        0, TRACES_SENDER | TRACES_TOOK | TRACES_LOG | TRACES_MAILBOX | TRACES_VITALS |
                            TRACES_TELEMETRY, NULL },
    { "gc",              TRACES_GC,              0, "garbage_collection" },
    { "log",             TRACES_LOG,             0, NULL },
    { "mailbox",         TRACES_MAILBOX,         0, NULL },
    { "procs",           TRACES_PROCS,           0, "procs" },
    { "receive",         TRACES_RECEIVE,         0, "receive" },
    { "return",          TRACES_RETURN,          0, "call" },
    { "running",         TRACES_RUNNING,         0, "running" },
    { "send",            TRACES_SEND,            0, "send" },
    { "sender",          TRACES_SENDER,          0, NULL },
    /* A read is a message, and the rest ties it to what it led to. */
    { "sockets",         TRACES_SOCKETS, TRACES_SEND | TRACES_RECEIVE | TRACES_PROCS, NULL },
    { "telemetry",       TRACES_TELEMETRY,       0, NULL },
    { "took",            TRACES_TOOK,            0, NULL },
    { "vitals",          TRACES_VITALS,          0, NULL },
};

/* The options that are limits, each with its highest value, and whether it may be "none". */
static const struct {
    size_t option;
    uint64_t most;
    bool may_be_none;
} limits[] = {
    { LIVE_MAX_EVENTS,    9999999999, true },
    { LIVE_MAX_SECONDS,   9999999999, true },
    { LIVE_MAX_RATE,      9999999999, true },
    { LIVE_MAX_CPU,       100,        true },
    { LIVE_MAX_SIZE,      999999999,  true },
    { LIVE_MAX_TERM_SIZE, 16384,      false },
};
/* clang-format on */

static bool refuse_event(const char *word, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(event_words); i++)
        g_string_append_printf(known, "%s%s", i > 0 ? ", " : "", event_words[i].word);
    g_set_error(error, TRACE_ERROR, 0, "unknown event \"%s\"; choose from %s", word, known->str);
    return false;
}

static bool has_words(const char *list)
{
    return list[strspn(list, ", \t")] != '\0';
}

static bool parse_events(LiveJob *job, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(job->values[LIVE_EVENTS], ", \t", -1);
    for (char **word = words; *word; word++) {
        size_t i = 0;
        while (i < G_N_ELEMENTS(event_words) && !g_str_equal(*word, event_words[i].word))
            i++;
        if (i < G_N_ELEMENTS(event_words))
            job->events |= event_words[i].own | event_words[i].implied;
        else if (**word)
            return refuse_event(*word, error);
    }
    if (has_words(job->values[LIVE_FUNCTIONS]))
        job->events |= TRACES_CALL;
    /* A change is blamed on the message that was taken before it. */
    if (has_words(job->values[LIVE_STATE]))
        job->events |= TRACES_STATE | TRACES_TOOK | TRACES_RECEIVE;
    return true;
}

static bool parse_limits(LiveJob *job, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        const char *text = job->values[limits[i].option];
        guint64 number = 0;
        bool is_none = !*text || (limits[i].may_be_none && g_str_equal(text, "none"));
        if (!is_none && !g_ascii_string_to_unsigned(text, 10, 1, limits[i].most, &number, NULL)) {
            g_set_error(error, TRACE_ERROR, 0,
                        "--%s must be a positive number up to %" G_GUINT64_FORMAT "%s, not \"%s\"",
                        live_options[limits[i].option].name, limits[i].most,
                        limits[i].may_be_none ? " or none" : "", text);
            return false;
        }
        job->limits[limits[i].option] = number;
    }
    if (!job->limits[LIVE_MAX_TERM_SIZE])
        job->limits[LIVE_MAX_TERM_SIZE] =
            job->events & TRACES_SOCKETS ? SOCKETS_TERM_SIZE : USUAL_TERM_SIZE;
    return true;
}

static bool check_tracer(const char *tracer, GError **error)
{
    if (g_strv_contains((const char *[]){ "", "native", "erlang", NULL }, tracer))
        return true;
    g_set_error(error, TRACE_ERROR, 0, "--tracer is native or erlang, not \"%s\"", tracer);
    return false;
}

bool live_job_parse(LiveJob *job, LiveSubject subject, const char *const *values, GError **error)
{
    *job = (LiveJob){ .subject = subject, .values = values };
    return parse_events(job, error) && parse_limits(job, error) &&
           check_tracer(values[LIVE_TRACER], error);
}

static void add_events(GHashTable *values, unsigned events)
{
    GString *words = g_string_new(NULL), *flags = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(event_words); i++) {
        if (events & event_words[i].own) {
            g_string_append_printf(words, "%s,", event_words[i].word);
            g_string_append_printf(flags, "%s,", event_words[i].flag ? event_words[i].flag : "");
        }
    }
    g_hash_table_insert(values, "events", g_string_free(words, false));
    g_hash_table_insert(values, "flags", g_string_free(flags, false));
}

/* The caller frees the text. */
static char *list_secret_names(const LiveJob *job)
{
    GString *words = g_string_new(NULL);
    for (const SecretName *name = secret_names; name->letters; name++) {
        if (!*job->values[LIVE_KEEP_SECRETS] && !name->only)
            g_string_append_printf(words, "%s:%d:%d,", name->letters, name->is_whole,
                                   name->least_size);
    }
    return g_string_free(words, false);
}

GStrv live_job_words(const LiveJob *job)
{
    static const char *const subjects[] = {
        [SUBJECT_NODE] = "node", [SUBJECT_CAPTURE] = "capture", [SUBJECT_COMMAND] = "command"
    };
    g_autoptr(GHashTable) values = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    for (size_t i = 0; live_options[i].name; i++)
        g_hash_table_insert(values, (char *)live_options[i].name, g_strdup(job->values[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        guint64 limit = job->limits[limits[i].option];
        g_hash_table_insert(values, (char *)live_options[limits[i].option].name,
                            limit ? g_strdup_printf("%" G_GUINT64_FORMAT, limit)
                                  : g_strdup("none"));
    }
    add_events(values, job->events);
    g_hash_table_insert(values, "secret-names", list_secret_names(job));
    g_hash_table_insert(values, "subject", g_strdup(subjects[job->subject]));
    g_hash_table_insert(values, "cluster", g_strdup(job->cluster ? "true" : ""));

    GStrv words = g_new0(char *, g_hash_table_size(values) + 1), next = words;
    GHashTableIter pairs;
    g_hash_table_iter_init(&pairs, values);
    for (void *name, *value; g_hash_table_iter_next(&pairs, &name, &value);)
        *next++ = g_strconcat(name, "=", value, NULL);
    return words;
}
