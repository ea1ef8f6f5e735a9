/* No compiler makes code that every release loads, and we cannot know which one will come. So the
 * module is assembled here, from instructions that are as old as the BEAM. It is this:
 *
 *     start() ->
 *         Path = code:get_path(),
 *         code:del_path(erltrace),
 *         code:unstick_mod(user_sup), code:purge(user_sup),
 *         code:load_file(user_sup), code:stick_mod(user_sup),
 *         case file:path_script(Path, Script) of
 *             {_, Fun, _} = Found -> Fun(Found);
 *             _ -> ok
 *         end,
 *         user_sup:start().
 *
 * It puts the real module back first, so the VM boots even if the script has gone meanwhile.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/stand_in.h"

#include "etf/writer.h"

#include <string.h>

/* The numbers of OTP's genop.tab. */
enum {
    LABEL = 1,
    FUNC_INFO = 2,
    INT_CODE_END = 3,
    CALL_EXT = 7,
    CALL_EXT_LAST = 8,
    ALLOCATE = 12,
    TEST_ARITY = 58,
    MOVE = 64,
    GET_TUPLE_ELEMENT = 66,
    CALL_FUN = 75,
    SWAP = 169, /* a loader refuses a module that does not claim to know this one, of OTP 23 */
};

/* An operand below 16 is one byte: a number, an atom, a register, a stack slot or a label. */
#define U(n) ((n) << 4)
#define A(n) ((n) << 4 | 2)
#define X(n) ((n) << 4 | 3)
#define Y(n) ((n) << 4 | 4)
#define F(n) ((n) << 4 | 5)

/* clang-format off */
enum { NIL, USER_SUP, START, CODE, GET_PATH, DEL_PATH, ERLTRACE, UNSTICK_MOD, PURGE, LOAD_FILE,
       STICK_MOD, FILE_MODULE, PATH_SCRIPT, SCRIPT };
static const char *const atoms[SCRIPT] = {
    NULL, "user_sup", "start", "code", "get_path", "del_path", "erltrace", "unstick_mod", "purge",
    "load_file", "stick_mod", "file", "path_script",
};

/* A call names its function by the place in this table. */
static const uint8_t imports[][3] = {
    { CODE, GET_PATH, 0 }, { CODE, DEL_PATH, 1 }, { CODE, UNSTICK_MOD, 1 }, { CODE, PURGE, 1 },
    { CODE, LOAD_FILE, 1 }, { CODE, STICK_MOD, 1 }, { FILE_MODULE, PATH_SCRIPT, 2 },
    { USER_SUP, START, 0 },
};

enum { HEAD = 1, ENTRY, GO_ON, LABEL_COUNT };

static const uint8_t instructions[] = {
    LABEL, U(HEAD),
    FUNC_INFO, A(USER_SUP), A(START), U(0),
    LABEL, U(ENTRY),
    ALLOCATE, U(1), U(0),
    MOVE, A(NIL), Y(0),
    CALL_EXT, U(0), U(0),
    MOVE, X(0), Y(0),
    MOVE, A(ERLTRACE), X(0), CALL_EXT, U(1), U(1),
    MOVE, A(USER_SUP), X(0), CALL_EXT, U(1), U(2),
    MOVE, A(USER_SUP), X(0), CALL_EXT, U(1), U(3),
    MOVE, A(USER_SUP), X(0), CALL_EXT, U(1), U(4),
    MOVE, A(USER_SUP), X(0), CALL_EXT, U(1), U(5),
    MOVE, Y(0), X(0), MOVE, A(SCRIPT), X(1), CALL_EXT, U(2), U(6),
    TEST_ARITY, F(GO_ON), X(0), U(3),
    GET_TUPLE_ELEMENT, X(0), U(1), X(1),
    CALL_FUN, U(1),
    LABEL, U(GO_ON),
    CALL_EXT_LAST, U(0), U(7), U(1),
    INT_CODE_END,
};
/* clang-format on */

static void add_text(GByteArray *out, const char *text)
{
    g_byte_array_append(out, (const uint8_t *)text, (guint)strlen(text));
}

/* Leaves the content empty, for the next chunk. */
static void add_chunk(GByteArray *out, const char *name, GByteArray *content)
{
    add_text(out, name);
    etf_write_u32(out, content->len);
    g_byte_array_append(out, content->data, content->len);
    while (out->len % 4 != 0)
        etf_write_u8(out, 0);
    g_byte_array_set_size(content, 0);
}

static void add_numbers(GByteArray *out, const uint8_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        etf_write_u32(out, numbers[i]);
}

GByteArray *stand_in_module(const char *script)
{
    g_autoptr(GByteArray) form = g_byte_array_new(), chunk = g_byte_array_new();
    add_text(form, "BEAM");

    etf_write_u32(chunk, SCRIPT);
    for (size_t i = USER_SUP; i <= SCRIPT; i++) {
        const char *name = i == SCRIPT ? script : atoms[i];
        etf_write_u8(chunk, (uint8_t)strlen(name));
        add_text(chunk, name);
    }
    add_chunk(form, "AtU8", chunk);

    /* These are the size of what follows, the format, and the counts of opcodes, labels and
     * functions. */
    const uint8_t header[] = { 16, 0, SWAP, LABEL_COUNT, 1 };
    add_numbers(chunk, header, sizeof header);
    add_chunk(form, "Code", g_byte_array_append(chunk, instructions, sizeof instructions));
    add_chunk(form, "StrT", chunk);

    etf_write_u32(chunk, G_N_ELEMENTS(imports));
    for (size_t i = 0; i < G_N_ELEMENTS(imports); i++)
        add_numbers(chunk, imports[i], sizeof imports[i]);
    add_chunk(form, "ImpT", chunk);

    const uint8_t one_export[] = { 1, START, 0, ENTRY };
    add_numbers(chunk, one_export, sizeof one_export);
    add_chunk(form, "ExpT", chunk);

    GByteArray *module = g_byte_array_new();
    add_chunk(module, "FOR1", form);
    return module;
}
