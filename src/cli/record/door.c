/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/door.h"

#include "cli/record/stand_in.h"
#include "cli/record/sweeper.h"
#include "live/sources.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define SCRIPT "erltrace_boot.script"
#define SECRET_BYTES 12

/* Any user may read our code, and may use a file of the door if it knows its name. */
#define READABLE_FILE 0644
#define READABLE_FOLDER 0755
#define UNLISTED_FOLDER 0711
#define OPEN_SOCKET 0666

/* Whether any user can get through this folder, and those above it. The path must be absolute. */
static bool is_open_to_all(const char *folder)
{
    g_autofree char *path = g_strdup(folder);
    GStatBuf status;
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        if (g_stat(path, &status) != 0 || !(status.st_mode & S_IXOTH))
            return false;
    }
    return true;
}

/* The door's folder goes beside the sources, unless other users cannot get there. A socket's path
 * has room for only about a hundred bytes. */
static bool make_folder(Door *door, const char *sources, Command *command)
{
    g_autofree char *absolute = g_canonicalize_filename(sources, NULL);
    g_autofree char *beside = g_path_get_dirname(absolute);
    const char *parents[] = { is_open_to_all(beside) ? beside : "/tmp", "/tmp", beside };
    int failure = ENAMETOOLONG;
    for (size_t i = 0; i < G_N_ELEMENTS(parents) && !door->folder; i++) {
        if (strlen(parents[i]) >= sizeof door->address.sun_path / 2)
            continue;
        g_autofree char *folder = g_build_filename(parents[i], "erltrace-XXXXXX", NULL);
        if (g_mkdtemp(folder))
            door->folder = g_steal_pointer(&folder);
        failure = errno;
    }
    if (!door->folder)
        return command_fail(command,
                            "cannot make a folder for a socket in /tmp: %s. Set TMPDIR to a "
                            "writable folder with a short path",
                            g_strerror(failure));
    door->sweeper_pipe = sweeper_start(door->folder);
    return true;
}

static bool add_file(const Door *door, const char *name, const uint8_t *bytes, size_t size,
                     Command *command)
{
    g_autofree char *path = g_build_filename(door->folder, name, NULL);
    return g_file_set_contents_full(path, (const char *)bytes, (gssize)size,
                                    G_FILE_SET_CONTENTS_NONE, READABLE_FILE, &command->error) &&
           g_chmod(path, READABLE_FILE) == 0;
}

static bool add_code(const Door *door, const char *sources, Command *command)
{
    g_chmod(sources, READABLE_FOLDER);
    for (const LiveSource *source = live_sources; source->name; source++) {
        g_autofree char *path = g_build_filename(sources, source->name, NULL);
        g_chmod(path, READABLE_FILE);
        if (g_str_equal(source->name, SCRIPT) &&
            !add_file(door, SCRIPT, source->text, source->size, command))
            return false;
    }
    g_autoptr(GByteArray) module = stand_in_module(SCRIPT);
    return door->is_late || add_file(door, STAND_IN_FILE, module->data, module->len, command);
}

static bool make_secret_path(Door *door)
{
    uint8_t secret[SECRET_BYTES];
    int random = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
    bool is_read = random >= 0 && read(random, secret, sizeof secret) == sizeof secret;
    if (random >= 0)
        close(random);
    g_autoptr(GString) path = g_string_new(door->folder);
    g_string_append_c(path, '/');
    for (size_t i = 0; is_read && i < sizeof secret; i++)
        g_string_append_printf(path, "%02x", secret[i]);
    g_strlcpy(door->address.sun_path, path->str, sizeof door->address.sun_path);
    return is_read;
}

/* Any user can see the path that a socket was bound to, so it gets its secret name afterwards. */
static bool listen_secretly(Door *door, Command *command)
{
    struct sockaddr_un first = { .sun_family = AF_UNIX };
    g_snprintf(first.sun_path, sizeof first.sun_path, "%s/socket", door->folder);
    door->listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (door->listener < 0 || fcntl(door->listener, F_SETFD, FD_CLOEXEC) != 0 ||
        bind(door->listener, (struct sockaddr *)&first, sizeof first) != 0 ||
        !make_secret_path(door) || g_rename(first.sun_path, door->address.sun_path) != 0 ||
        g_chmod(door->address.sun_path, OPEN_SOCKET) != 0 ||
        g_chmod(door->folder, UNLISTED_FOLDER) != 0 || listen(door->listener, SOMAXCONN) != 0)
        return command_fail(command, "cannot listen in %s: %s", door->folder, g_strerror(errno));
    return true;
}

bool door_open(Door *door, const char *sources, bool is_late, Command *command)
{
    *door = (Door){ .sweeper_pipe = -1, .listener = -1, .is_late = is_late };
    return make_folder(door, sources, command) && add_code(door, sources, command) &&
           listen_secretly(door, command);
}

void door_close(Door *door)
{
    if (door->listener >= 0)
        close(door->listener);
    if (!door->folder)
        return;
    /* The VMs keep their compiled code here too. */
    g_autoptr(GDir) listing = g_dir_open(door->folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(door->folder, name, NULL);
        g_unlink(path);
    }
    g_rmdir(door->folder);
    sweeper_dismiss(door->sweeper_pipe);
    g_clear_pointer(&door->folder, g_free);
}

/* erl takes any character after a backslash as it is. */
static void add_flag(GString *flags, const char *flag, const char *value)
{
    g_string_append_printf(flags, "%s ", flag);
    for (const char *at = value; *at; at++)
        g_string_append_printf(flags, "%s%c", strchr(" \t\n\r\f\v\\'\"#", *at) ? "\\" : "", *at);
    g_string_append_c(flags, ' ');
}

/* erl makes -env into a variable, so the secret is in no list of processes. The script removes our
 * flags again, and knows them by their first and last words. */
GStrv door_environment(const Door *door)
{
    g_autoptr(GString) flags = g_string_new(NULL);
    add_flag(flags, "-env ERLTRACE_SOCKET", door->address.sun_path);
    add_flag(flags, "-pa", door->folder);
    if (door->is_late)
        add_flag(flags, "-eval",
                 "case file:path_script(code:get_path(), \"" SCRIPT "\") of "
                 "{ok, Fun, _} = Found -> Fun(Found); _ -> ok end");
    g_string_append(flags, "--");
    const char *users = g_getenv("ERL_AFLAGS");
    if (users)
        g_string_append_printf(flags, " %s", users);
    return g_environ_setenv(g_get_environ(), "ERL_AFLAGS", flags->str, true);
}
