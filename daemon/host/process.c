/* What /proc shows of one QEMU process. */
#include "host/host.h"
#include "host/kernel_file.h"

#include <glib.h>
#include <string.h>
#include <unistd.h>

/* Crypto libraries and io_uring lock a few pages in any QEMU. */
#define LEAST_LOCKED_GUEST_BYTES (32 * MIB)

enum process_kind process_kind(pid_t pid)
{
    static const char *const relays[] = {"socat\n",    "nc\n",        "ncat\n",
                                         "ssh\n",      "sshd\n",      "systemd\n",
                                         "libvirtd\n", "virtqemud\n", nullptr};
    g_autofree char *directory = g_strdup_printf("/proc/%d", pid);
    struct kernel_text buffer;
    const char *name = read_kernel_file_once(directory, "comm", &buffer);
    if (g_str_has_prefix(name, "qemu") || g_str_has_prefix(name, "kvm"))
        return PROCESS_QEMU;
    return g_strv_contains(relays, name) ? PROCESS_RELAY : PROCESS_OTHER;
}

int64_t process_rss_bytes(pid_t pid)
{
    g_autofree char *directory = g_strdup_printf("/proc/%d", pid);
    struct kernel_text buffer;
    const char *second_field = strchr(read_kernel_file_once(directory, "statm", &buffer), ' ');
    return leading_bytes(second_field, sysconf(_SC_PAGESIZE));
}

/* The file's mode is 0400, so another user's needs CAP_DAC_OVERRIDE. */
int64_t process_ksm_bytes(pid_t pid)
{
    g_autofree char *directory = g_strdup_printf("/proc/%d", pid);
    struct kernel_text buffer;
    return leading_bytes(read_kernel_file_once(directory, "ksm_merging_pages", &buffer),
                         sysconf(_SC_PAGESIZE));
}

/* Another user's descriptors show only with CAP_SYS_PTRACE. Without it, passthrough is seen as the
 * memory that it locks. */
static bool holds_passthrough_device(const char *directory)
{
    static const char *const devices[] = {"/dev/vfio/", "/dev/iommu", "/dev/vhost-vdpa",
                                          "anon_inode:[vfio-device]"};
    g_autofree char *descriptors = g_build_filename(directory, "fd", nullptr);
    g_autoptr(GDir) listing = g_dir_open(descriptors, 0, nullptr);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *link = g_build_filename(descriptors, name, nullptr);
        g_autofree char *target = g_file_read_link(link, nullptr);
        for (size_t i = 0; target && i < G_N_ELEMENTS(devices); i++) {
            if (g_str_has_prefix(target, devices[i]))
                return true;
        }
    }
    return false;
}

enum obstacle process_obstacle(pid_t pid)
{
    g_autofree char *directory = g_strdup_printf("/proc/%d", pid);
    if (holds_passthrough_device(directory))
        return OBSTACLE_PASSTHROUGH;

    struct kernel_text buffer;
    const char *status = read_kernel_file_once(directory, "status", &buffer);
    if (labelled_bytes(status, "HugetlbPages:", KIB) > 0)
        return OBSTACLE_HUGEPAGES;
    int64_t locked_bytes =
        labelled_bytes(status, "VmLck:", KIB) + labelled_bytes(status, "VmPin:", KIB);
    return locked_bytes >= LEAST_LOCKED_GUEST_BYTES ? OBSTACLE_LOCKED_MEMORY : OBSTACLE_NONE;
}
