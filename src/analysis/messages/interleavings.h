/* Finds the ways in which the senders' messages can have been interleaved in one mailbox. A pair is
 * certain if all ways agree on it. Otherwise it is taken from the likeliest way, as a guess.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/messages/inbox.h"

/* Gives partners and guesses to the arrivals of an arranged inbox. */
void interleavings_pair(Inbox *inbox);
