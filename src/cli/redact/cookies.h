/* Finds a node's cookie in a trace. A cookie is an atom, and redacting keeps all other atoms.
 * Whoever knows it can run any code on the node, and it passes through the auth server's messages
 * each time that another node connects.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/event.h"

#include <glib.h>

typedef struct Cookies Cookies;

Cookies *cookies_new(void);
void cookies_free(Cookies *cookies);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cookies, cookies_free)

void cookies_add(Cookies *cookies, EtfAtom cookie);

/* Adds any atom that this event shows to be a cookie. Give it every event, in order. */
void cookies_learn(Cookies *cookies, const TraceEvent *event);

/* Whether the atom has been added, or looks like a cookie that Erlang or Mix has generated. */
bool cookies_has(const Cookies *cookies, EtfAtom atom);
