#include "config/config.h"
#include "suite.h"
#include "temporary_tree.h"

#define SET(...) ((char *[]){__VA_ARGS__, nullptr})

static const struct config_subject web = {"web1", "101", 8 * GIB, 16 * GIB, nullptr, 0};
static struct config *config;
static GError *error;

static void forget(void)
{
    g_clear_pointer(&config, config_free);
    g_clear_error(&error);
}

static void try_load(const char *text, char *const *overrides)
{
    forget();
    put_file("a.conf", text);
    config = config_load("a.conf", overrides, &error);
}

static void load(const char *text, char *const *overrides)
{
    try_load(text, overrides);
    ck_assert_msg(config, "%s", error ? error->message : "");
}

static struct vm_policy policy_of(const struct config_subject *vm)
{
    struct vm_policy policy = config_resolve(config, vm, &error).policy;
    ck_assert_ptr_null(error);
    return policy;
}

static int64_t floor_of(const char *name)
{
    return policy_of(&(struct config_subject){name, nullptr, 8 * GIB, 16 * GIB, nullptr, 0})
        .floor_bytes;
}

START_TEST(defaults_follow_the_vm)
{
    config = config_load("/dev/null", nullptr, nullptr);
    struct vm_policy policy = policy_of(&web);
    ck_assert_int_eq(policy.ceiling_bytes, 8 * GIB);
    ck_assert_int_eq(policy.floor_bytes, 2 * GIB);
    ck_assert_int_eq(policy.min_headroom_bytes, 16 * GIB / 100);
    ck_assert_int_eq(policy.burst_bytes_per_s, 3 * GIB);
    ck_assert_int_eq(policy.reclaim, RECLAIM_AUTO);
    ck_assert_int_eq(policy.forecast.kernel, KERNEL_LOG_BARRIER);

    policy = policy_of(&(struct config_subject){"small", nullptr, GIB, GIB, nullptr, 0});
    ck_assert_int_eq(policy.floor_bytes, 512 * MIB);
    ck_assert_int_eq(policy.min_headroom_bytes, 128 * MIB);
}
END_TEST

START_TEST(defaults_follow_the_host)
{
    load("", nullptr);
    ck_assert_int_eq(config_host_policy(config, 4 * GIB).reserve_bytes, GIB);
    ck_assert_int_eq(config_host_policy(config, 40 * GIB).reserve_bytes, 4 * GIB);
    ck_assert_int_eq(config_host_policy(config, 400 * GIB).reserve_bytes, 8 * GIB);
    ck_assert_int_eq(config_host_policy(config, 4 * GIB).budget_bytes, UNKNOWN);
    ck_assert_ptr_null(config_daemon(config)->qmp);
    ck_assert_str_eq(config_daemon(config)->libvirt, "auto");
    ck_assert_int_eq(config_daemon(config)->proxmox, SWITCH_AUTO);
}
END_TEST

START_TEST(daemon_settings_arrive)
{
    load("[daemon]\nqmp = \"/run/My VMs/*.qmp\"\nlibvirt = off\nproxmox = on\nbudget = 75%\n"
         "host_reserve = 5%\ninterval = 250ms\ndry_run = yes\nmetrics_listen = :9000\n",
         nullptr);
    const struct daemon_settings *daemon = config_daemon(config);
    ck_assert_str_eq(daemon->qmp, "/run/My VMs/*.qmp");
    ck_assert_ptr_null(daemon->libvirt);
    ck_assert_int_eq(daemon->proxmox, SWITCH_ON);
    ck_assert_str_eq(daemon->metrics_listen, "0.0.0.0:9000");
    struct host_policy host = config_host_policy(config, 40 * GIB);
    ck_assert_int_eq(host.budget_bytes, 30 * GIB);
    ck_assert_int_eq(host.reserve_bytes, 2 * GIB);
    ck_assert_double_eq(host.interval_s, 0.25);
    ck_assert(config_daemon(config)->dry_run);
}
END_TEST

