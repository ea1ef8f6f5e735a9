/* Finds the secrets in a text that is spread over a list, as chardata and iolists are.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "secrets/in_text.h"

/* Joins the characters, strings and binaries with which a list starts, also those in its inner
 * lists. Appends a Secret for each one's share of a secret. Returns the place after the last. */
const uint8_t *secrets_find_in_list(const Secrets *secrets, EtfTerm list, GArray *found);
