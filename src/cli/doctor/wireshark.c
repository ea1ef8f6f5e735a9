/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/doctor.h"
#include "platform/platform.h"

#define INSTALL_CURE                                                                               \
    "build erltrace for this Wireshark and run its target install-user, or install the package "   \
    "for this series"

static const struct {
    const char *file, *folder;
} plugins[] = {
    { "erltrace-dissector" PLATFORM_PLUGIN_SUFFIX, "epan" },
    { "erltrace-file" PLATFORM_PLUGIN_SUFFIX, "wiretap" },
};

/* The first group of the first match in any line, or NULL. */
static char *extract(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

static void note_lines(Doctor *doctor, const char *text, const char *pattern)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (g_regex_match_simple(pattern, *line, G_REGEX_CASELESS, 0))
            g_string_append_printf(doctor->report, "%s\n", *line);
    }
}

static bool check_version(Doctor *doctor)
{
    if (!doctor->tshark)
        return doctor_fault(doctor,
                            "install Wireshark with its tshark, or name that with --tshark. "
                            "erltrace's own commands work without it",
                            "There is no tshark to ask");
    g_auto(Printed) printed = doctor_ask((const char *[]){ doctor->tshark, "--version", NULL });
    g_autofree char *version =
        extract("^TShark \\(Wireshark\\) (\\d+\\.\\d+\\.\\d+)", printed.output);
    if (!version)
        return doctor_fault(doctor, "install Wireshark again", "%s tells no version: %s",
                            doctor->tshark, printed.errors);
    note_lines(doctor, printed.output, "^TShark");
    if (g_ascii_strtoll(version, NULL, 10) < 4)
        return doctor_fault(doctor,
                            "install Wireshark 4.0 or later. Ubuntu 22.04 gets one from "
                            "ppa:wireshark-dev/stable",
                            "Wireshark %s is too old", version);
    doctor_ok("Wireshark %s, with %s", version, doctor->tshark);
    return true;
}

static char *path_if_there(const char *folder, size_t plugin)
{
    char *path = g_build_filename(folder, plugins[plugin].folder, plugins[plugin].file, NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        g_clear_pointer(&path, g_free);
    return path;
}

/* Each series has a folder of its own, and they lie side by side. */
static char *path_in_any_series(const char *folder, size_t plugin)
{
    g_autofree char *parent = g_path_get_dirname(folder);
    g_autoptr(GDir) entries = g_dir_open(parent, 0, NULL);
    char *path = NULL;
    for (const char *name; entries && !path && (name = g_dir_read_name(entries));) {
        g_autofree char *sibling = g_build_filename(parent, name, NULL);
        path = path_if_there(sibling, plugin);
    }
    return path;
}

typedef struct {
    const char *personal, *global; /* the folders that this series reads; "" if it has none */
    const Printed *listing;        /* of the plugins that it has loaded */
} Places;

static bool explain_absence(Doctor *doctor, const Places *places, size_t plugin)
{
    const char *file = plugins[plugin].file;
    g_autofree char *personal = path_if_there(places->personal, plugin);
    g_autofree char *global = path_if_there(places->global, plugin);
    if (personal && !global && platform_is_root())
        return doctor_fault(doctor, "run Wireshark as another user, or install for everyone",
                            "Wireshark loads no personal plugins for root, such as %s", personal);
    if (personal || global)
        return doctor_fault(doctor, INSTALL_CURE, "%s does not load: %s",
                            global ? global : personal, places->listing->errors);
    g_autofree char *other = path_in_any_series(places->personal, plugin);
    other = other ? other : path_in_any_series(places->global, plugin);
    if (other)
        return doctor_fault(doctor, INSTALL_CURE,
                            "%s is for another series of Wireshark. This one reads %s and %s",
                            other, places->personal, places->global);
    return doctor_fault(doctor, INSTALL_CURE, "%s is in neither %s nor %s", file, places->personal,
                        places->global);
}

static bool check_plugin(Doctor *doctor, const Places *places, size_t plugin)
{
    g_autofree char *pattern = g_strdup_printf("^\\Q%s\\E *\\t([^\\t]*)", plugins[plugin].file);
    g_autofree char *version = extract(pattern, places->listing->output);
    if (!version)
        return explain_absence(doctor, places, plugin);
    g_autofree char *personal = path_if_there(places->personal, plugin);
    g_autofree char *global = path_if_there(places->global, plugin);
    if (personal && global && !platform_is_root())
        doctor_fault(doctor, "remove one of them", "It is installed twice: %s and %s", personal,
                     global);
    else if (!g_str_equal(version, ERLTRACE_VERSION))
        doctor_fault(doctor, "install both from one release",
                     "%s has version %s, but this command " ERLTRACE_VERSION, plugins[plugin].file,
                     version);
    else
        doctor_ok("%s %s is loaded from %s", plugins[plugin].file, version,
                  global ? places->global : places->personal);
    return true;
}

bool doctor_check_wireshark(Doctor *doctor, bool *has_extcap)
{
    if (!check_version(doctor))
        return false;
    g_auto(Printed) folders = doctor_ask((const char *[]){ doctor->tshark, "-G", "folders", NULL });
    g_auto(Printed) listing = doctor_ask((const char *[]){ doctor->tshark, "-G", "plugins", NULL });
    note_lines(doctor, folders.output, "plugins|extcap|personal");
    note_lines(doctor, listing.output, "erl|\\.lua");
    note_lines(doctor, listing.errors, ".");
    g_autofree char *personal = extract("^Personal Plugins:\\s*(.*)", folders.output);
    g_autofree char *global = extract("^Global Plugins:\\s*(.*)", folders.output);
    if (!personal && !global && folders.succeeded)
        return doctor_fault(doctor, "install a Wireshark that can load them",
                            "This Wireshark was built without plugins");
    if (!folders.succeeded)
        return doctor_fault(doctor, "remove the plugin that it names, or install Wireshark again",
                            "tshark does not start: %s", folders.errors);
    g_autofree char *rival =
        extract("(\\S*\\.lua):\\d+: .*two protocols with the same", listing.errors);
    if (rival)
        doctor_fault(
            doctor,
            "remove it if it is the older plugin for Erlang traces. Its filters keep working",
            "The Lua plugin %s has a name that is taken", rival);
    const Places places = { personal ? personal : "", global ? global : "", &listing };
    bool has_all = true;
    for (size_t i = 0; i < G_N_ELEMENTS(plugins); i++)
        has_all &= check_plugin(doctor, &places, i);
    *has_extcap = g_regex_match_simple("^erltrace-capture", listing.output, G_REGEX_MULTILINE, 0);
    return has_all;
}
