/* One interface to wiretap, whatever the series.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "compat/version.h"

#include <wiretap/wtap.h>

/* Exported by libwiretap, but before 4.6 the installed header that has them does not compile. */
WS_DLL_PUBLIC int64_t file_seek(FILE_T stream, int64_t offset, int whence, int *err);
WS_DLL_PUBLIC int64_t file_tell(FILE_T stream);
WS_DLL_PUBLIC int file_read(void *into, unsigned count, FILE_T stream);
WS_DLL_PUBLIC int file_error(FILE_T stream, char **err_info);

typedef struct {
    wtap_rec *rec;
    Buffer *buffer;
    int *err;
    char **err_info;
} CompatPacket;

/* A reader's state begins with this. Wiretap frees the state, after `close`. */
typedef struct CompatReader CompatReader;
struct CompatReader {
    bool (*read)(CompatReader *reader, const CompatPacket *packet, int64_t *offset);
    bool (*seek_read)(CompatReader *reader, const CompatPacket *packet, int64_t offset);
    void (*close)(CompatReader *reader);
};

/* These stand first in every series, so they can be read before the layout is checked. */
FILE_T compat_file(const wtap *wth);
FILE_T compat_random_file(const wtap *wth);
bool compat_is_pipe(const wtap *wth);

/* Whether Wireshark lays its handle out as this build expects. If not, gives the error. */
bool compat_check_layout(wtap *wth, int *err, char **err_info);

/* The rest need a checked layout. */
const char *compat_path(const wtap *wth);
void compat_attach_reader(wtap *wth, int file_type, CompatReader *reader);

/* A writer's state begins with this. */
typedef struct CompatWriter CompatWriter;
struct CompatWriter {
    bool (*write)(CompatWriter *writer, const wtap_rec *rec, const uint8_t *bytes, int *err,
                  char **err_info);
    void (*finish)(CompatWriter *writer);
    wtap_dumper *dumper;
};

#if WIRESHARK_SINCE(4, 4)
typedef bool CompatOpenResult;
#else
typedef int CompatOpenResult;
#endif

/* Checks the layout, and gives the dumper a copy of the writer's state. */
bool compat_attach_writer(wtap_dumper *dumper, const CompatWriter *writer, size_t size, int *err,
                          char **err_info);
bool compat_write(CompatWriter *writer, const uint8_t *bytes, size_t size, int *err);

/* Sets up an exported PDU and returns the place for its `captured` bytes. */
uint8_t *compat_start_packet(const CompatPacket *packet, size_t captured, uint32_t length,
                             int64_t ns);
