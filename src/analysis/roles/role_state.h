/* The state of the role tracker, which only its own files include:
 *   roles.c           learns from spawns, names and snapshots, and settles each role
 *   role_children.c   learns from the messages of supervisors
 *   role_addresses.c  guesses names from the sends that reach a process
 *   role_peers.c      learns whose connection a process serves
 *   role_words.c      puts code and keys into words
 *   short_names.c     picks the few words of those that a row has room for
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/roles/roles.h"
#include "analysis/storage/rows.h"
#include "analysis/storage/table.h"
#include "analysis/storage/texts.h"
#include "event/start.h"

/* A role has two parts. The code is what the process runs, and the key is what others know it by.
 * Of each, a later source in its list says more than an earlier one. */
typedef enum {
    CODE_UNKNOWN,
    CODE_IDLE_TASK, /* a task that has yet to be given its work */
    CODE_ON_STACK,  /* where it was at one moment, which another run may not see */
    CODE_FUN,       /* the fun that it was spawned with */
    CODE_LISTED,    /* by its supervisor */
    CODE_STARTED,
    CODE_LABELLED, /* the user's module, where a library's process runs it and says so */
} CodeSource;

typedef enum {
    KEY_UNKNOWN,
    KEY_GUESSED_NAME,
    KEY_CHILD_ID,
    KEY_REGISTRY,
    KEY_LABEL, /* only one that is an atom */
    KEY_NAME,
} KeySource;

typedef struct {
    const Role *words; /* NULL if the key says nothing */
    bool is_atom;
    const ShortName *gist; /* its first atom and its telling values; NULL for an atom */
} Key;

typedef struct {
    const Role *code;
    Key key;
    const ShortName *label; /* the gist of one that is no atom */
    const char *peer;       /* the other end of `socket` */
    SocketId socket;        /* the first that it has shown to be its own */
    CodeSource code_source;
    KeySource key_source;
    ProcessId supervisor;
    ProcessId linked_parent; /* this one has spawned it, and may or may not be a supervisor */
    bool is_supervisor;
    bool has_more_sockets;
    bool may_be_test; /* ExUnit has spawned it */
} Actor;

/* A name whose owner is not known, and the process that its messages seem to reach. */
DEFINE_ID(AddressId, NO_ADDRESS);
typedef struct {
    Key name;
    ProcessId reached;
    uint32_t deliveries;
    bool is_ambiguous; /* they have reached two processes that lived at the same time */
} UnknownName;

/* A request to a supervisor whose reply will name children. */
DEFINE_ID(InquiryId, NO_INQUIRY);
typedef struct {
    Key child_id;
    bool lists_children; /* if not, it starts one */
} Inquiry;

DEFINE_ID(RoleId, NO_ROLE);
DEFINE_ID(ShortNameId, NO_SHORT_NAME);

struct RoleTracker {
    const Basics *basics;
    const Secrets *secrets;
    const MessageTracker *messages;
    const RequestTracker *requests;
    const SocketTracker *sockets;

    Rows actors;
    Rows roles; /* each different one once */
    Table role_by_words;
    Rows short_names; /* likewise */
    Table short_name_by_words;
    guint cookies_hidden; /* how many of the known cookies have been taken out of the short names */
    Texts texts;
    Rows addresses;
    Table address_by_hash;
    Rows inquiries;
    Table inquiry_by_request;
};

ROW_ACCESSORS(RoleTracker, actors, ProcessId, Actor, actor_at, edit_actor);

/* Each of these is passed over if the process is NO_PROCESS, or if something better is known. */
void role_learn_code(RoleTracker *tracker, ProcessId process, const Role *code, CodeSource source);
void role_learn_key(RoleTracker *tracker, ProcessId process, Key key, KeySource source);
void role_learn_supervisor(RoleTracker *tracker, ProcessId child, ProcessId supervisor);

void role_withdraw_guess(RoleTracker *tracker, ProcessId process);

/* Works out the role and the short name anew, from what the process's Actor has now. */
void role_settle(RoleTracker *tracker, ProcessId process);

/* The tracker keeps what these return. */
const Role *role_of_module(RoleTracker *tracker, EtfAtom module);
const Role *role_of_start(RoleTracker *tracker, const TraceStart *start);
const Role *role_of_driver(RoleTracker *tracker, EtfTerm driver);
Key role_key_of_term(RoleTracker *tracker, EtfTerm term);
Key role_key_of_name(RoleTracker *tracker, const char *name);

/* The same as a key, but with its words whole. */
Key role_key_of_label(RoleTracker *tracker, EtfTerm label);

/* The first atom of a key or a label as a kind, and its last values as a detail. Either may be
 * absent, and the result is NULL if both are. */
const ShortName *role_gist_of(RoleTracker *tracker, EtfTerm term);
const ShortName *role_short_name_of(RoleTracker *tracker, const char *detail);

/* NULL if nothing is known of the actor. */
const Role *role_compose(RoleTracker *tracker, const Actor *actor);

/* `role` is the actor's, and `former` the short name that it has had so far. NULL if nothing is
 * known of the actor. */
const ShortName *role_compose_short_name(RoleTracker *tracker, const Actor *actor, const Role *role,
                                         const ShortName *former);

/* Takes the events that carry or repeat a socket's bytes. */
void role_peers_track(RoleTracker *tracker, const Event *event);

/* Each takes the sends and receives that have their message. */
void role_children_track(RoleTracker *tracker, const Event *event);
void role_addresses_track(RoleTracker *tracker, const Event *event);
