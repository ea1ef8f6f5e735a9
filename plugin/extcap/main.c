/* The extcap program behind the interfaces erltrace-port and erltrace-node.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "extcap/capture.h"
#include "extcap/filter.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LINK_TYPE_UPPER_PDU "252"

/* What the command line has for one of an interface's options. */
typedef struct {
    char *text;
    gboolean on; /* for a switch */
} Given;

static const Interface *const interfaces[] = { &port_interface, &node_interface };

int capture_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, "erltrace: %s\n", text);
    return EXIT_FAILURE;
}

/* The arguments of extcap's protocol, which are the same for both interfaces. */
typedef struct {
    gboolean wants_interfaces, wants_link_types, wants_options, wants_capture;
    gboolean wants_version;        /* for a person */
    gboolean wants_extcap_version; /* in the protocol's own syntax */
    char *interface, *fifo, *filter;
    const char *program;  /* the path that we were started by */
    char *const *unknown; /* the arguments that are left over; ends with NULL */
} Request;

static int print_extcap_version(void)
{
    return printf("extcap {version=%s}\n", ERLTRACE_VERSION) < 0;
}

static int list_interfaces(void)
{
    print_extcap_version();
    for (size_t i = 0; i < G_N_ELEMENTS(interfaces); i++)
        printf("interface {value=%s}{display=%s}\n", interfaces[i]->name, interfaces[i]->title);
    return EXIT_SUCCESS;
}

static int list_options(const Interface *interface)
{
    static const char *const types[] = { [OPTION_TEXT] = "string",
                                         [OPTION_NUMBER] = "unsigned",
                                         [OPTION_FILE] = "fileselect",
                                         [OPTION_SWITCH] = "boolflag" };
    for (const LiveOption *option = interface->options; option->name; option++) {
        printf("arg {number=%d}{call=--%s}{display=%s}{type=%s}{tooltip=%s}",
               (int)(option - interface->options), option->name, option->title, types[option->type],
               option->help);
        if (!option->fallback)
            printf("{required=true}");
        else if (*option->fallback)
            printf("{default=%s}", option->fallback);
        printf("\n");
    }
    return EXIT_SUCCESS;
}

static bool is_wiresharks(const char *argument)
{
    return g_str_has_prefix(argument, "--extcap-") || g_str_has_prefix(argument, "--log-");
}

/* An unknown option may come from a newer Wireshark, so it cannot be an error, and Wireshark takes
 * any text on standard error for one. But it may also be a mistyped limit, so it gets a notice. Its
 * value is left out, since that could be a cookie. */
static void note_unknown_options(Capture *capture, char *const *unknown)
{
    for (; *unknown; unknown++)
        if (g_str_has_prefix(*unknown, "--") && !is_wiresharks(*unknown))
            capture_notice(capture, "The unknown option %.*s was ignored",
                           (int)strcspn(*unknown, "= "), *unknown);
}

/* Wireshark's dialog shows a number that has no default as 0, and saves that. */
static bool is_unset(const LiveOption *option, const char *text)
{
    return !text || !*text ||
           (option->type == OPTION_NUMBER && g_strcmp0(option->fallback, "") == 0 &&
            g_str_equal(text, "0"));
}

static int capture(const Interface *interface, const Given *given, const Request *request)
{
    const char *values[LIVE_MOST_OPTIONS] = { 0 };
    g_autofree char *folder = g_path_get_dirname(request->program);
    /* Wireshark waits until the pipe has been opened, so that must come before any error exit. */
    Capture capture = { .pipe = g_fopen(request->fifo, "wb"),
                        .parent = getppid(),
                        .folder = folder };
    if (!capture.pipe)
        return capture_fail("%s: %s", request->fifo, g_strerror(errno));
    signal(SIGPIPE, SIG_IGN);
    capture_begin(&capture);
    if (request->filter && !filter_passes_everything(request->filter))
        return capture_fail("%s takes no capture filter; use a display filter", interface->name);
    note_unknown_options(&capture, request->unknown);
    for (size_t i = 0; interface->options[i].name; i++) {
        const char *text = given[i].on ? "true" : given[i].text;
        values[i] = is_unset(&interface->options[i], text) ? interface->options[i].fallback : text;
        if (!values[i])
            return capture_fail("%s needs the option \"%s\" (--%s)", interface->name,
                                interface->options[i].title, interface->options[i].name);
    }
    int status = interface->capture(&capture, values);
    fclose(capture.pipe);
    return status;
}

static void add_options(GOptionContext *context, const Interface *interface, Given *given)
{
    GOptionGroup *group =
        g_option_group_new(interface->name, interface->title, interface->title, NULL, NULL);
    for (size_t i = 0; interface->options[i].name; i++) {
        const LiveOption *option = &interface->options[i];
        /* The values are declared as file names, so that GLib leaves their bytes alone and does not
         * convert them from the locale's encoding. */
        GOptionEntry entry[] = { { option->name, 0, 0, G_OPTION_ARG_FILENAME, &given[i].text,
                                   option->help, "VALUE" },
                                 { 0 } };
        if (option->type == OPTION_SWITCH)
            entry[0] = (GOptionEntry){ option->name, 0,   0, G_OPTION_ARG_NONE, &given[i].on,
                                       option->help, NULL };
        g_option_group_add_entries(group, entry);
    }
    g_option_context_add_group(context, group);
}