START_TEST(vm_settings_arrive)
{
    load("[defaults]\nceiling = 1T\nreclaim = pressure\ncache = keep\nburst_rate = 1GiB/s\n"
         "warmup = 2min\nwindow = 30 ticks\nweighting = uniform\nmodel = knn\nsolver = iag\n"
         "kernel = cauchy\nl1_ratio = 0.3\nrepulsion_ratio = 0.7\nalpha = 1e-3\n",
         nullptr);
    struct vm_policy policy = policy_of(&web);
    ck_assert_int_eq(policy.ceiling_bytes, web.maximum_bytes);
    ck_assert_int_eq(policy.reclaim, RECLAIM_PRESSURE);
    ck_assert_int_eq(policy.cache, CACHE_KEEP);
    ck_assert_int_eq(policy.burst_bytes_per_s, GIB);
    ck_assert_double_eq(policy.warmup_s, 120);
    ck_assert_int_eq(policy.forecast.window_ticks, 30);
    ck_assert_int_eq(policy.forecast.weighting, WEIGHTING_UNIFORM);
    ck_assert_int_eq(policy.forecast.model, MODEL_KNN);
    ck_assert_int_eq(policy.forecast.solver, SOLVER_IAG);
    ck_assert_int_eq(policy.forecast.kernel, KERNEL_CAUCHY);
    ck_assert_double_eq_tol(policy.forecast.repulsion_ratio, 0.7, 1e-12);
    ck_assert_double_eq(policy.forecast.alpha, 0.001);
}
END_TEST

static const char *const same_floor[] = {
    "[defaults]\nfloor = 1.5G\n",
    "[defaults]\nfloor=1536M",
    "[defaults]\nfloor: 1536 MiB\n",
    "[defaults]\nfloor = 1572864kb\n",
    "[defaults]\nfloor = 9.375%\n",
    "[defaults]\nfloor = '1.5G'\n",
    "[defaults]\nfloor\xc2\xa0=\xc2\xa0 1.5G\n",
    "[DEFAULTS]\nFloor = 1.5g\n",
    "\xef\xbb\xbf[defaults]\r\n\r\nfloor = 1.5G\r\n",
    "[defaults]\rfloor = 1.5G\r",
    "  [ defaults ] ; all [VMs]\n  shares = 5\n\tfloor = 1.5G # not 1G\n",
    "[defaults]\nfloor = 1G\nfloor = 1.5G ; later wins\n",
    "[vm web[0-9]]\nfloor = 1.5G\n",
    "[vm \"web1\"]\nfloor = 1.5G\n",
    "[vm 101]\nfloor = 1.5G\n",
    "[vm web1]\nfloor = 1G\n[vm *]\nfloor = 1.5G\n[vm web1]\nshares = 5\n[vm db*]\nfloor = 3G\n",
    "[vm *]\nfloor = 1G\n[vm web1]\nfloor = 1.5G\n[defaults]\nfloor = 3G\n",
    "[defaults]\nfloor = 1.5G\nceiling = 1G\n",
    "[defaults]\nfloor = 1.5G\nmodel = elastic_net\nl1_ratio = 0.5\n",
    "[vm *]\nrepulsion_ratio = 0.5\n[vm web*]\nl1_ratio = 0.5\nfloor = 1.5G\n",
};

START_TEST(spellings_agree_and_survive_a_dump)
{
    load(same_floor[_i], nullptr);
    ck_assert_int_eq(policy_of(&web).floor_bytes, 1536 * MIB);

    FILE *out = fopen("dump.conf", "w");
    config_dump(config, out);
    fclose(out);
    forget();
    config = config_load("dump.conf", nullptr, nullptr);
    ck_assert_int_eq(policy_of(&web).floor_bytes, 1536 * MIB);
}
END_TEST

