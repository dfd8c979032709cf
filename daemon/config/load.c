/* Gathers the defaults, the files and --set into one configuration. */
#include "config/error.h"
#include "config/ini_file.h"
#include "config/sections.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#define LONGEST_GLOB 1024

enum place {
    PLACE_NOWHERE, /* before a file's first heading */
    PLACE_DAEMON,
    PLACE_DEFAULTS,
    PLACE_VM,
    PLACE_COMMAND_LINE,
};

struct loader {
    struct config *config;
    enum place place;
    struct section *section; /* in PLACE_VM */
};

static bool enter_section(void *context, char *heading, GError **error)
{
    struct loader *loader = context;
    loader->section = nullptr;
    if (g_ascii_strcasecmp(heading, "daemon") == 0) {
        loader->place = PLACE_DAEMON;
        return true;
    }
    if (g_ascii_strcasecmp(heading, "defaults") == 0) {
        loader->place = PLACE_DEFAULTS;
        return true;
    }
    if (g_ascii_strncasecmp(heading, "vm", 2) != 0 || (heading[2] && !g_ascii_isspace(heading[2])))
        return refuse_unknown(error, "section", heading,
                              (const char *const[]){"vm GLOB", "daemon", "defaults", nullptr});

    const char *glob = unquote(heading + 2);
    if (!*glob || !fits_in_file(glob))
        return refuse(error, "expected a VM's name or a glob, as in [vm web*]");
    if (strlen(glob) > LONGEST_GLOB)
        return refuse(error, "the glob is longer than %d bytes", LONGEST_GLOB);
    loader->place = PLACE_VM;
    loader->section = section_for(loader->config, glob, error);
    return loader->section != nullptr;
}

static bool check_place(enum key key, enum place place, GError **error)
{
    bool per_vm = key >= FIRST_VM_KEY;
    if (place == PLACE_COMMAND_LINE ||
        (per_vm ? place == PLACE_DEFAULTS || place == PLACE_VM : place == PLACE_DAEMON))
        return true;
    return refuse(error, "%s belongs in the section %s", settings[key].name,
                  per_vm ? "[defaults] or [vm GLOB]" : "[daemon]");
}

static bool assign(void *context, const char *name, const char *value, const char *origin,
                   GError **error)
{
    struct loader *loader = context;
    struct config *config = loader->config;
    enum key key;
    if (!find_key(name, &key, error) || !check_place(key, loader->place, error))
        return false;
    struct assignment *assignment = assignment_new(key, value, origin, error);
    if (!assignment)
        return false;

    assignment->section = loader->section;
    assignment->order = config->assignments->len;
    g_ptr_array_add(config->assignments, assignment);
    (loader->section ? &loader->section->choice : &config->common)->of[key] = assignment;
    return true;
}

static bool load_file(struct config *config, const char *path, GError **error)
{
    struct loader loader = {.config = config};
    return read_ini_file(path, &(struct ini_visitor){enter_section, assign, &loader}, error);
}

static int is_drop_in(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && g_str_has_suffix(entry->d_name, ".conf");
}

/* Not alphasort(), whose order changes with the locale. */
static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static bool load_drop_ins(struct config *config, const char *main_path, GError **error)
{
    g_autofree char *directory = g_strconcat(main_path, ".d", nullptr);
    struct dirent **entries;
    int count = scandir(directory, &entries, is_drop_in, compare_names);
    if (count < 0)
        return errno == ENOENT || refuse(error, "%s: %s", directory, g_strerror(errno));

    bool loaded = true;
    for (int i = 0; i < count; i++) {
        g_autofree char *path = g_build_filename(directory, entries[i]->d_name, nullptr);
        loaded = loaded && load_file(config, path, error);
        free(entries[i]);
    }
    free(entries);
    return loaded;
}

static bool load_files(struct config *config, const char *path, GError **error)
{
    if (g_strcmp0(path, "/dev/null") == 0)
        return true;
    bool absent = !path && access(DEFAULT_CONFIG_PATH, F_OK) != 0 && errno == ENOENT;
    if (!path)
        path = DEFAULT_CONFIG_PATH;
    return (absent || load_file(config, path, error)) && load_drop_ins(config, path, error);
}

static bool load_overrides(struct config *config, char *const *overrides, GError **error)
{
    struct loader loader = {.config = config, .place = PLACE_COMMAND_LINE};
    for (; overrides && *overrides; overrides++) {
        g_auto(GStrv) parts = g_strsplit(*overrides, "=", 2);
        if (g_strv_length(parts) != 2)
            return refuse(error, "--set: expected KEY=VALUE, not '%s'", *overrides);
        if (!assign(&loader, g_strstrip(parts[0]), parts[1], "--set", error))
            return refused_at(error, "--set");
    }
    return true;
}

