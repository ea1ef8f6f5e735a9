/* erltrace record, where the system lacks what it needs: Unix sockets, signals and process groups.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/command.h"

int run_record(Command *command)
{
    command_fail(command, "record does not run on Windows. Run it on the node's own machine or in "
                          "WSL, or record with dbg; every other command reads those files here");
    return STATUS_TROUBLE;
}
