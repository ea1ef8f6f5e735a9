/* The VMs of one command. Those without a name all have the same pids, so a file can hold only one.
 * Nothing tells the VM that runs the program from a compiler or a script's helper. So each is
 * recorded into a file of its own, and we keep the one with the worst problems, or among equals
 * the one that ended last. A pass thus speaks for all of them, or the file says that it does not.
 *
 * A VM that restarts keeps its number, and each of its boots is recorded apart.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cli/record/recording.h"

#include <poll.h>

typedef struct Vm Vm;

typedef struct {
    const RecordSettings *settings;
    const char *sources;
    const char *output_path;
    Recording *result; /* the first VM borrows it, and vms_finish puts the kept one's there */

    int count;          /* how many have come */
    GPtrArray *running; /* the Vms that are being recorded, oldest first */
    Vm *kept;           /* the best of those that have ended, or NULL */
    char *omission;     /* why the first VM that may have had a problem is not kept, or NULL */
} Vms;

Vms vms_new(Recording *result, const RecordSettings *settings, const char *sources,
            const char *output_path);

/* Takes a VM's connection. `command` is the process that we have started. */
void vms_accept(Vms *vms, int descriptor, pid_t command);

/* Appends a struct pollfd for each of the running VMs. vms_serve takes them back after poll. */
void vms_list_inputs(const Vms *vms, GArray *inputs);
void vms_serve(Vms *vms, const struct pollfd *inputs, bool command_runs);

/* Makes the running VMs due to finish, since the command has ended. */
void vms_stop(Vms *vms, const char *reason);

/* Call this when none is running. It frees them, and returns the number of the kept one, or 0. */
int vms_finish(Vms *vms);
