/* A zip file that is read as a stream is searched for the start of each member, so a member whose
 * start is damaged is passed over in silence. Only the file's last record says how many there are.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Keeps as much of a stream's end in `tail` as is needed to find that record. */
void zip_end_keep(GByteArray *tail, const uint8_t *bytes, size_t size);

/* Says why the tail is not that of a zip file with so many entries, or gives NULL if it is. */
const char *zip_end_fault(const GByteArray *tail, uint64_t entries);
