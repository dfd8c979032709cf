#include "cli/operator/doctor/survey.h"

#include "text/text.h"

/* The one that came with this program, if there is one; else a name to look up on PATH. */
static char *find_daemon(void)
{
    static const char *const places[] = {".", "../sbin"};
    g_autofree char *self = g_file_read_link("/proc/self/exe", nullptr);
    for (size_t i = 0; self && i < G_N_ELEMENTS(places); i++) {
        g_autofree char *folder = g_path_get_dirname(self);
        g_autofree char *path = g_build_filename(folder, places[i], "aerostatd", nullptr);
        if (g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
            return g_steal_pointer(&path);
    }
    return g_strdup("aerostatd");
}

static char **survey_command(const struct options *options)
{
    g_autofree char *daemon = find_daemon();
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, daemon, "--survey", nullptr);
    if (options->config_path)
        g_strv_builder_add_many(words, "--config", options->config_path, nullptr);
    for (char **setting = options->overrides; setting && *setting; setting++) {
        g_autofree char *option = g_strconcat("--set=", *setting, nullptr);
        g_strv_builder_add(words, option);
    }
    return g_strv_builder_end(words);
}

json_t *run_survey(const struct options *options, GError **error)
{
    g_auto(GStrv) command = survey_command(options);
    g_autofree char *output = nullptr;
    g_autofree char *log = nullptr;
    if (!g_spawn_sync(nullptr, command, nullptr, G_SPAWN_SEARCH_PATH, nullptr, nullptr, &output,
                      &log, nullptr, error))
        return nullptr;
    json_t *status = json_loads(output, 0, nullptr);
    if (!status) {
        const char *last_break = strrchr(g_strchomp(log), '\n');
        g_autofree char *last_line = printable_text(last_break ? last_break + 1 : log);
        g_set_error(error, G_SPAWN_ERROR, G_SPAWN_ERROR_FAILED, "`aerostatd --survey` failed: %s",
                    last_line);
    }
    return status;
}
