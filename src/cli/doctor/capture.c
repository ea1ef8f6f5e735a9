/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/doctor.h"
#include "live/sources.h"
#include "platform/platform.h"

#include <string.h>

#define OLDEST_RELEASE 25
#define ERLANG_CURE                                                                                \
    "install Erlang/OTP " G_STRINGIFY(                                                             \
        OLDEST_RELEASE) " or later with its compiler, such as "                                    \
                        "Debian's erlang-base or Homebrew's erlang. Reading traces needs none"

void doctor_check_erlang(Doctor *doctor)
{
    static const char script[] = "\n-mode(compile).\n"
                                 "main(_) -> io:put_chars(erlang:system_info(otp_release)).\n";
    g_autofree char *escript = platform_find_program("escript");
    if (!escript) {
        doctor_fault(doctor, ERLANG_CURE, "Recording needs escript, which is not on the PATH");
        return;
    }
    g_auto(Printed) printed =
        doctor_ask_about(script, strlen(script), (const char *[]){ escript, DOCTOR_FILE, NULL });
    if (!printed.succeeded)
        doctor_fault(doctor, ERLANG_CURE, "%s cannot compile a script: %s %s", escript,
                     printed.output, printed.errors);
    else if (g_ascii_strtoll(printed.output, NULL, 10) < OLDEST_RELEASE)
        doctor_fault(doctor, ERLANG_CURE, "%s is of OTP %s", escript, printed.output);
    else
        doctor_ok("Recording has OTP %s, with %s", printed.output, escript);
}

/* It is no fault to lack the tracer for one kind of processor, since few people have both. */
void doctor_check_tracers(Doctor *doctor)
{
    static const char prefix[] = "erltrace_tracer.";
    g_autoptr(GString) processors = g_string_new(NULL);
    for (const LiveSource *source = live_sources; source->name; source++) {
        if (g_str_has_prefix(source->name, prefix))
            g_string_append_printf(processors, "%s%s", processors->len ? " and " : "",
                                   source->name + strlen(prefix));
    }
    if (processors->len)
        doctor_ok("The native tracer is built for Linux on %s", processors->str);
    else
        doctor_fault(
            doctor,
            "take the static command of a release, or build again with erl_nif.h, which is in "
            "Debian's erlang-dev, and a compiler for Linux",
            "This build has no native tracer, so a node must copy each term that is recorded");
}

/* Wireshark reads every capture through dumpcap, even one that needs no privilege. */
void doctor_check_capture(Doctor *doctor, bool has_extcap)
{
    g_autofree char *real = platform_real_path(doctor->tshark);
    g_autofree char *folder = g_path_get_dirname(real ? real : doctor->tshark);
    g_autofree char *dumpcap = g_build_filename(folder, "dumpcap", NULL);
    if (!has_extcap)
        doctor_fault(doctor,
                     "install erltrace again, or put erltrace-capture with its Erlang files in an "
                     "extcap folder below. erltrace record works without it",
                     "Live capture lacks its program erltrace-capture");
    else if (!g_file_test(dumpcap, G_FILE_TEST_IS_EXECUTABLE))
        doctor_fault(doctor,
                     "on Debian or Ubuntu, join the group wireshark and log in again. erltrace "
                     "record works without it",
                     "Live capture needs to run %s, and you cannot", dumpcap);
    else
        doctor_ok("Live capture has erltrace-capture and dumpcap");
}
