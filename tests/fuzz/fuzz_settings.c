/* Any file is refused in printable words, or gives sane policies that survive a dump. */
#include "config/config.h"
#include "fuzzer.h"
#include "text/text.h"

#include <sys/mman.h>
#include <unistd.h>

static struct config *load(const void *text, size_t size)
{
    int file = memfd_create("settings", 0);
    g_assert_true(write(file, text, size) == (ssize_t)size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    g_autoptr(GError) error = nullptr;
    struct config *config = config_load(path, nullptr, &error);
    close(file);

    g_assert_true(!config != !error);
    if (error) {
        g_autofree char *printable = printable_text(error->message);
        g_assert_cmpstr(printable, ==, error->message);
    }
    return config;
}

static void list_setting(void *list, const struct setting_value *setting)
{
    g_string_append_printf(list, "%s=%s\n", setting->key, setting->value);
}

static char *describe(const struct config *config, const struct config_subject *vm)
{
    GString *list = g_string_new(nullptr);
    config_each(config, nullptr, list_setting, list);
    config_each(config, vm, list_setting, list);
    return g_string_free(list, FALSE);
}

static void check_policy(const struct config *config, const struct config_subject *vm)
{
    struct vm_policy policy = config_resolve(config, vm, nullptr).policy;
    g_assert_true(policy.floor_bytes >= 0 && policy.floor_bytes <= LARGEST_SIZE_BYTES);
    g_assert_true(policy.ceiling_bytes > 0 && policy.ceiling_bytes <= vm->maximum_bytes);
    g_assert_true(policy.min_headroom_bytes >= MIB && policy.shares > 0);
    g_assert_true(policy.forecast.l1_ratio + policy.forecast.repulsion_ratio <= 1);
    g_assert_true(config_host_policy(config, 64 * GIB).interval_s > 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct config_subject vm = {"web1", "101", 4 * GIB, 8 * GIB, nullptr, 0};
    struct config *config = load(data, size);
    if (!config)
        return 0;
    check_policy(config, &vm);

    g_autofree char *dump = nullptr;
    size_t dump_size;
    FILE *out = open_memstream(&dump, &dump_size);
    config_dump(config, out);
    fclose(out);
    struct config *again = load(dump, dump_size);
    g_assert_nonnull(again);
    g_autofree char *before = describe(config, &vm);
    g_autofree char *after = describe(again, &vm);
    g_assert_cmpstr(before, ==, after);

    config_free(again);
    config_free(config);
    return 0;
}
