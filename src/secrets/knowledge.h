/* What a trace has shown about secrets that no term shows by itself: which atoms are cookies, and
 * which replies answer a request for a secret.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/event.h"
#include "event/protocol.h"
#include "secrets/names.h"

#include <glib.h>

typedef struct Secrets Secrets;

Secrets *secrets_new(void);
void secrets_free(Secrets *secrets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Secrets, secrets_free)

/* Give it every event in order, each with its ELEMENT_MESSAGE parsed. */
void secrets_learn(Secrets *secrets, const TraceEvent *event, const TraceMessage *message);

/* Forgets all but the latest requests. Whoever reads an endless stream calls it for each event. */
void secrets_forget_old_requests(Secrets *secrets);

/* The row for a token that is a secret's name, or NULL. */
const SecretName *secrets_name_of(const Secrets *secrets, const EtfToken *token);

/* Whether the message answers a request such as get_password or {lookup, api_key}. */
bool secrets_is_answer(const Secrets *secrets, const TraceMessage *message);

void secrets_add_cookie(Secrets *secrets, EtfAtom cookie);

typedef enum {
    COOKIE_NONE,
    COOKIE_COMMON, /* a word such as `shop`, which may well be a module or a tag too */
    COOKIE_DISTINCT,
} CookieKind;

/* Also takes any atom for a cookie that looks like one that Erlang or Mix has generated. */
CookieKind secrets_cookie_kind(const Secrets *secrets, EtfAtom atom);

/* The distinct cookies that are known, as strings. */
const GPtrArray *secrets_distinct_cookies(const Secrets *secrets);

/* Whether the atom is one such as nil or ok, which says that there is no secret or how it went. */
bool secrets_is_harmless(EtfAtom atom);
