#include "hypervisor/proxmox/vm_file.h"
#include "suite.h"

#include <glib.h>

static struct vm_file parsed(const char *text)
{
    struct vm_file file = {};
    g_autofree char *problem = vm_file_parse(text, strlen(text), &file);
    ck_assert_pstr_eq(problem, nullptr);
    return file;
}

static void assert_refused(const char *text, size_t length, const char *cause)
{
    struct vm_file file = {};
    g_autofree char *problem = vm_file_parse(text, length, &file);
    ck_assert_msg(problem && strstr(problem, cause), "'%s' is not in '%s'", cause,
                  problem ? problem : "");
}

START_TEST(a_file_reads_alike_however_it_was_saved)
{
    static const char *const texts[] = {
        "memory: 2048\nballoon: 700\nshares: 0\nname: web\n",
        "\xEF\xBB\xBFmemory: 2048\r\nballoon: 700\r\nshares: 0\r\nname: web",
        "#lock: none\n\nname:web \nshares:\t0\nballoon: 700\nmemory: max=4096,current=2048\n",
        "memory: 2048\nballoon: 700\nshares: 0\nname: web\n[old]\nmemory: 1\nlock: backup\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        struct vm_file file = parsed(texts[i]);
        ck_assert_int_eq(file.memory_bytes, 2048 * MIB);
        ck_assert_int_eq(file.minimum_bytes, 700 * MIB);
        ck_assert_int_eq(file.obstacle, OBSTACLE_NONE);
        ck_assert_str_eq(file.name, "web");
        g_free(file.name);
    }
}

START_TEST(a_file_without_memory_sets_no_ceiling)
{
    ck_assert_int_eq(parsed("balloon: 300\nshares: 0\n").memory_bytes, 0);
}

/* A floor in a [vm] section lifts fixed memory, so that must hide no other obstacle. */
START_TEST(fixed_memory_is_the_last_obstacle)
{
    ck_assert_int_eq(parsed("balloon: 0\nshares: 0\n").obstacle, OBSTACLE_FIXED_MEMORY);
    ck_assert_int_eq(parsed("lock: backup\n").obstacle, OBSTACLE_CONFIG_LOCK);
    ck_assert_int_eq(parsed("balloon: 300\nlock: backup\n").obstacle, OBSTACLE_PVESTATD);
    ck_assert_int_eq(parsed("hugepages: 2\nlock: backup\n").obstacle, OBSTACLE_HUGEPAGES);
    ck_assert_int_eq(parsed("hostpci3: 00:02\nballoon: 300\n").obstacle, OBSTACLE_PASSTHROUGH);
}

START_TEST(only_a_minimum_that_nobody_raises_is_flagged)
{
    ck_assert(parsed("memory: 2048\nballoon: 700\nshares: 0\nlock: backup\n").starts_at_minimum);
    ck_assert(!parsed("memory: 2048\nballoon: 2048\nshares: 0\n").starts_at_minimum);
    ck_assert(!parsed("memory: 2048\nballoon: 700\n").starts_at_minimum);
    ck_assert(!parsed("memory: 2048\nshares: 0\n").starts_at_minimum);
}

START_TEST(pending_changes_are_told_from_snapshots)
{
    ck_assert(parsed("cores: 1\r\n[PENDING]\r\nargs: -global x.deflate-on-oom=on")
                  .defines_deflate_on_oom);
    ck_assert(
        !parsed("cores: 1\n[PENDING]\n[old]\nargs: deflate-on-oom=on\n").defines_deflate_on_oom);
    ck_assert(parsed("balloon: 0\n\n[PENDING]\ndelete: net1,balloon\n").awaits_end_of_obstacle);
    ck_assert(parsed("hugepages: 2\n[PENDING]\ndelete: hugepages\n").awaits_end_of_obstacle);
    ck_assert(!parsed("hugepages: 2\n[PENDING]\nballoon: 900\n").awaits_end_of_obstacle);
}

START_TEST(a_doubtful_line_is_named)
{
    static const char *const lines[] = {
        "memory: 2G", "memory: 0", "memory:",    "balloon: -1",      "balloon: 99999999999",
        "Shares: 0",  "shares=0",  "shares : 0", "cores: 2\rlock: x"};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        g_autofree char *text = g_strconcat("name: web\n", lines[i], nullptr);
        assert_refused(text, strlen(text), "line 2: ");
    }
}

START_TEST(what_is_no_vm_file_is_refused)
{
    g_autofree char *large = g_strnfill(LARGEST_VM_FILE_BYTES + 1, '\n');
    assert_refused(large, LARGEST_VM_FILE_BYTES + 1, "larger than 1M");
    assert_refused("", 0, "empty");
    assert_refused("m\0e\0", 4, "UTF-8");
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_file_reads_alike_however_it_was_saved);
    tcase_add_test(tests, a_file_without_memory_sets_no_ceiling);
    tcase_add_test(tests, fixed_memory_is_the_last_obstacle);
    tcase_add_test(tests, only_a_minimum_that_nobody_raises_is_flagged);
    tcase_add_test(tests, pending_changes_are_told_from_snapshots);
    tcase_add_test(tests, a_doubtful_line_is_named);
    tcase_add_test(tests, what_is_no_vm_file_is_refused);
}
