/* The way by which each VM of a command comes to us. It is a temporary folder, which ERL_AFLAGS
 * puts first on the VM's code path, with three things in it:
 *
 *   user_sup.beam         takes the place of OTP's own module for one call; see stand_in.h
 *   erltrace_boot.script  is evaluated by that call, and connects to us
 *   a socket              has a secret name, which only the command's environment tells
 *
 * Processes that the user names exist only after the boot. The script is then run by -eval.
 *
 * The VM needs no distribution, may be another user's, and keeps its boot script and its
 * configuration. One that cannot see the folder, or starts when we have gone, runs unrecorded.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cli/command.h"

#include <sys/un.h>

typedef struct {
    char *folder;
    int sweeper_pipe; /* if this closes first, a shell removes the folder */
    struct sockaddr_un address;
    int listener;
    bool is_late; /* a VM comes when its boot script has run, and not while its kernel starts */
} Door;

/* `sources` is the folder of our Erlang sources. Close the door even if this fails. */
bool door_open(Door *door, const char *sources, bool is_late, Command *command);
void door_close(Door *door);

/* Our environment, with the flags that lead a VM to the door. The caller frees it. */
GStrv door_environment(const Door *door);
