/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "platform/platform.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <io.h>
#include <locale.h>
#include <string.h>
#include <windows.h>

/* For the handler of Ctrl-C to remove. */
static const char *volatile unfinished;
static int unfinished_descriptor;

static HANDLE handle_of(FILE *stream)
{
    return (HANDLE)_get_osfhandle(_fileno(stream));
}

/* NULL if the path is not valid UTF-8. */
static wchar_t *widen(const char *path)
{
    return g_utf8_to_utf16(path, -1, NULL, NULL, NULL);
}

/* argv is in the code page, and has lost every other character. */
GStrv platform_start_command(char **argv G_GNUC_UNUSED)
{
    FILE *const streams[] = { stdin, stdout, stderr };
    for (size_t i = 0; i < G_N_ELEMENTS(streams); i++)
        _setmode(_fileno(streams[i]), _O_BINARY);
    DWORD mode;
    if (GetConsoleMode(handle_of(stdout), &mode))
        SetConsoleMode(handle_of(stdout), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    SetConsoleOutputCP(CP_UTF8);
    /* libarchive gives the names in an archive in the locale's encoding. */
    setlocale(LC_CTYPE, ".UTF-8");
    return g_win32_get_command_line();
}

static int compare_paths(gconstpointer left, gconstpointer right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* As a shell does, this sorts the matches, passes over hidden files, and keeps a pattern that
 * matches nothing. Only the last part of the path may have wildcards. */
static void add_matches(GPtrArray *paths, const char *pattern)
{
    int folder_size = (int)strlen(pattern);
    while (folder_size > 0 && !strchr("/\\:", pattern[folder_size - 1]))
        folder_size--;
    g_autofree wchar_t *wide = strpbrk(pattern + folder_size, "*?") ? widen(pattern) : NULL;
    GPtrArray *matches = g_ptr_array_new();
    WIN32_FIND_DATAW found;
    HANDLE search = wide ? FindFirstFileW(wide, &found) : INVALID_HANDLE_VALUE;
    for (bool more = search != INVALID_HANDLE_VALUE; more; more = FindNextFileW(search, &found)) {
        g_autofree char *name = g_utf16_to_utf8(found.cFileName, -1, NULL, NULL, NULL);
        if (name && name[0] != '.')
            g_ptr_array_add(matches, g_strdup_printf("%.*s%s", folder_size, pattern, name));
    }
    if (search != INVALID_HANDLE_VALUE)
        FindClose(search);
    if (matches->len == 0)
        g_ptr_array_add(matches, g_strdup(pattern));
    g_ptr_array_sort(matches, compare_paths);
    g_ptr_array_extend_and_steal(paths, matches);
}

GStrv platform_expand_wildcards(GStrv paths)
{
    GPtrArray *expanded = g_ptr_array_new();
    for (char **path = paths; *path; path++)
        add_matches(expanded, *path);
    g_strfreev(paths);
    g_ptr_array_add(expanded, NULL);
    return (GStrv)g_ptr_array_free(expanded, false);
}

/* isatty would take NUL for one. */
bool platform_is_terminal(FILE *stream)
{
    DWORD mode;
    return GetConsoleMode(handle_of(stream), &mode);
}

size_t platform_terminal_width(FILE *stream)
{
    CONSOLE_SCREEN_BUFFER_INFO screen;
    return GetConsoleScreenBufferInfo(handle_of(stream), &screen)
               ? (size_t)(screen.srWindow.Right - screen.srWindow.Left) + 1
               : 0;
}

/* Nothing is recorded on Windows, so no last events are on their way. */
void platform_delay_interrupt(unsigned seconds G_GNUC_UNUSED)
{
}

bool platform_stays_silent(int descriptor G_GNUC_UNUSED, int milliseconds G_GNUC_UNUSED)
{
    return false;
}

char *platform_find_program(const char *name)
{
    char *found = g_find_program_in_path(name);
    const char *programs = g_getenv("ProgramFiles");
    if (found || !programs)
        return found;
    g_autofree char *path = g_build_filename(programs, "Wireshark", name, NULL);
    return g_find_program_in_path(path);
}

bool platform_is_root(void)
{
    return false;
}

int platform_open_to_read(const char *path)
{
    int descriptor = g_open(path, O_RDONLY | O_BINARY | O_NOINHERIT, 0);
    if (descriptor < 0 && errno == EINVAL) /* a wildcard that matched nothing */
        errno = ENOENT;
    return descriptor;
}

/* An open file cannot be removed here, but it can be opened so that closing removes it. */
int platform_open_nameless(GError **error)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "erltrace-XXXXXX", NULL);
    int descriptor = g_mkstemp_full(path, O_RDWR | O_BINARY | O_TEMPORARY, 0600);
    if (descriptor < 0)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
                    "cannot make a temporary file in %s: %s", g_get_tmp_dir(), g_strerror(errno));
    return descriptor;
}