static const char *const mistakes[][2] = {
    {"[defaults]\n\nflor = 1G\n", "a.conf:3: unknown key 'flor'; did you mean 'floor'?"},
    {"[defaults]\nheadroom = 1G\n", "did you mean 'min_headroom'?"},
    {"[daemon]\ndry-run = 1\n", "did you mean 'dry_run'?"},
    {"[defaults]\r\nfloor = 600\r\n", "a.conf:2: floor = 600: a size needs a unit"},
    {"[defaults]\nfloor = 2\n", "did you mean 2G?"},
    {"[defaults]\nfloor = 1,5G\n", "expected a size"},
    {"[defaults]\nfloor = -1G\n", "expected a size"},
    {"[defaults]\nfloor = 0x10M\n", "expected a size"},
    {"[defaults]\nfloor = 1e999G\n", "must be from"},
    {"[defaults]\nfloor = 101%\n", "at most 100%"},
    {"[defaults]\nfloor =\n", "the value is missing"},
    {"[defaults]\nfloor 1G\nshares = 1\n", "a.conf:2: expected KEY = VALUE"},
    {"[defaults]\nfloor = 1G\n  2G", "a.conf:3: expected KEY = VALUE"},
    {"[defaults]\nmin_headroom = 0M\n", "a.conf:2: min_headroom = 0M: must be from 1M"},
    {"[defaults]\nmin_headroom = 0%\n", "must be from 1M"},
    {"[defaults]\nalpha = nan\n", "expected a number"},
    {"[defaults]\nshares = 1.5\n", "expected a whole number"},
    {"[defaults]\nwindow = 60s\n", "number of ticks"},
    {"[defaults]\nreclaim = \x1b[2J\n", "\\x1b[2J: expected one of auto, always"},
    {"[defaults]\nl1_ratio = 0.5\n", "a.conf:2: l1_ratio = 0.5 and repulsion_ratio = 1 (default)"},
    {"[defaults]\nl1_ratio = .5\nrepulsion_ratio = .5\n[vm a*]\nl1_ratio = .6\n", "a.conf:5: l1_"},
    {"[daemon]\ninterval = 0s\n", "a.conf:2: interval = 0s: must be from 10ms to 60s"},
    {"[daemon]\ninterval = 1h\n", "must be from 10ms to 60s"},
    {"[daemon]\nmetrics_listen = 9000\n", "an address and a port"},
    {"[daemon]\nmetrics_listen = 127.0.0.1:90x\n", "an address and a port"},
    {"[daemon]\nmetrics_listen = ::1\n", "an address and a port"},
    {"[daemon]\nlibvirt = system\n", "a URI such as"},
    {"[daemon]\nstate_dir = off\n", "cannot be turned off"},
    {"[daemon]\nrecord_dir = yes\n", "not a switch"},
    {"[daemon]\nfloor = 1G\n", "floor belongs in the section [defaults]"},
    {"[vm a]\nbudget = 1G\n", "budget belongs in the section [daemon]"},
    {"floor = 1G\n", "a.conf:1: floor belongs"},
    {"[daemon]\n[default]\n", "a.conf:2: unknown section 'default'; did you mean 'defaults'?"},
    {"[vm]\n", "a.conf:1: expected a VM's name"},
    {"[vm a] floor = 1G\n", "must end with ']'"},
};

START_TEST(mistakes_are_named)
{
    try_load(mistakes[_i][0], nullptr);
    ck_assert_ptr_null(config);
    assert_contains(error->message, mistakes[_i][1]);
}
END_TEST

START_TEST(long_headings_and_comments_are_whole)
{
    g_autofree char *name = g_strnfill(300, 'n');
    g_autofree char *text = g_strdup_printf("# %s\n[vm %s]\nfloor = 3G # %s\n", name, name, name);
    load(text, nullptr);
    ck_assert_int_eq(floor_of(name), 3 * GIB);
    name[49 - strlen("vm ")] = '\0';
    ck_assert_int_eq(floor_of(name), 2 * GIB);
}
END_TEST

START_TEST(a_value_is_whole_or_refused)
{
    g_autofree char *path = g_strnfill(_i, 'p');
    g_autofree char *text = g_strdup_printf("[daemon]\nqmp = %s\n", path);
    try_load(text, nullptr);
    if (strlen("qmp = ") + _i <= 199)
        ck_assert_str_eq(config_daemon(config)->qmp, path);
    else
        assert_contains(error->message, "a.conf:2: the line is too long");
}
END_TEST