/* Checks each section as a VM named like its glob would get it. Other overlaps show only when a VM
 * is resolved. */
static bool check_sections(const struct config *config, GError **error)
{
    if (!check_choice(&config->common, error))
        return false;
    for (unsigned i = 0; i < config->assignments->len; i++) {
        const struct assignment *assignment = config->assignments->pdata[i];
        const struct section *section = assignment->section;
        enum key key = assignment->key;
        bool spans_keys = key == KEY_L1_RATIO || key == KEY_REPULSION_RATIO || key == KEY_MODEL;
        if (!spans_keys || !section || section->choice.of[key] != assignment)
            continue;
        struct choice choice = config->common;
        apply_sections(config, section->glob, nullptr, &choice);
        if (!check_choice(&choice, error))
            return false;
    }
    return true;
}

static char *text_of(const struct config *config, enum key key)
{
    const struct value *value = &config->common.of[key]->value;
    if (value->form == FORM_AUTO)
        return (char *)"auto";
    return value->form == FORM_OFF ? nullptr : value->text;
}

static struct daemon_settings daemon_settings(const struct config *config)
{
    const struct value *proxmox = &config->common.of[KEY_PROXMOX]->value;
    enum switch_mode chosen = proxmox->number > 0 ? SWITCH_ON : SWITCH_OFF;
    return (struct daemon_settings){
        .qmp = text_of(config, KEY_QMP),
        .libvirt = text_of(config, KEY_LIBVIRT),
        .proxmox = proxmox->form == FORM_AUTO ? SWITCH_AUTO : chosen,
        .incus = config->common.of[KEY_INCUS]->value.number > 0,
        .tunes_host = config->common.of[KEY_TUNE_HOST]->value.number > 0 &&
                      config->common.of[KEY_DRY_RUN]->value.number == 0,
        .dry_run = config->common.of[KEY_DRY_RUN]->value.number > 0,
        .control_socket = text_of(config, KEY_CONTROL_SOCKET),
        .control_group = text_of(config, KEY_CONTROL_GROUP),
        .state_dir = text_of(config, KEY_STATE_DIR),
        .metrics_listen = text_of(config, KEY_METRICS_LISTEN),
        .record_dir = text_of(config, KEY_RECORD_DIR),
        .record_limit_bytes = (int64_t)config->common.of[KEY_RECORD_LIMIT]->value.number,
        .history_limit_bytes = (int64_t)config->common.of[KEY_HISTORY_LIMIT]->value.number,
    };
}

static struct config *config_with_defaults(void)
{
    struct config *config = g_new0(struct config, 1);
    config->assignments = g_ptr_array_new_with_free_func(assignment_free);
    config->sections = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, section_free);
    config->wildcard_sections = g_ptr_array_new();
    for (enum key key = 0; key < KEY_COUNT; key++) {
        struct assignment *assignment =
            assignment_new(key, settings[key].default_text, "default", nullptr);
        g_ptr_array_add(config->assignments, assignment);
        config->common.of[key] = assignment;
    }
    return config;
}

struct config *config_load(const char *path, char *const *overrides, GError **error)
{
    struct config *config = config_with_defaults();
    if (!load_files(config, path, error) || !load_overrides(config, overrides, error) ||
        !check_sections(config, error)) {
        config_free(config);
        return nullptr;
    }
    config->daemon = daemon_settings(config);
    return config;
}

void config_free(struct config *config)
{
    if (!config)
        return;
    g_ptr_array_unref(config->wildcard_sections);
    g_hash_table_unref(config->sections);
    g_ptr_array_unref(config->assignments);
    g_free(config);
}

const struct daemon_settings *config_daemon(const struct config *config)
{
    return &config->daemon;
}

static bool is_replaced(const char *before, const char *after)
{
    return before && g_strcmp0(before, after) != 0;
}

bool config_drops_vms(const struct config *before, const struct config *after)
{
    const struct daemon_settings *was = &before->daemon;
    const struct daemon_settings *now = &after->daemon;
    return !was->dry_run && (now->dry_run || is_replaced(was->qmp, now->qmp) ||
                             is_replaced(was->libvirt, now->libvirt) ||
                             is_replaced(was->state_dir, now->state_dir) ||
                             (was->proxmox != SWITCH_OFF && now->proxmox == SWITCH_OFF) ||
                             (was->incus && !now->incus));
}
