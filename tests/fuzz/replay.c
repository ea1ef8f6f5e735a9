/* Runs a fuzz target on the inputs of a corpus file, without libFuzzer.
 * The file is a run of inputs, each after its 32-bit length.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "support.h"

int main(int argc, char **argv)
{
    g_autofree char *corpus = NULL;
    size_t size = 0, inputs = 0;
    REQUIRE(argc == 2 && g_file_get_contents(argv[1], &corpus, &size, NULL));
    for (size_t at = 0; at < size; inputs++) {
        size_t length = etf_u32((const uint8_t *)corpus + at);
        /* A copy of the exact size lets the sanitizer notice a read past the end. */
        g_autofree uint8_t *input = g_memdup2(corpus + at + 4, length);
        LLVMFuzzerTestOneInput(input, length);
        at += 4 + length;
    }
    g_print("%zu\n", inputs);
    return 0;
}
