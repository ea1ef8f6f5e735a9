/* erltrace doctor: says why the plugin does not load, or that all is well.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/doctor.h"

#include "live/erl_flags.h"
#include "platform/platform.h"

#include <glib/gstdio.h>

void doctor_ok(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    printf("ok     %s\n", text);
}

bool doctor_fault(Doctor *doctor, const char *cure, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    printf("FAULT  %s\n       Cure: %s\n", text, cure);
    doctor->faults++;
    return false;
}

void printed_clear(Printed *printed)
{
    g_free(printed->output);
    g_free(printed->errors);
}

static char *tidy(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    GString *tidied = g_string_new(g_strstrip(valid));
    g_string_replace(tidied, "\r\n", "\n", 0);
    return g_string_free(tidied, false);
}

Printed doctor_ask(const char *const *words)
{
    g_autofree char *output = NULL, *errors = NULL;
    g_autoptr(GError) error = NULL;
    int status = 0;
    /* In a container the flags for Erlang may be a server's, which must not start here. */
    g_auto(GStrv) environment = erl_flags_unset(g_get_environ());
    bool has_run = g_spawn_sync(NULL, (char **)words, environment, G_SPAWN_DEFAULT, NULL, NULL,
                                &output, &errors, &status, &error);
    return (Printed){ tidy(output), tidy(has_run ? errors : error->message),
                      has_run && status == 0 };
}

Printed doctor_ask_about(const void *content, size_t size, const char *const *words)
{
    g_autofree char *path = NULL;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) filled = g_ptr_array_new();
    int descriptor = g_file_open_tmp("erltrace-XXXXXX", &path, &error);
    if (descriptor < 0)
        return (Printed){ g_strdup(""), tidy(error->message), false };
    g_close(descriptor, NULL);
    for (; *words; words++)
        g_ptr_array_add(filled, g_str_equal(*words, DOCTOR_FILE) ? path : (char *)*words);
    g_ptr_array_add(filled, NULL);
    Printed printed = g_file_set_contents_full(path, content, (gssize)size,
                                               G_FILE_SET_CONTENTS_NONE, 0600, &error)
                          ? doctor_ask((const char *const *)filled->pdata)
                          : (Printed){ g_strdup(""), tidy(error->message), false };
    g_unlink(path);
    return printed;
}

static bool parse_options(Command *command, char **tshark)
{
    const GOptionEntry options[] = {
        { "tshark", 0, 0, G_OPTION_ARG_FILENAME, tshark,
          "Examine the Wireshark that this tshark belongs to. The default is the one on the PATH",
          "FILE" },
        { 0 },
    };
    g_auto(GStrv) words = g_strdupv(command->argv);
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, command->summary);
    g_option_context_add_main_entries(context, options, NULL);
    return g_option_context_parse_strv(context, &words, &command->error) &&
           (!words[1] ||
            command_fail(command, "doctor takes no input; see erltrace doctor --help"));
}

int run_doctor(Command *command)
{
    g_autofree char *given = NULL, *system = g_get_os_info(G_OS_INFO_KEY_PRETTY_NAME);
    if (!parse_options(command, &given))
        return STATUS_TROUBLE;
    g_autofree char *tshark = platform_find_program(given ? given : "tshark");
    g_autoptr(GString) report = g_string_new(NULL);
    Doctor doctor = { tshark, report, 0 };
    g_string_append_printf(report, "erltrace %s on %s, %d bits\n", ERLTRACE_VERSION,
                           system ? system : "an unknown system", 8 * (int)sizeof(void *));

    bool has_extcap = false, has_plugins = doctor_check_wireshark(&doctor, &has_extcap);
    if (has_plugins)
        doctor_check_sample(&doctor);
    if (PLATFORM_CAN_RECORD) {
        doctor_check_erlang(&doctor);
        doctor_check_tracers(&doctor);
    }
    if (PLATFORM_CAN_RECORD && has_plugins)
        doctor_check_capture(&doctor, has_extcap);
    printf("\n%s\n\nFor a bug report, paste all of this output.\n%s",
           doctor.faults ? "Apply each cure, and run erltrace doctor again." : "All is well.",
           report->str);
    return doctor.faults ? STATUS_NO_MATCH : STATUS_OK;
}