/* stat gives every file the number 0. */
static char *identity_of(HANDLE file)
{
    BY_HANDLE_FILE_INFORMATION facts;
    if (GetFileType(file) != FILE_TYPE_DISK || !GetFileInformationByHandle(file, &facts))
        return NULL;
    return g_strdup_printf("%lu:%lu:%lu", facts.dwVolumeSerialNumber, facts.nFileIndexHigh,
                           facts.nFileIndexLow);
}

/* Opens a file or folder with no right to its content, so that nobody's use of it is in the way. */
static HANDLE open_to_ask(const char *path)
{
    g_autofree wchar_t *wide = widen(path);
    return !wide ? INVALID_HANDLE_VALUE
                 : CreateFileW(wide, 0, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                               NULL, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
}

bool platform_file_time(const char *path, gint64 *ns)
{
    /* The system counts steps of 100 ns since 1601. */
    const gint64 steps_until_1970 = G_GINT64_CONSTANT(116444736000000000);
    g_autofree wchar_t *wide = widen(path);
    WIN32_FILE_ATTRIBUTE_DATA facts;
    if (!wide || !g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
        !GetFileAttributesExW(wide, GetFileExInfoStandard, &facts))
        return false;
    gint64 steps = (gint64)(facts.ftLastWriteTime.dwHighDateTime & G_MAXINT32) << 32 |
                   facts.ftLastWriteTime.dwLowDateTime;
    *ns = CLAMP(steps - steps_until_1970, 0, G_MAXINT64 / 100) * 100;
    return true;
}

char *platform_identity(const char *path)
{
    HANDLE file = open_to_ask(path);
    if (file == INVALID_HANDLE_VALUE)
        return NULL;
    char *identity = identity_of(file);
    CloseHandle(file);
    return identity;
}

char *platform_stream_identity(FILE *stream)
{
    return identity_of(handle_of(stream));
}

char *platform_real_path(const char *path)
{
    enum {
        LONGEST_PATH = 32768
    };
    HANDLE file = open_to_ask(path);
    if (file == INVALID_HANDLE_VALUE)
        return NULL;
    wchar_t *wide = g_new(wchar_t, LONGEST_PATH);
    DWORD size = GetFinalPathNameByHandleW(file, wide, LONGEST_PATH, 0);
    CloseHandle(file);
    char *real =
        size > 0 && size < LONGEST_PATH ? g_utf16_to_utf8(wide, -1, NULL, NULL, NULL) : NULL;
    g_free(wide);
    return real;
}

/* Returning false lets the system end the program. */
static BOOL WINAPI remove_unfinished(DWORD event G_GNUC_UNUSED)
{
    if (unfinished) {
        CloseHandle((HANDLE)_get_osfhandle(unfinished_descriptor));
        g_unlink(unfinished);
    }
    return false;
}

int platform_open_unfinished(char *path)
{
    unfinished_descriptor = g_mkstemp_full(path, O_WRONLY | O_BINARY, 0600);
    if (unfinished_descriptor >= 0) {
        unfinished = path;
        SetConsoleCtrlHandler(remove_unfinished, true);
    }
    return unfinished_descriptor;
}

void platform_keep_on_interrupt(void)
{
    unfinished = NULL;
}

void platform_set_access(int descriptor G_GNUC_UNUSED, const char *target G_GNUC_UNUSED,
                         const GPtrArray *inputs G_GNUC_UNUSED)
{
}
