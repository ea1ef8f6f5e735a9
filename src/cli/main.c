/* The entry point of the erltrace command, which picks a subcommand and runs it.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/command.h"
#include "platform/platform.h"

#include <string.h>

static const struct {
    const char *name, *summary;
    int (*run)(Command *command);
} subcommands[] = {
    { "record", "Trace running nodes, or a command such as mix test", run_record },
    { "explain", "Say what went wrong and why, or what one frame led to", run_explain },
    { "show", "Print a line for each event, as in Wireshark's packet list", run_show },
    { "check", "Fail on a crash, a deadlock or an unanswered request, for CI", run_check },
    { "info", "Show nodes, clocks, time span, events, losses and damage", run_info },
    { "roles", "Sum up events, supervisors, mailboxes and requests by role, for diff", run_roles },
    { "merge", "Join wrap sets, nodes and probe logs into one trace", run_merge },
    { "grep", "Keep the records that meet all conditions", run_grep },
    { "redact", "Replace binaries, strings and cookies, for a bug report", run_redact },
    { "export", "Write a Perfetto timeline, folded stacks, or OpenTelemetry spans", run_export },
    { "doctor", "Say why the Wireshark plugin does not load, or that all is well", run_doctor },
};

static void print_usage(FILE *stream)
{
    fputs("Usage: erltrace COMMAND [OPTION...] INPUT...\n\nCommands:\n", stream);
    for (size_t i = 0; i < G_N_ELEMENTS(subcommands); i++)
        fprintf(stream, "  %-8s %s\n", subcommands[i].name, subcommands[i].summary);
    fputs("\nerltrace help COMMAND lists a command's options; erltrace --version gives the "
          "version.\n",
          stream);
}

static bool is_help(const char *word)
{
    return g_strv_contains((const char *const[]){ "help", "--help", "-h", NULL }, word);
}

int main(int argc, char **argv)
{
    g_auto(GStrv) words = platform_start_command(argv);
    const char *word = argc > 1 ? words[1] : "";
    if (strcmp(word, "--version") == 0) {
        puts("erltrace " ERLTRACE_VERSION);
        return STATUS_OK;
    }
    /* "help COMMAND" stands for "COMMAND --help". */
    char **own_words = words + 1, *asking_for_help[] = { NULL, "--help", NULL };
    if (is_help(word) && argc > 2) {
        word = asking_for_help[0] = words[2];
        own_words = asking_for_help;
    }
    if (is_help(word)) {
        print_usage(stdout);
        return STATUS_OK;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(subcommands); i++) {
        if (strcmp(word, subcommands[i].name) != 0)
            continue;
        g_autofree char *title = g_strconcat("erltrace ", word, NULL);
        Command command = { .name = word, .summary = subcommands[i].summary, .argv = own_words };
        g_set_prgname(title);
        return command_finish(&command, subcommands[i].run(&command));
    }
    if (argc > 1)
        fprintf(stderr, "erltrace: unknown command \"%s\"\n", word);
    print_usage(stderr);
    return STATUS_TROUBLE;
}
