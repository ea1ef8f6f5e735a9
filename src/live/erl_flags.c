/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/erl_flags.h"

#include <string.h>

/* One file of flags can name another, or itself. No more than so many are read. */
#define MOST_FILES 32

/* These are in the order in which erl reads them. */
static const char *const variables[] = { "ERL_AFLAGS", "ERL_FLAGS", "ERL_ZFLAGS" };

ErlFlags *erl_flags_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
}

void erl_flags_add(ErlFlags *flags, const char *flag, const char *value)
{
    g_ptr_array_add(flags, g_strdupv((char *[]){ (char *)flag, (char *)value, NULL }));
}

static bool is_flag(const char *word)
{
    return *word == '-' || *word == '+';
}

void erl_flags_add_words(ErlFlags *flags, char *const *words)
{
    while (*words && !g_str_equal(*words, "-extra")) {
        g_autoptr(GStrvBuilder) flag = g_strv_builder_new();
        do
            g_strv_builder_add(flag, *words++);
        while (*words && !is_flag(*words));
        g_ptr_array_add(flags, g_strv_builder_end(flag));
    }
}

static bool ends_word(char character, bool has_comments)
{
    return !character || g_ascii_isspace(character) || (has_comments && character == '#');
}

/* Unlike a shell, erl takes all between quotes as it stands, and lets a quote stay open. */
static char *take_word(const char **text, bool has_comments)
{
    GString *word = g_string_new(NULL);
    const char *at = *text;
    for (char quote = 0; quote ? *at : !ends_word(*at, has_comments); at++) {
        if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '"' || *at == '\''))
            quote = *at;
        else
            g_string_append_c(word, !quote && *at == '\\' && at[1] ? *++at : *at);
    }
    *text = at;
    return g_string_free(word, false);
}

static void add_text(ErlFlags *flags, const char *text, bool has_comments)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    while (*text) {
        if (!ends_word(*text, has_comments))
            g_ptr_array_add(words, take_word(&text, has_comments));
        else
            text += *text == '#' ? strcspn(text, "\n") : 1;
    }
    g_ptr_array_add(words, NULL);
    erl_flags_add_words(flags, (char **)words->pdata);
}

/* Puts the flags of each file that is named from `first` on at the end, which is then read too. */
static void expand_files(ErlFlags *flags, guint first)
{
    for (guint i = first, files = 0; i < flags->len && files < MOST_FILES; i++) {
        char **flag = flags->pdata[i];
        g_autofree char *text = NULL;
        if (g_str_equal(flag[0], "-args_file") && flag[1] &&
            g_file_get_contents(flag[1], &text, NULL, NULL)) {
            add_text(flags, text, true);
            files++;
        }
    }
}

void erl_flags_add_file(ErlFlags *flags, const char *path)
{
    erl_flags_add(flags, "-args_file", path);
    expand_files(flags, flags->len - 1);
}

ErlFlags *erl_flags_inherited(void)
{
    ErlFlags *flags = erl_flags_new();
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *text = g_getenv(variables[i]);
        add_text(flags, text ? text : "", false);
    }
    expand_files(flags, 0);
    return flags;
}

GStrv erl_flags_unset(GStrv environment)
{
    /* Besides those three, each release of OTP reads one such as ERL_OTP27_FLAGS. */
    g_auto(GStrv) entries = g_strdupv(environment);
    for (char **entry = entries; *entry; entry++) {
        g_autofree char *name = g_strndup(*entry, strcspn(*entry, "="));
        if (g_pattern_match_simple("ERL_*FLAGS", name))
            environment = g_environ_unsetenv(environment, name);
    }
    return environment;
}

const char *erl_flags_value(const ErlFlags *flags, const char *flag)
{
    for (guint i = 0; i < flags->len; i++) {
        char **words = flags->pdata[i];
        if (g_str_equal(words[0], flag))
            return words[1];
    }
    return NULL;
}

const char *erl_flags_node(const ErlFlags *flags)
{
    const char *name = erl_flags_value(flags, "-name");
    return name ? name : erl_flags_value(flags, "-sname");
}

/* With two values the flag is about another node. Given twice, it counts for nothing. */
const char *erl_flags_cookie(const ErlFlags *flags)
{
    const char *cookie = NULL;
    guint count = 0;
    for (guint i = 0; i < flags->len; i++) {
        char **words = flags->pdata[i];
        if (g_str_equal(words[0], "-setcookie") && g_strv_length(words) <= 2) {
            cookie = words[1];
            count++;
        }
    }
    return count == 1 ? cookie : NULL;
}
