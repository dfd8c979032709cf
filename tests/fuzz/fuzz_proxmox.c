/* Any Proxmox file gives sane figures or a message, and snapshots after it change nothing. */
#include "fuzzer.h"
#include "hypervisor/proxmox/vm_file.h"

#include <glib.h>

static void check_snapshot_is_ignored(const char *text, size_t size, const struct vm_file *file)
{
    g_autoptr(GString) longer = g_string_new_len(text, (gssize)size);
    g_string_append(longer, "\n[old]\nmemory: 1\nballoon: 1\nlock: backup\nname: old\n");
    struct vm_file same = {};
    g_autofree char *problem = vm_file_parse(longer->str, longer->len, &same);
    g_autofree char *name = same.name;
    if (longer->len > LARGEST_VM_FILE_BYTES)
        return;
    g_assert_null(problem);
    g_assert_true(g_strcmp0(name, file->name) == 0 && same.obstacle == file->obstacle);
    g_assert_true(same.memory_bytes == file->memory_bytes);
    g_assert_true(same.minimum_bytes == file->minimum_bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct vm_file file = {};
    g_autofree char *problem = vm_file_parse((const char *)data, size, &file);
    if (problem)
        return 0;
    g_assert_true(file.memory_bytes >= 0 && file.memory_bytes <= LARGEST_SIZE_BYTES);
    g_assert_true(file.minimum_bytes >= 0 && file.minimum_bytes <= LARGEST_SIZE_BYTES);
    g_assert_true(file.obstacle != OBSTACLE_NONE || file.minimum_bytes > 0);
    check_snapshot_is_ignored((const char *)data, size, &file);
    g_free(file.name);
    return 0;
}
