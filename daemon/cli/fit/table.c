#include "cli/fit/table.h"

#include "cli/commands.h"
#include "cli/fit/table_report.h"
#include "cli/output_file.h"
#include "cli/table_command.h"

static bool show(const struct study *study, const struct fit_options *options, GError **error)
{
    FILE *plot = nullptr;
    if (options->plot_path) {
        g_autoptr(GHashTable) protected_files = protected_files_new();
        protect_file(protected_files, options->paths[0]);
        plot = output_open(options->plot_path, protected_files, error);
        if (!plot)
            return false;
        fit_report_plot(study, plot);
    }
    if (options->json)
        fit_report_json(study);
    else
        fit_report_text(study, options, plot == stdout ? stderr : stdout);
    return !plot || output_close(plot, options->plot_path, error);
}

static bool fit_file(const struct fit_options *options, GError **error)
{
    g_autoptr(Input) input = input_open(options->paths[0], error);
    g_autoptr(Table) table = input ? table_open(input, &options->style, error) : nullptr;
    struct columns columns = {};
    struct roles roles = {};
    struct study study = {};
    bool solved = table && columns_load(&columns, table, error) &&
                  roles_assign(&roles, &columns, table, options, error) &&
                  study_gather(&study, &columns, &roles, options, table->style.date_order, error) &&
                  answer_find(&study, error);
    if (!solved)
        g_prefix_error(error, "%s: ", options->paths[0]);
    bool done = solved && show(&study, options, error);
    study_clear(&study);
    roles_clear(&roles);
    columns_clear(&columns);
    return done;
}

int fit_table_command(int, char **argv)
{
    g_autoptr(GError) error = nullptr;
    struct fit_options options;
    int code = EXIT_USAGE;
    if (fit_options_parse(&options, argv, &error))
        code = fit_file(&options, &error) ? EXIT_OK : EXIT_PROBLEM;
    fit_options_clear(&options);
    if (error)
        command_complain(error, code == EXIT_USAGE);
    return code;
}
