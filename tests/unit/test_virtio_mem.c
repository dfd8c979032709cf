#include "hypervisor/virtio_mem.h"
#include "suite.h"

#define RAM_BYTES GIB
#define KERNEL_BYTES (60 * MIB)

static struct virtio_mem memory;

static void read_device(double now_s, int64_t requested_mib, int64_t plugged_mib)
{
    virtio_mem_observe(&memory, &(struct virtio_mem_reading){2 * MIB, requested_mib * MIB,
                                                             plugged_mib * MIB, now_s});
}

/* With 1024 MiB plugged, at 100 s. */
static void attach(void)
{
    memory = (struct virtio_mem){};
    struct vm_facts balloon = {
        .configured_bytes = RAM_BYTES, .maximum_bytes = RAM_BYTES, .system = SYSTEM_LINUX};
    virtio_mem_describe_balloon(&memory, &balloon, OBSTACLE_NONE);
    read_device(100, 1024, 1024);
}

/* The plugged size that the controller sees, where the guest really has `plugged_mib`. */
static int64_t sampled_mib(double now_s, int64_t plugged_mib)
{
    struct sample sample = blank_sample(SAMPLE_FRESH, now_s);
    sample.actual_before_bytes = sample.actual_after_bytes = RAM_BYTES;
    sample.total_bytes = RAM_BYTES - KERNEL_BYTES + plugged_mib * MIB;
    virtio_mem_complete_sample(&memory, &sample);
    return (sample.actual_after_bytes - RAM_BYTES) / MIB;
}

static void order(double now_s, int64_t plugged_mib)
{
    virtio_mem_order(&memory, RAM_BYTES + plugged_mib * MIB, now_s);
}

static int64_t kept_mib(void)
{
    return (virtio_mem_facts(&memory).least_bytes - RAM_BYTES) / MIB;
}

START_TEST(an_order_that_shows_late_is_not_taken_for_the_operators)
{
    attach();
    order(101, 512);
    order(102, 1024);
    read_device(103, 1024, 1024);
    read_device(104, 512, 1024);
    ck_assert_int_eq(virtio_mem_facts(&memory).pluggable_bytes, GIB);

    virtio_mem_answered(&memory, 105);
    read_device(106, 1024, 1024);
    read_device(107, 512, 1024);
    ck_assert_int_eq(virtio_mem_facts(&memory).pluggable_bytes, 512 * MIB);
}

START_TEST(the_guests_total_stands_in_for_a_late_size_only_while_it_moves)
{
    attach();
    ck_assert_int_eq(sampled_mib(100, 1024), 1024);
    order(101, 512);
    read_device(101.1, 512, 1022);
    ck_assert_int_eq(sampled_mib(101.1, 600), 600);
    read_device(102.1, 512, 512);
    ck_assert_int_eq(sampled_mib(110, 300), 512);
}

START_TEST(a_block_counts_only_once_the_guest_has_it)
{
    attach();
    sampled_mib(100, 1024);
    order(101, 512);
    read_device(102, 512, 512);
    order(110, 1024);
    read_device(110.1, 1024, 768);
    ck_assert_int_eq(sampled_mib(110.1, 640), 640);
}

static int64_t seen_available_mib(int64_t available_mib)
{
    struct sample sample = blank_sample(SAMPLE_FRESH, 200);
    sample.actual_before_bytes = sample.actual_after_bytes = RAM_BYTES;
    sample.total_bytes = 2 * GIB - KERNEL_BYTES;
    sample.available_bytes = sample.free_bytes = available_mib * MIB;
    virtio_mem_complete_sample(&memory, &sample);
    return sample.available_bytes / MIB;
}

START_TEST(one_block_is_discounted_while_the_guest_unplugs_and_no_more)
{
    attach();
    ck_assert_int_eq(seen_available_mib(1800), 1800);
    ck_assert_int_eq(seen_available_mib(1700), 1700);
    order(101, 512);
    read_device(102, 512, 1024);
    ck_assert_int_eq(seen_available_mib(1600), 1700);
    ck_assert_int_eq(seen_available_mib(1400), 1528);
}

/* Asks for everything, of a guest that keeps 600 MiB, and then withdraws that. */
static void fail_to_unplug(double now_s)
{
    order(now_s, 0);
    read_device(now_s + 0.1, 0, 600);
    sampled_mib(now_s + 0.1, 600);
    sampled_mib(now_s + 1, 600);
    ck_assert_int_eq(kept_mib(), 0);
    sampled_mib(now_s + 2, 600);
    ck_assert_int_eq(kept_mib(), 600);
    order(now_s + 2, 600);
    read_device(now_s + 3, 600, 600);
}

START_TEST(what_a_guest_keeps_is_asked_for_ever_more_rarely)
{
    attach();
    sampled_mib(100, 1024);
    double now_s = 101;
    for (int wait_s = 120; wait_s < 1000; wait_s *= 2) {
        fail_to_unplug(now_s);
        sampled_mib(now_s + wait_s, 600);
        ck_assert_int_eq(kept_mib(), 600);
        now_s += wait_s + 3;
        sampled_mib(now_s, 600);
        ck_assert_int_eq(kept_mib(), 0);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, an_order_that_shows_late_is_not_taken_for_the_operators);
    tcase_add_test(tests, the_guests_total_stands_in_for_a_late_size_only_while_it_moves);
    tcase_add_test(tests, a_block_counts_only_once_the_guest_has_it);
    tcase_add_test(tests, one_block_is_discounted_while_the_guest_unplugs_and_no_more);
    tcase_add_test(tests, what_a_guest_keeps_is_asked_for_ever_more_rarely);
}
