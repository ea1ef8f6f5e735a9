/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/settings.h"

#include <string.h>

#define USUAL_KEEP_SECONDS 10
#define USUAL_KEEP_MEGABYTES 200

/* What the user typed, where that is not yet the setting. */
typedef struct {
    GStrv nodes, states;
    gboolean switches[LIVE_MOST_OPTIONS];
    gboolean no_evidence, cluster;
    char *release, *keep, *keep_size, *until_slow, *vm;
} Typed;

static void typed_clear(Typed *typed)
{
    g_strfreev(typed->nodes);
    g_strfreev(typed->states);
    g_free(typed->release);
    g_free(typed->keep);
    g_free(typed->keep_size);
    g_free(typed->until_slow);
    g_free(typed->vm);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Typed, typed_clear)

typedef enum {
    FOR_NODES = 1,
    FOR_KEEP = 2,
    FOR_COMMAND = 4,
    FOR_ALL = FOR_NODES | FOR_KEEP | FOR_COMMAND
} Occasion;

/* The defaults that differ from those of `live_options`. */
static const struct {
    unsigned occasions;
    const char *value;
} own_defaults[LIVE_MOST_OPTIONS] = {
    /* The usual limit on events is for the sake of Wireshark's window. */
    [LIVE_MAX_EVENTS] = { FOR_ALL, "none" },
    /* A command ends by itself, and a fault is waited for as long as it takes. */
    [LIVE_MAX_SECONDS] = { FOR_KEEP | FOR_COMMAND, "none" },
    [LIVE_MAX_SIZE] = { FOR_KEEP | FOR_COMMAND, "none" },
    /* Nobody depends on a command's VM, and none of its code will be upgraded. */
    [LIVE_MAX_CPU] = { FOR_COMMAND, "none" },
    [LIVE_EVENTS] = { FOR_COMMAND, "send,receive,procs,call,return" },
};

static const char *default_of(size_t option, unsigned occasions)
{
    return own_defaults[option].occasions & occasions ? own_defaults[option].value
                                                      : live_options[option].fallback;
}

static char *help_of(size_t option)
{
    const char *usual = default_of(option, FOR_NODES);
    unsigned occasions = own_defaults[option].occasions;
    GString *help = g_string_new(live_options[option].help);
    if (usual && *usual)
        g_string_append_printf(help, ". The default is %s", usual);
    if (occasions && occasions != FOR_ALL)
        g_string_append_printf(help, ", or %s with %sa COMMAND", own_defaults[option].value,
                               occasions & FOR_KEEP ? "--keep or " : "");
    return g_string_free(help, false);
}

/* Values are declared as file names, so that GLib leaves their bytes alone. The context borrows the
 * texts that this adds to `helps`. */
static void add_live_options(GOptionContext *context, GPtrArray *helps, RecordSettings *settings,
                             Typed *typed)
{
    static const char *const placeholders[] = {
        [OPTION_TEXT] = "LIST", [OPTION_NUMBER] = "N", [OPTION_FILE] = "FILE"
    };
    for (size_t i = 0; live_options[i].name; i++) {
        const LiveOption *option = &live_options[i];
        g_ptr_array_add(helps, help_of(i));
        GOptionEntry entry[] = { { .long_name = option->name, .description = helps->pdata[i] },
                                 { 0 } };
        if (option->type == OPTION_SWITCH) {
            entry->arg_data = &typed->switches[i];
        } else {
            bool may_repeat = i == LIVE_STATE;
            entry->arg = may_repeat ? G_OPTION_ARG_FILENAME_ARRAY : G_OPTION_ARG_FILENAME;
            entry->arg_data = may_repeat ? (void *)&typed->states : (void *)&settings->values[i];
            entry->arg_description = placeholders[option->type];
        }
        if (i != LIVE_NODE)
            g_option_context_add_main_entries(context, entry, NULL);
    }
}

