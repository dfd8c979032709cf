#include "host/host.h"
#include "suite.h"
#include "temporary_tree.h"

#include <inttypes.h>
#include <sys/resource.h>

#define MACHINES "sys/fs/cgroup/machine.slice/"

/* No real process has these. */
enum {
    FIRST_VM = 5000001,
    SECOND_VM,
    THIRD_VM
};

static struct host *host;

static void start(void)
{
    put_file("proc/meminfo", "MemTotal:       33554432 kB\nMemFree:          342016 kB\n"
                             "MemAvailable:    8388608 kB\nHugetlb:         4194304 kB\n");
    put_file("proc/5000001/cgroup", "0::/machine.slice/a.scope/emulator\n");
    put_file("proc/5000002/cgroup", "1:name=systemd:/x\n0::/machine.slice/b.scope\n");
    host = host_new(".");
}

static void stop(void)
{
    host_free(host);
}

static void put_size(const char *path, int64_t bytes)
{
    g_autofree char *text = g_strdup_printf("%" PRId64 "\n", bytes);
    put_file(path, text);
}

static void put_cgroup(pid_t pid, const char *cgroup)
{
    g_autofree char *path = g_strdup_printf("proc/%d/cgroup", pid);
    g_autofree char *text = g_strdup_printf("0::%s\n", cgroup);
    put_file(path, text);
}

/* Slice number N holds two VMs, and has a limit of N + 1 MiB. */
static pid_t vm_in_slice(int slice, int which)
{
    return THIRD_VM + 1 + 2 * slice + which;
}

static void add_slice(int slice)
{
    g_autofree char *cgroup = g_strdup_printf("/%d.slice", slice);
    g_autofree char *limit = g_strdup_printf("sys/fs/cgroup%s/memory.max", cgroup);
    put_size(limit, (slice + 1) * MIB);
    for (int which = 0; which < 2; which++) {
        put_cgroup(vm_in_slice(slice, which), cgroup);
        host_add_process(host, vm_in_slice(slice, which));
    }
}

/* The totals of the limits that bind it, added up. */
static int64_t limits_of(pid_t pid)
{
    struct host_reading reading = host_read(host);
    int64_t sum_bytes = 0;
    for (int i = 0; i < MOST_LIMITS; i++)
        sum_bytes += host_limit_mask(host, pid) >> i & 1 ? reading.limits[i].total_bytes : 0;
    return sum_bytes;
}

static void put_arc(int64_t size_bytes, int64_t least_bytes)
{
    g_autofree char *text = g_strdup_printf(
        "13 1 0x01 123 33456 1 2\nname    type data\nl2_size    4    999999999999\n"
        "c_min     4    %" PRId64 "\nc_max    4    99999999999\nsize     4    %" PRId64 "\n",
        least_bytes, size_bytes);
    put_file("proc/spl/kstat/zfs/arcstats", text);
}

START_TEST(reads_available_memory_outside_hugepages)
{
    struct host_reading reading = host_read(host);
    ck_assert_int_eq(reading.total_bytes, 28 * GIB);
    ck_assert_int_eq(reading.available_bytes, 8 * GIB);
    ck_assert_double_eq(reading.pressure_percent, 0);

    put_file("proc/pressure/memory", "some avg10=1.00 avg60=12.50 avg300=3.00 total=1\n"
                                     "full avg10=0.00 avg60=4.00 avg300=0.00 total=1\n");
    ck_assert_double_eq(host_read(host).pressure_percent, 12.5);
}
END_TEST

/* openzfs/zfs#10255: a large ARC hides memory from MemAvailable. */
START_TEST(the_arc_counts_down_to_its_minimum)
{
    put_arc(16 * GIB, 2 * GIB);
    ck_assert_int_eq(host_read(host).available_bytes, 22 * GIB);
    put_arc(GIB, 2 * GIB);
    ck_assert_int_eq(host_read(host).available_bytes, 8 * GIB);
}
END_TEST

START_TEST(the_freed_parts_of_huge_pages_are_available)
{
    put_file("proc/meminfo", "MemTotal: 33554432 kB\nMemAvailable: 8388608 kB\n"
                             "Active(anon): 4194304 kB\nInactive(anon): 2097152 kB\n"
                             "AnonPages: 3145728 kB\nShmem: 1048576 kB\n");
    ck_assert_int_eq(host_read(host).available_bytes, (8 + 2) * GIB);
}
END_TEST