START_TEST(bad_files_are_named)
{
    ck_assert(g_file_set_contents("utf16", "\xff\xfe[\0d\0", 6, nullptr));
    const char *const cases[][2] = {{"missing", "missing: No such file"},
                                    {".", "Is a directory"},
                                    {"/dev/zero", "larger than 4M"},
                                    {"utf16", "UTF-16"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        ck_assert_ptr_null(config_load(cases[i][0], nullptr, &error));
        assert_contains(error->message, cases[i][1]);
        forget();
    }
}
END_TEST

START_TEST(drop_ins_then_overrides_win)
{
    put_file("a.conf.d/20.conf", "[defaults]\nshares = 20\nwindow = 20\n");
    put_file("a.conf.d/10.conf", "[defaults]\nshares = 10\ndegree = 2\n");
    put_file("a.conf.d/30.conf.dpkg-old", "junk");
    put_file("a.conf.d/.#30.conf", "junk");
    load("[defaults]\ndegree = 3\n", SET("window=5"));
    ck_assert_int_eq(policy_of(&web).shares, 20);
    ck_assert_int_eq(policy_of(&web).forecast.degree, 2);
    ck_assert_int_eq(policy_of(&web).forecast.window_ticks, 5);

    try_load("", SET("floor"));
    assert_contains(error->message, "--set: expected KEY=VALUE");
    put_file("a.conf.d/40.conf", "floor = 1G\n");
    try_load("", nullptr);
    assert_contains(error->message, "a.conf.d/40.conf:1: floor belongs");
}
END_TEST

static void list_setting(void *list, const struct setting_value *setting)
{
    g_string_append_printf(list, "%s=%s@%s\n", setting->key, setting->value, setting->origin);
}

START_TEST(own_settings_rank_between_defaults_and_sections)
{
    const struct setting_value own[] = {{"floor", "600M", "xml", false},
                                        {"shares", "7", "xml", false}};
    struct config_subject vm = {"web1", nullptr, GIB, GIB, own, 2};
    load("[vm web*]\nshares = 9\n", SET("floor=300M"));
    ck_assert_int_eq(policy_of(&vm).floor_bytes, 600 * MIB);
    ck_assert_int_eq(policy_of(&vm).shares, 9);
    ck_assert(config_resolve(config, &vm, nullptr).has_explicit_floor);
    ck_assert_int_eq(config_resolve(config, &vm, nullptr).own_floor_bytes, 600 * MIB);

    g_autoptr(GString) list = g_string_new(nullptr);
    config_each(config, &vm, list_setting, list);
    assert_contains(list->str, "floor=600M@xml\nceiling=auto@default\n");
    assert_contains(list->str, "shares=9@a.conf:2\n");

    load("[vm web*]\nfloor = 700M\n", nullptr);
    ck_assert(config_resolve(config, &vm, nullptr).has_explicit_floor);
}
END_TEST

static const struct setting_value bad_own[] = {{"floor", "600", "xml", false},
                                               {"flor", "1G", "xml", false},
                                               {"qmp", "/x", "xml", false},
                                               {"l1_ratio", "1", "xml", false}};

START_TEST(a_bad_own_setting_means_hands_off)
{
    load("[vm *]\nreclaim = always\n", nullptr);
    const struct setting_value own[] = {bad_own[_i], bad_own[_i]};
    struct config_subject vm = {"web1", nullptr, GIB, GIB, own, 2};
    ck_assert_int_eq(config_resolve(config, &vm, &error).policy.reclaim, RECLAIM_NEVER);
    ck_assert(g_str_has_prefix(error->message, "xml: "));
}
END_TEST

START_TEST(the_last_matching_section_wins)
{
    const char *const globs[] = {"a", "b", "ab", "a*", "*b", "?", "*"};
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    g_autoptr(GString) text = g_string_new(nullptr);
    int64_t expected = 2 * GIB;
    for (int i = 1; i <= 12; i++) {
        const char *glob = globs[g_rand_int_range(random, 0, G_N_ELEMENTS(globs))];
        bool sets_floor = g_rand_boolean(random);
        g_string_append_printf(text, sets_floor ? "[vm %s]\nfloor=%dM\n" : "[vm %s]\nshares=%d\n",
                               glob, i);
        if (sets_floor && g_pattern_match_simple(glob, "ab"))
            expected = i * MIB;
    }
    load(text->str, nullptr);
    ck_assert_int_eq(floor_of("ab"), expected);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, enter_tree, leave_tree);
    tcase_add_checked_fixture(tests, nullptr, forget);
    tcase_add_test(tests, defaults_follow_the_vm);
    tcase_add_test(tests, defaults_follow_the_host);
    tcase_add_test(tests, daemon_settings_arrive);
    tcase_add_test(tests, vm_settings_arrive);
    tcase_add_loop_test(tests, spellings_agree_and_survive_a_dump, 0, G_N_ELEMENTS(same_floor));
    tcase_add_loop_test(tests, mistakes_are_named, 0, G_N_ELEMENTS(mistakes));
    tcase_add_test(tests, long_headings_and_comments_are_whole);
    tcase_add_loop_test(tests, a_value_is_whole_or_refused, 190, 198);
    tcase_add_test(tests, bad_files_are_named);
    tcase_add_test(tests, drop_ins_then_overrides_win);
    tcase_add_test(tests, own_settings_rank_between_defaults_and_sections);
    tcase_add_loop_test(tests, a_bad_own_setting_means_hands_off, 0, G_N_ELEMENTS(bad_own));
    tcase_add_loop_test(tests, the_last_matching_section_wins, 0, 20);
}
