/* The extcap program behind the interfaces erltrace-port and erltrace-node.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "extcap/capture.h"

#include <errno.h>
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

static int list_interfaces(void)
{
    printf("extcap {version=%s}\n", ERLTRACE_VERSION);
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

static int capture(const Interface *interface, const Given *given, const char *fifo,
                   const char *filter, const char *program)
{
    const char *values[LIVE_MOST_OPTIONS] = { 0 };
    g_autofree char *folder = g_path_get_dirname(program);
    /* Wireshark waits until the pipe has been opened, so that must come before any error exit. */
    Capture capture = { .pipe = fopen(fifo, "wb"), .parent = getppid(), .folder = folder };
    if (!capture.pipe)
        return capture_fail("%s: %s", fifo, g_strerror(errno));
    signal(SIGPIPE, SIG_IGN);
    capture_begin(&capture);
    if (filter && *filter)
        return capture_fail("%s takes no capture filter; use a display filter", interface->name);
    for (size_t i = 0; interface->options[i].name; i++) {
        const char *text = given[i].on ? "true" : given[i].text;
        values[i] = text && *text ? text : interface->options[i].fallback;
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

int main(int argc, char **argv)
{
    static gboolean wants_interfaces, wants_link_types, wants_options, wants_capture;
    static char *name, *fifo, *filter, *version;
    static Given given[G_N_ELEMENTS(interfaces)][LIVE_MOST_OPTIONS];
    static const GOptionEntry protocol[] = {
        { "extcap-interfaces", 0, 0, G_OPTION_ARG_NONE, &wants_interfaces, "List the interfaces",
          NULL },
        { "extcap-version", 0, 0, G_OPTION_ARG_STRING, &version, "Wireshark's version", "VERSION" },
        { "extcap-interface", 0, 0, G_OPTION_ARG_STRING, &name, "erltrace-port or erltrace-node",
          "NAME" },
        { "extcap-dlts", 0, 0, G_OPTION_ARG_NONE, &wants_link_types, "List the link types", NULL },
        { "extcap-config", 0, 0, G_OPTION_ARG_NONE, &wants_options, "List the options", NULL },
        { "extcap-capture-filter", 0, 0, G_OPTION_ARG_FILENAME, &filter, "Not supported",
          "FILTER" },
        { "capture", 0, 0, G_OPTION_ARG_NONE, &wants_capture, "Capture", NULL },
        { "fifo", 0, 0, G_OPTION_ARG_FILENAME, &fifo, "Write the capture here", "PATH" },
        { 0 },
    };
    g_autoptr(GOptionContext) context =
        g_option_context_new("- live capture from Erlang nodes, for Wireshark");
    g_autoptr(GError) error = NULL;
    g_option_context_add_main_entries(context, protocol, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(interfaces); i++)
        add_options(context, interfaces[i], given[i]);
    if (!g_option_context_parse(context, &argc, &argv, &error))
        return capture_fail("%s", error->message);
    if (wants_interfaces)
        return list_interfaces();

    for (size_t i = 0; i < G_N_ELEMENTS(interfaces); i++) {
        if (g_strcmp0(name, interfaces[i]->name) != 0)
            continue;
        if (wants_link_types)
            return puts("dlt {number=" LINK_TYPE_UPPER_PDU
                        "}{name=WIRESHARK_UPPER_PDU}{display=Erlang trace}") < 0;
        if (wants_options)
            return list_options(interfaces[i]);
        /* Without --capture, Wireshark is asking whether the filter is valid. Any output means
         * no. */
        if (!wants_capture && filter)
            return *filter && puts("capture filters are not supported") < 0;
        if (wants_capture && fifo)
            return capture(interfaces[i], given[i], fifo, filter, argv[0]);
    }
    return capture_fail("Wireshark runs this program; see --help-all");
}
