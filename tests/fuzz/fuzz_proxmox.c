/* A Proxmox VM's configuration file. */
#include "fuzzer.h"
#include "hypervisor/proxmox/vm_file.h"

#include <glib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct vm_file file;
    if (size == 0 || vm_file_parse((const char *)data, size, &file) != 0)
        return 0;
    g_assert_true(file.memory_bytes > 0 && file.memory_bytes <= LARGEST_SIZE_BYTES);
    g_assert_true(file.minimum_bytes >= 0 && file.minimum_bytes <= LARGEST_SIZE_BYTES);
    g_assert_true(file.obstacle != OBSTACLE_NONE || file.minimum_bytes > 0);
    g_free(file.name);
    return 0;
}
