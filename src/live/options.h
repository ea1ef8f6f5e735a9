/* The options of a capture from a node, with their defaults. Every program that starts the helper
 * offers these, so that they mean the same everywhere.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

/* The size of a table of options, which ends with an unused entry. */
#define LIVE_MOST_OPTIONS 23

/* A term is cut at so many KiB. Sockets get nearly all of the 256 that a pcapng frame can take. */
#define USUAL_TERM_SIZE 64
#define SOCKETS_TERM_SIZE 240

typedef enum {
    OPTION_TEXT,
    OPTION_NUMBER,
    OPTION_FILE,
    OPTION_SWITCH, /* it takes no value on the command line; its value is "true" or "" */
} LiveOptionType;

typedef struct {
    const char *name; /* on the command line, without the dashes; the helper knows it by this too */
    const char *title; /* in a dialog */
    LiveOptionType type;
    const char *fallback; /* the default value; NULL if the option is required */
    const char *help;
} LiveOption;

/* The index of each option in `live_options`, and in an array of their values. */
enum {
    LIVE_NODE,
    LIVE_COOKIE_FILE,
    LIVE_PROCESSES,
    LIVE_APP,
    LIVE_SUPERVISOR,
    LIVE_EVENTS,
    LIVE_FUNCTIONS,
    LIVE_STATE,
    LIVE_NO_SNAPSHOT,
    LIVE_COPY_DICTIONARIES,
    LIVE_KEEP_SECRETS,
    LIVE_MAX_EVENTS,
    LIVE_MAX_SECONDS,
    LIVE_MAX_RATE,
    LIVE_MAX_CPU,
    LIVE_MAX_SIZE,
    LIVE_MAX_TERM_SIZE,
    LIVE_TRACER,
    LIVE_IPV6,
    LIVE_TLS_OPTIONS,
    LIVE_DIST_PORT,
    LIVE_ESCRIPT,
};

extern const LiveOption live_options[LIVE_MOST_OPTIONS];
