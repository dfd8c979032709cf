/* Runs a fuzzer over its kept inputs, so that they are tests under any compiler. */
#include "fuzzer.h"

#include <glib.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    g_autoptr(GDir) corpus = argc == 2 ? g_dir_open(argv[1], 0, nullptr) : nullptr;
    unsigned count = 0;
    for (const char *name; corpus && (name = g_dir_read_name(corpus)); count++) {
        g_autofree char *path = g_build_filename(argv[1], name, nullptr);
        g_autofree char *data = nullptr;
        gsize size = 0;
        if (!g_file_get_contents(path, &data, &size, nullptr))
            return 1;
        LLVMFuzzerTestOneInput((const uint8_t *)data, size);
    }
    printf("%u inputs\n", count);
    return count == 0;
}
