/* Connects our readers and our writer to wiretap, Wireshark's library for capture files. The
 * interface is the same for every release series.
 *
 * A reader has to set members of wiretap's private structures, whose layout this build may have had
 * to assume (see wtap_private.h). That layout is therefore checked at run time.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "compat/version.h"

#include <wiretap/wtap.h>

/* Exported by libwiretap, but before 4.6 the installed header that has them does not compile. */
WS_DLL_PUBLIC int64_t file_seek(FILE_T stream, int64_t offset, int whence, int *err);
WS_DLL_PUBLIC int64_t file_tell(FILE_T stream);
WS_DLL_PUBLIC int file_read(void *into, unsigned count, FILE_T stream);
WS_DLL_PUBLIC int file_error(FILE_T stream, char **err_info);

/* The arguments of one read: where wiretap wants the packet, and where it wants an error. */
typedef struct {
    wtap_rec *rec;
    Buffer *buffer;
    int *err;
    char **err_info;
} CompatPacket;

/* A reader's state has this as its first member, and is allocated with g_malloc. Once it is
 * attached, wiretap frees it, after calling `close` to release what it holds. */
typedef struct CompatReader CompatReader;
struct CompatReader {
    /* Reads the next packet, and gives the offset by which `seek_read` can find it again. False at
     * the end, and on failure, which sets the packet's `err`. */
    bool (*read)(CompatReader *reader, const CompatPacket *packet, int64_t *offset);
    bool (*seek_read)(CompatReader *reader, const CompatPacket *packet, int64_t offset);
    void (*close)(CompatReader *reader);
};

/* The stream for reading in order, the one for random access (NULL if that is not needed), and
 * whether the file is a pipe. These members come first in every series, so they are safe to read
 * before the layout is checked. */
FILE_T compat_file(const wtap *wth);
FILE_T compat_random_file(const wtap *wth);
bool compat_is_pipe(const wtap *wth);

/* Whether the running Wireshark lays out `wth` as this build expects. If not, sets the error. */
bool compat_check_layout(wtap *wth, int *err, char **err_info);

/* Call these two only after compat_check_layout has succeeded. */
const char *compat_path(const wtap *wth);
void compat_attach_reader(wtap *wth, int file_type, CompatReader *reader);

/* A writer's state has this as its first member. */
typedef struct CompatWriter CompatWriter;
struct CompatWriter {
    bool (*write)(CompatWriter *writer, const wtap_rec *rec, const uint8_t *bytes, int *err,
                  char **err_info);
    void (*finish)(CompatWriter *writer);
    wtap_dumper *dumper;
};

/* What wiretap wants the function that opens a writer to return. */
#if WIRESHARK_SINCE(4, 4)
typedef bool CompatOpenResult;
#else
typedef int CompatOpenResult;
#endif

/* Checks the dumper's layout, and gives it a copy of the writer's state, which is `size` bytes
 * long. Wiretap frees the copy. */
bool compat_attach_writer(wtap_dumper *dumper, const CompatWriter *writer, size_t size, int *err,
                          char **err_info);
bool compat_write(CompatWriter *writer, const uint8_t *bytes, size_t size, int *err);

/* Sets up the packet as an exported PDU with this original `length` and time. Returns the buffer
 * into which the caller must write its `captured` bytes. */
uint8_t *compat_start_packet(const CompatPacket *packet, size_t captured, uint32_t length,
                             int64_t ns);