static bool read_words(RecordSettings *settings, Typed *typed, Command *command)
{
    const GOptionEntry options[] = {
        { "output", 'o', 0, G_OPTION_ARG_FILENAME, &command->output_path, OUTPUT_HELP, "FILE" },
        { "cluster", 0, 0, G_OPTION_ARG_NONE, &typed->cluster,
          "Also record every node that NODE is connected to", NULL },
        { "release", 0, 0, G_OPTION_ARG_FILENAME, &typed->release,
          "Take the node's name, its cookie and Erlang from this release", "FOLDER" },
        { "keep", 0, 0, G_OPTION_ARG_FILENAME, &typed->keep,
          "Hold only the last SECONDS, and write them at the end. The default is to write all",
          "SECONDS" },
        { "keep-size", 0, 0, G_OPTION_ARG_FILENAME, &typed->keep_size,
          "Hold no more than this. The default is " G_STRINGIFY(USUAL_KEEP_MEGABYTES), "MB" },
        { "until-crash", 0, 0, G_OPTION_ARG_NONE, &settings->awaited.crash,
          "Stop just after a process crashes; implies --keep " G_STRINGIFY(USUAL_KEEP_SECONDS),
          NULL },
        { "until-error", 0, 0, G_OPTION_ARG_NONE, &settings->awaited.error,
          "Likewise after a logged error, a 5xx, or a failed request or job", NULL },
        { "until-slow", 0, 0, G_OPTION_ARG_FILENAME, &typed->until_slow,
          "Likewise after a request that takes longer than this", "MS" },
        { "vm", 0, 0, G_OPTION_ARG_FILENAME, &typed->vm,
          "Record only the Nth VM that COMMAND starts. The default is the one with the worst "
          "problem",
          "N" },
        { "no-evidence", 0, 0, G_OPTION_ARG_NONE, &typed->no_evidence,
          "Record only what dbg would. The default is to add evidence to --events", NULL },
        { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &typed->nodes, NULL,
          "NODE... | -- COMMAND" },
        { 0 },
    };
    /* GLib would add the command's words to the nodes. */
    g_auto(GStrv) words = g_new0(char *, g_strv_length(command->argv) + 1);
    size_t count = 0;
    for (; command->argv[count] && strcmp(command->argv[count], "--") != 0; count++)
        words[count] = g_strdup(command->argv[count]);
    if (command->argv[count])
        settings->command = command->argv + count + 1;

    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(
        context, "A NODE is app@host, or app for one on this host. A limit may be \"none\".\n"
                 "See erltrace(1).");
    g_option_context_add_main_entries(context, options, NULL);
    g_autoptr(GPtrArray) helps = g_ptr_array_new_with_free_func(g_free);
    add_live_options(context, helps, settings, typed);
    return g_option_context_parse_strv(context, &words, &command->error);
}

static bool check_subject(const RecordSettings *settings, const Typed *typed, Command *command)
{
    bool has_nodes = typed->nodes || typed->release;
    if (!settings->command) {
        if (!has_nodes)
            return command_fail(command, "no node, release or command; see erltrace record --help");
        return !typed->vm || command_fail(command, "--vm needs a command, after --");
    }
    if (!*settings->command)
        return command_fail(command, "no command after --");
    return !(has_nodes || typed->cluster) ||
           command_fail(command, "give either running nodes or a command after --, not both");
}

static bool read_count(const char *option, const char *text, int *count, Command *command)
{
    guint64 number = (guint64)*count;
    if (text && !g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT, &number, NULL))
        return command_fail(command, "%s must be a positive number, not \"%s\"", option, text);
    *count = (int)number;
    return true;
}

static bool read_keep(RecordSettings *settings, const Typed *typed, Command *command)
{
    Awaited *awaited = &settings->awaited;
    int slow_ms = 0;
    if (!read_count("--until-slow", typed->until_slow, &slow_ms, command))
        return false;
    awaited->slow_ns = (int64_t)slow_ms * (NS_PER_SECOND / 1000);
    if (awaits_anything(awaited))
        settings->keep_ns = USUAL_KEEP_SECONDS * NS_PER_SECOND + awaited->slow_ns;
    if (typed->keep &&
        (!trace_parse_seconds(typed->keep, &settings->keep_ns) || settings->keep_ns <= 0))
        return command_fail(command, "--keep must be a positive number of seconds, not \"%s\"",
                            typed->keep);
    settings->keep_ns = MAX(settings->keep_ns, awaited_span_ns(awaited));
    if (typed->keep_size && !settings->keep_ns)
        return command_fail(
            command, "--keep-size needs --keep or --until-crash, --until-error or --until-slow");
    return read_count("--keep-size", typed->keep_size, &settings->keep_megabytes, command);
}

