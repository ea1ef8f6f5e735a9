/* The flags of an Erlang VM, read as the program erl reads them.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Each element is a GStrv, with a flag such as "-name" and then its values. */
typedef GPtrArray ErlFlags;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ErlFlags, g_ptr_array_unref)

ErlFlags *erl_flags_new(void);
void erl_flags_add(ErlFlags *flags, const char *flag, const char *value);

/* Adds the flags of a running VM's command line. */
void erl_flags_add_words(ErlFlags *flags, char *const *words);

/* Adds those of a file for -args_file, if it can be read. */
void erl_flags_add_file(ErlFlags *flags, const char *path);

/* Those that our own ERL_AFLAGS, ERL_FLAGS and ERL_ZFLAGS would give a VM. */
ErlFlags *erl_flags_inherited(void);

/* Takes over an environment, and returns it without any variable that gives a VM flags. */
GStrv erl_flags_unset(GStrv environment);

/* The first value of the first such flag, or NULL. */
const char *erl_flags_value(const ErlFlags *flags, const char *flag);

/* The value of -name or -sname, or NULL. */
const char *erl_flags_node(const ErlFlags *flags);

/* The VM's own cookie, or NULL if it would read that from a file. */
const char *erl_flags_cookie(const ErlFlags *flags);
