#include "cli/replay/sources.h"

#include "trace/input.h"
#include "trace/recording_name.h"

#include <string.h>

struct finder {
    GPtrArray *sources;
    GHashTable *recordings; /* directory and stem -> source */
};

static void free_source(void *data)
{
    struct source *source = data;
    g_free(source->name);
    g_free(source->vm_name);
    g_ptr_array_unref(source->paths);
    g_free(source);
}

static struct source *add_source(struct finder *finder, const char *name, const char *vm_name)
{
    struct source *source = g_new(struct source, 1);
    *source = (struct source){g_strdup(name), g_strdup(vm_name),
                              g_ptr_array_new_null_terminated(1, g_free, TRUE)};
    g_ptr_array_add(finder->sources, source);
    return source;
}

static struct source *recording_source(struct finder *finder, const char *stem)
{
    struct source *source = g_hash_table_lookup(finder->recordings, stem);
    if (!source) {
        g_autofree char *escaped = g_path_get_basename(stem);
        g_autofree char *vm_name = g_uri_unescape_string(escaped, nullptr);
        source = add_source(finder, vm_name ? vm_name : escaped, vm_name ? vm_name : escaped);
        g_hash_table_insert(finder->recordings, g_strdup(stem), source);
    }
    return source;
}

static void add_file(struct finder *finder, const char *path)
{
    uint64_t number;
    g_autofree char *stem = recording_split_path(path, &number);
    g_autofree char *vm_name = g_path_get_basename(path);
    char *extension = strrchr(vm_name, '.');
    if (extension && extension > vm_name)
        *extension = '\0';
    struct source *source =
        stem ? recording_source(finder, stem) : add_source(finder, path, vm_name);
    g_ptr_array_add(source->paths, g_strdup(path));
}

/* Puts a recording's number 1000000 after its 999999. */
static int compare_paths(const void *a, const void *b)
{
    const char *left = *(const char *const *)a;
    const char *right = *(const char *const *)b;
    uint64_t numbers[2];
    g_autofree char *left_stem = recording_split_path(left, &numbers[0]);
    g_autofree char *right_stem = recording_split_path(right, &numbers[1]);
    int order = strcmp(left_stem ? left_stem : left, right_stem ? right_stem : right);
    if (order != 0 || !left_stem || !right_stem)
        return order;
    return (numbers[0] > numbers[1]) - (numbers[0] < numbers[1]);
}

static bool add_directory(struct finder *finder, const char *directory, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(directory, 0, error);
    if (!listing)
        return false;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(listing));)
        if (g_str_has_suffix(name, ".csv") || g_str_has_suffix(name, ".json"))
            g_ptr_array_add(paths, g_build_filename(directory, name, nullptr));
    g_ptr_array_sort(paths, compare_paths);
    for (guint i = 0; i < paths->len; i++)
        add_file(finder, paths->pdata[i]);
    return paths->len > 0 || input_fail(error, "%s: holds no .csv or .json file", directory);
}

GPtrArray *sources_find(char *const *arguments, GError **error)
{
    g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func(free_source);
    g_autoptr(GHashTable) recordings =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    struct finder finder = {sources, recordings};
    for (; *arguments; arguments++) {
        if (!g_file_test(*arguments, G_FILE_TEST_IS_DIR))
            add_file(&finder, *arguments);
        else if (!add_directory(&finder, *arguments, error))
            return nullptr;
    }
    for (guint i = 0; i < sources->len; i++)
        g_ptr_array_sort(((struct source *)sources->pdata[i])->paths, compare_paths);
    return g_steal_pointer(&sources);
}
