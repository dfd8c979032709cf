/* aerostat report */
#include "cli/commands.h"
#include "cli/operator/client.h"
#include "cli/output_file.h"
#include "cli/report/formats.h"
#include "cli/report/question.h"
#include "config/config.h"
#include "history/report.h"

#include <time.h>

static json_t *read_file(const char *path, const struct report_query *query, GError **error)
{
    g_autoptr(history_store) store = store_open_to_read(path, error);
    g_autoptr(GString) text = store ? compose_report(store, query, error) : nullptr;
    return text ? json_loadb(text->str, text->len, 0, nullptr) : nullptr;
}

/* Null if the configuration does not load. */
static char *configured_path(const struct options *options)
{
    struct config *config = config_load(options->config_path, options->overrides, nullptr);
    if (!config)
        return nullptr;
    char *path = g_build_filename(config_daemon(config)->state_dir, HISTORY_FILE, nullptr);
    config_free(config);
    return path;
}

/* The daemon answers for those who may not read the file. `own_path` is read once it has stopped.
 */
static json_t *fetch(struct options *options, const char *own_path,
                     const struct report_query *query, GError **error)
{
    bool named_a_socket = options->socket_path;
    json_t *report =
        ask_history(options,
                    json_pack("{ss sI sb}", "command", "report", "since_s",
                              (json_int_t)query->since_s, "charts", query->with_charts),
                    error);
    if (report || named_a_socket || !g_error_matches(*error, CLIENT_ERROR, CLIENT_DAEMON_ABSENT) ||
        !own_path || !g_file_test(own_path, G_FILE_TEST_EXISTS))
        return report;
    g_clear_error(error);
    return read_file(own_path, query, error);
}

static bool save_page(const json_t *report, const char *page_path, const char *title,
                      const char *history_path, GError **error)
{
    g_autoptr(GHashTable) protected_files = protected_files_new();
    if (history_path)
        protect_file(protected_files, history_path);
    FILE *out = output_open(page_path, protected_files, error);
    if (!out)
        return false;
    write_page(report, title, out);
    return output_close(out, page_path, error);
}

int command_report(int argc, char **argv)
{
    static const struct setting since_option = {.name = "--since",
                                                .default_text = "7d",
                                                .kind = VALUE_DURATION,
                                                .least = 60,
                                                .most = LONGEST_REPORT_S};
    g_autofree char *since = nullptr;
    g_autofree char *page_path = nullptr;
    g_autofree char *history_path = nullptr;
    const GOptionEntry own[] = {
        {"since", 0, 0, G_OPTION_ARG_FILENAME, &since, "How far back to look; 7d by default",
         "TIME"},
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &page_path, "Write one page with charts", "FILE"},
        {"history", 0, 0, G_OPTION_ARG_FILENAME, &history_path,
         "Read this history file, and ask no daemon", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    const struct usage usage = {
        "Show what was saved, any harm, and a recommended size for each VM.\n"
        "After a dry run, show what each VM would save.",
        TAKES_NO_VM, own};
    g_auto(command_options) options = {};
    struct report_query query = {.wall_s = time(nullptr)};
    if (!options_parse(&options, &usage, argc, argv) ||
        !parse_amount(&since_option, since ? since : since_option.default_text, &query.since_s))
        return EXIT_USAGE;
    if (options.json && g_strcmp0(page_path, "-") == 0) {
        fputs("aerostat report: --json and --html cannot share the standard output\n", stderr);
        return EXIT_USAGE;
    }
    query.with_charts = page_path;

    g_autoptr(GError) error = nullptr;
    g_autofree char *path = history_path ? g_strdup(history_path) : configured_path(&options);
    json_auto_t *report =
        history_path ? read_file(path, &query, &error) : fetch(&options, path, &query, &error);
    g_autofree char *title =
        history_path ? g_path_get_basename(history_path) : g_strdup(g_get_host_name());
    if (!report || (page_path && !save_page(report, page_path, title, path, &error)))
        return report_error(error);
    if (options.json)
        print_document(report);
    else if (!page_path)
        print_report(report);
    return EXIT_OK;
}