START_TEST(the_arcs_reclaimable_slab_counts_once)
{
    put_file("proc/meminfo", "MemTotal: 33554432 kB\nMemAvailable: 8388608 kB\n"
                             "SReclaimable: 5242880 kB\n");
    put_arc(16 * GIB, 2 * GIB);
    ck_assert_int_eq(host_read(host).available_bytes, (8 + 14 - 5) * GIB);

    /* With 13 GiB in plain pages, at most 3 of the slab's 5 can be the ARC's. */
    put_file("proc/spl/kstat/zfs/abdstats", "scatter_data_size    4    13958643712\n");
    ck_assert_int_eq(host_read(host).available_bytes, (8 + 14 - 3) * GIB);
    put_arc(16 * GIB, 15 * GIB);
    ck_assert_int_eq(host_read(host).available_bytes, 8 * GIB);
}
END_TEST

START_TEST(an_unreadable_host_is_unknown_and_not_full)
{
    put_arc(16 * GIB, 2 * GIB);
    host_read(host);
    put_file("proc/meminfo", "");
    ck_assert_int_eq(host_read(host).available_bytes, UNKNOWN);
    ck_assert_int_eq(host_read(host).total_bytes, 28 * GIB);
}
END_TEST

START_TEST(a_shared_limit_counts_with_its_cache_credited)
{
    put_size(MACHINES "memory.max", 12 * GIB);
    put_file(MACHINES "memory.high", "max\n");
    put_size(MACHINES "memory.current", 11 * GIB);
    put_file(MACHINES "memory.stat", "file 9663676416\nshmem 6442450944\n"
                                     "inactive_file 2147483648\nactive_file 1073741824\n");
    put_cgroup(THIRD_VM, "/user.slice/c.scope");
    for (pid_t pid = FIRST_VM; pid <= THIRD_VM; pid++)
        host_add_process(host, pid);
    struct host_reading reading = host_read(host);
    ck_assert_int_eq(reading.total_bytes, 28 * GIB);
    ck_assert_int_eq(reading.available_bytes, 8 * GIB);
    ck_assert_int_eq(reading.limits[0].total_bytes, 12 * GIB);
    ck_assert_int_eq(reading.limits[0].available_bytes, 4 * GIB);
    ck_assert_uint_eq(host_limit_mask(host, FIRST_VM), 1);
    ck_assert_uint_eq(host_limit_mask(host, SECOND_VM), 1);
    ck_assert_uint_eq(host_limit_mask(host, THIRD_VM), 0);

    put_size(MACHINES "memory.high", 6 * GIB);
    ck_assert_int_eq(host_read(host).limits[0].available_bytes, 0);
    host_remove_process(host, SECOND_VM);
    ck_assert_int_eq(host_read(host).limits[0].total_bytes, 0);
    ck_assert_uint_eq(host_limit_mask(host, FIRST_VM), 0);
}
END_TEST

START_TEST(limits_come_and_go_nest_and_follow_a_moved_vm)
{
    put_cgroup(THIRD_VM, "/machine.slice/b.scope/inner");
    for (pid_t pid = FIRST_VM; pid <= THIRD_VM; pid++)
        host_add_process(host, pid);
    ck_assert_int_eq(limits_of(THIRD_VM), 0);
    put_size(MACHINES "memory.max", 12 * GIB);
    put_size(MACHINES "b.scope/memory.max", 5 * GIB);
    ck_assert_int_eq(limits_of(FIRST_VM), 12 * GIB);
    ck_assert_int_eq(limits_of(THIRD_VM), (12 + 5) * GIB);

    put_cgroup(FIRST_VM, "/elsewhere");
    ck_assert_int_eq(limits_of(FIRST_VM), 0);
    put_file(MACHINES "memory.max", "max\n");
    ck_assert_int_eq(limits_of(THIRD_VM), 5 * GIB);
}
END_TEST

START_TEST(a_limit_past_the_last_slot_waits_and_no_other_moves)
{
    for (int slice = 0; slice <= MOST_LIMITS; slice++) {
        add_slice(slice);
        host_read(host);
    }
    ck_assert_int_eq(limits_of(vm_in_slice(MOST_LIMITS, 0)), 0);

    host_remove_process(host, vm_in_slice(7, 0));
    host_remove_process(host, vm_in_slice(7, 1));
    struct host_reading reading = host_read(host);
    for (int slot = 0; slot < MOST_LIMITS; slot++) {
        int slice = slot == 7 ? MOST_LIMITS : slot;
        ck_assert_int_eq(reading.limits[slot].total_bytes, (slice + 1) * MIB);
        ck_assert_uint_eq(host_limit_mask(host, vm_in_slice(slice, 1)), UINT64_C(1) << slot);
    }
}
END_TEST