/* Wireshark passes its own version, which we do not need. Without one, it asks for ours. */
static gboolean take_extcap_version(const char *name G_GNUC_UNUSED, const char *value G_GNUC_UNUSED,
                                    gpointer request, GError **error G_GNUC_UNUSED)
{
    ((Request *)request)->wants_extcap_version = true;
    return true;
}

static void add_protocol(GOptionContext *context, Request *request)
{
    static char *unused;
    /* GLib stores every kind of target as a data pointer, which ISO C does not promise to hold a
     * function. */
    gpointer version_callback = G_GNUC_EXTENSION(gpointer) take_extcap_version;
    const GOptionEntry entries[] = {
        { "version", 0, 0, G_OPTION_ARG_NONE, &request->wants_version, "Show the version", NULL },
        { "extcap-interfaces", 0, 0, G_OPTION_ARG_NONE, &request->wants_interfaces,
          "List the interfaces", NULL },
        { "extcap-version", 0, G_OPTION_FLAG_OPTIONAL_ARG, G_OPTION_ARG_CALLBACK, version_callback,
          "Show the version to Wireshark, which may give its own", "VERSION" },
        { "extcap-interface", 0, 0, G_OPTION_ARG_STRING, &request->interface,
          "erltrace-port or erltrace-node", "NAME" },
        { "extcap-dlts", 0, 0, G_OPTION_ARG_NONE, &request->wants_link_types, "List the link types",
          NULL },
        { "extcap-config", 0, 0, G_OPTION_ARG_NONE, &request->wants_options, "List the options",
          NULL },
        { "extcap-capture-filter", 0, 0, G_OPTION_ARG_FILENAME, &request->filter, "Not supported",
          "FILTER" },
        { "capture", 0, 0, G_OPTION_ARG_NONE, &request->wants_capture, "Capture", NULL },
        { "fifo", 0, 0, G_OPTION_ARG_FILENAME, &request->fifo, "Write the capture here", "PATH" },
        { "log-level", 0, 0, G_OPTION_ARG_FILENAME, &unused, "Ignored: there is no log", "LEVEL" },
        { "log-file", 0, 0, G_OPTION_ARG_FILENAME, &unused, "Ignored: there is no log", "PATH" },
        { 0 },
    };
    GOptionGroup *group = g_option_group_new(NULL, NULL, NULL, request, NULL);
    g_option_group_add_entries(group, entries);
    g_option_context_set_main_group(context, group);
}

static int answer(const Request *request, Given given[][LIVE_MOST_OPTIONS])
{
    if (request->wants_version)
        return printf("erltrace-capture %s\n", ERLTRACE_VERSION) < 0;
    if (request->wants_interfaces)
        return list_interfaces();

    for (size_t i = 0; i < G_N_ELEMENTS(interfaces); i++) {
        if (g_strcmp0(request->interface, interfaces[i]->name) != 0)
            continue;
        if (request->wants_link_types)
            return puts("dlt {number=" LINK_TYPE_UPPER_PDU
                        "}{name=WIRESHARK_UPPER_PDU}{display=Erlang trace}") < 0;
        if (request->wants_options)
            return list_options(interfaces[i]);
        /* Without --capture, Wireshark is asking whether the filter is valid. Any output means
         * no. */
        if (!request->wants_capture && request->filter)
            return !filter_passes_everything(request->filter) &&
                   puts("capture filters are not supported") < 0;
        if (request->wants_capture && request->fifo)
            return capture(interfaces[i], given[i], request);
        /* A newer Wireshark asks for something that we do not offer, such as a clean-up. */
        if (!request->wants_capture && *request->unknown && is_wiresharks(*request->unknown))
            return EXIT_SUCCESS;
    }
    if (request->wants_extcap_version && !request->wants_capture)
        return print_extcap_version();
    return capture_fail("Wireshark runs this program; see --help-all");
}

int main(int argc, char **argv)
{
    static Request request;
    static Given given[G_N_ELEMENTS(interfaces)][LIVE_MOST_OPTIONS];
    g_autoptr(GOptionContext) context =
        g_option_context_new("- live capture from Erlang nodes, for Wireshark");
    g_autoptr(GError) error = NULL;
    g_option_context_set_ignore_unknown_options(context, true);
    add_protocol(context, &request);
    for (size_t i = 0; i < G_N_ELEMENTS(interfaces); i++)
        add_options(context, interfaces[i], given[i]);
    if (!g_option_context_parse(context, &argc, &argv, &error))
        return capture_fail("%s", error->message);
    request.program = argv[0];
    request.unknown = argv + 1;
    return answer(&request, given);
}