static void default_to(RecordSettings *settings, size_t option, const char *value)
{
    if (!settings->values[option])
        settings->values[option] = g_strdup(value);
}

static void fill_in_values(RecordSettings *settings, Typed *typed)
{
    char **values = settings->values;
    values[LIVE_NODE] = typed->nodes ? g_strjoinv(",", typed->nodes) : g_strdup("");
    values[LIVE_STATE] = typed->states ? g_strjoinv(",", typed->states) : g_strdup("");
    if (typed->release)
        default_to(settings, LIVE_COOKIE_FILE, "");
    unsigned occasions =
        (settings->command ? FOR_COMMAND : FOR_NODES) | (settings->keep_ns ? FOR_KEEP : 0);
    typed->switches[LIVE_NO_SNAPSHOT] |= typed->no_evidence;
    for (size_t i = 0; live_options[i].name; i++)
        default_to(settings, i, typed->switches[i] ? "true" : default_of(i, occasions));
    if (!typed->no_evidence) {
        g_autofree char *events = values[LIVE_EVENTS];
        values[LIVE_EVENTS] = g_strconcat(events, ",evidence", NULL);
    }
}

/* Erlang reads these as names, which it cannot do with any other bytes. */
static bool check_texts(const RecordSettings *settings, Command *command)
{
    for (size_t i = 0; live_options[i].name; i++) {
        const char *value = settings->values[i];
        if (live_options[i].type != OPTION_FILE && value && !g_utf8_validate(value, -1, NULL))
            return command_fail(command, "the value of %s%s is not UTF-8",
                                i == LIVE_NODE ? "" : "--", live_options[i].name);
    }
    return true;
}

static bool check_events(const Awaited *awaited, unsigned events, Command *command)
{
    if (awaited->crash && !(events & TRACES_PROCS))
        return command_fail(command,
                            "--until-crash needs procs among the --events, to see an exit");
    if (awaited->error && !(events & (TRACES_LOG | TRACES_SEND)))
        return command_fail(command,
                            "--until-error needs log or send among the --events, to see an error");
    if (awaited->slow_ns && !(events & TRACES_SEND && events & TRACES_RECEIVE))
        return command_fail(
            command, "--until-slow needs send and receive among the --events, to see a request");
    return true;
}

static bool make_job(RecordSettings *settings, const Typed *typed, Command *command)
{
    LiveJob *job = &settings->job;
    if (!live_job_parse(job, settings->command ? SUBJECT_COMMAND : SUBJECT_NODE,
                        (const char *const *)settings->values, &command->error) ||
        !check_events(&settings->awaited, job->events, command))
        return false;
    /* With a window, the file has only what that holds at the end. */
    if (settings->keep_ns && job->limits[LIVE_MAX_SIZE]) {
        settings->keep_megabytes = MIN(settings->keep_megabytes, (int)job->limits[LIVE_MAX_SIZE]);
        job->limits[LIVE_MAX_SIZE] = 0;
    }
    job->cluster = typed->cluster;
    if (typed->release)
        job->release = settings->release = live_release_open(typed->release, &command->error);
    return !typed->release || settings->release;
}

bool record_settings_parse(RecordSettings *settings, Command *command)
{
    g_auto(Typed) typed = { 0 };
    *settings = (RecordSettings){ .keep_megabytes = USUAL_KEEP_MEGABYTES };
    if (!read_words(settings, &typed, command) || !check_subject(settings, &typed, command) ||
        !read_count("--vm", typed.vm, &settings->vm, command) ||
        !read_keep(settings, &typed, command))
        return false;
    fill_in_values(settings, &typed);
    return check_texts(settings, command) && make_job(settings, &typed, command);
}

void record_settings_clear(RecordSettings *settings)
{
    for (size_t i = 0; i < LIVE_MOST_OPTIONS; i++)
        g_free(settings->values[i]);
    g_clear_pointer(&settings->release, live_release_free);
}
