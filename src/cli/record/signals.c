/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/signals.h"

#include <glib.h>
#include <signal.h>
#include <time.h>

/* One request can come as two signals at once, as from timeout(1). */
#define ECHO_MS 300

static volatile sig_atomic_t is_asked, is_asked_again, sent;

static void note_request(int number, siginfo_t *details, void *context G_GNUC_UNUSED)
{
    static gint64 first_ms;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    gint64 now_ms = (gint64)now.tv_sec * 1000 + now.tv_nsec / 1000000;
    if (!is_asked)
        first_ms = now_ms;
    is_asked = true;
    is_asked_again = now_ms - first_ms > ECHO_MS;
    if (details->si_code == SI_USER)
        sent = number;
}

static void only_interrupt(int number G_GNUC_UNUSED)
{
}

void signals_catch(void)
{
    static const int stops[] = { SIGINT, SIGTERM, SIGHUP },
                     others[] = { SIGPIPE, SIGXFSZ, SIGCHLD };
    struct sigaction stop = { .sa_sigaction = note_request, .sa_flags = SA_SIGINFO }, before;
    struct sigaction other = { .sa_handler = only_interrupt, .sa_flags = SA_RESTART };
    sigfillset(&stop.sa_mask);
    sigemptyset(&other.sa_mask);
    /* A signal that was being ignored, as under nohup, stays ignored. */
    for (size_t i = 0; i < G_N_ELEMENTS(stops); i++) {
        if (sigaction(stops[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(stops[i], &stop, NULL);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        sigaction(others[i], &other, NULL);
}

bool signals_ask_to_stop(void)
{
    return is_asked;
}

bool signals_insist(void)
{
    return is_asked_again;
}

int signals_take_sent(void)
{
    int number = sent;
    if (number)
        sent = 0;
    return number;
}
