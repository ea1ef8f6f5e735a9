/* The pids, ports and references of --pid and --ref, in any spelling that a user may paste.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cli/command.h"

/* Either list of texts may be NULL. A text that is no identifier fails the command. */
GArray *sought_identifiers_parse(Command *command, char **pids, char **references);

/* False if the bytes of a record show that it lacks one of them, unless that is compressed. */
bool sought_identifiers_could_be_in(const GArray *identifiers, const uint8_t *bytes, size_t size);

/* Also notes the nodes on which it has found them, for the warning below. */
bool sought_identifiers_are_in(GArray *identifiers, EtfTerm term);

/* Says which of them have fitted identifiers of several nodes. */
void sought_identifiers_warn(Command *command, const GArray *identifiers);