START_TEST(a_limit_on_one_vm_counts_only_with_the_daemon_inside)
{
    put_size(MACHINES "a.scope/memory.max", GIB);
    host_add_process(host, FIRST_VM);
    host_add_process(host, FIRST_VM);
    host_add_process(host, SECOND_VM);
    ck_assert_int_eq(limits_of(FIRST_VM), 0);

    put_cgroup(getpid(), "/machine.slice/a.scope/daemon");
    ck_assert_int_eq(limits_of(FIRST_VM), GIB);
}
END_TEST

START_TEST(a_container_is_the_host_while_no_vm_is_outside)
{
    put_size("sys/fs/cgroup/memory.max", 6 * GIB);
    put_size("sys/fs/cgroup/memory.current", GIB);
    ck_assert_int_eq(host_read(host).available_bytes, 5 * GIB);
    host_add_process(host, FIRST_VM);
    host_add_process(host, SECOND_VM);
    ck_assert_int_eq(host_read(host).total_bytes, 6 * GIB);
    ck_assert_int_eq(limits_of(FIRST_VM), 0);

    put_cgroup(THIRD_VM, "/../../machine.slice/c.scope");
    host_add_process(host, THIRD_VM);
    ck_assert_int_eq(host_read(host).total_bytes, 28 * GIB);
    ck_assert_int_eq(limits_of(FIRST_VM), 6 * GIB);
    ck_assert_int_eq(limits_of(THIRD_VM), 0);
}
END_TEST

START_TEST(reads_the_real_host_with_no_descriptor_to_spare)
{
    struct host *real = host_new("");
    struct rlimit limit;
    ck_assert_int_eq(getrlimit(RLIMIT_NOFILE, &limit), 0);
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}), 0);
    struct host_reading reading = host_read(real);
    setrlimit(RLIMIT_NOFILE, &limit);
    host_free(real);
    ck_assert_int_gt(reading.available_bytes, 0);
    ck_assert_int_le(reading.available_bytes, reading.total_bytes);
}
END_TEST

START_TEST(reads_a_real_process)
{
    int64_t before_bytes = process_rss_bytes(getpid());
    g_autofree char *touched = g_strnfill(32 * MIB, 'x');
    ck_assert_int_gt(process_rss_bytes(getpid()), before_bytes + strlen(touched) / 2);
    ck_assert_int_eq(process_obstacle(getpid()), OBSTACLE_NONE);
    ck_assert_int_eq(process_rss_bytes(FIRST_VM), UNKNOWN);
    bool kernel_counts_ksm = access("/proc/self/ksm_merging_pages", R_OK) == 0;
    ck_assert_int_eq(process_ksm_bytes(getpid()), kernel_counts_ksm ? 0 : UNKNOWN);
    ck_assert_int_eq(process_ksm_bytes(FIRST_VM), UNKNOWN);
    ck_assert_int_eq(process_obstacle(FIRST_VM), OBSTACLE_NONE);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, enter_tree, leave_tree);
    tcase_add_checked_fixture(tests, start, stop);
    tcase_add_test(tests, reads_available_memory_outside_hugepages);
    tcase_add_test(tests, the_arc_counts_down_to_its_minimum);
    tcase_add_test(tests, the_freed_parts_of_huge_pages_are_available);
    tcase_add_test(tests, the_arcs_reclaimable_slab_counts_once);
    tcase_add_test(tests, an_unreadable_host_is_unknown_and_not_full);
    tcase_add_test(tests, a_shared_limit_counts_with_its_cache_credited);
    tcase_add_test(tests, limits_come_and_go_nest_and_follow_a_moved_vm);
    tcase_add_test(tests, a_limit_past_the_last_slot_waits_and_no_other_moves);
    tcase_add_test(tests, a_limit_on_one_vm_counts_only_with_the_daemon_inside);
    tcase_add_test(tests, a_container_is_the_host_while_no_vm_is_outside);
    tcase_add_test(tests, reads_the_real_host_with_no_descriptor_to_spare);
    tcase_add_test(tests, reads_a_real_process);
}
