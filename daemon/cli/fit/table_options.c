#include "cli/fit/table_options.h"

#include "cli/fit/problem.h"
#include "cli/table_command.h"

#include <math.h>
#include <string.h>

#define SUMMARY                                                                                  \
    "Fits a model to a table with named columns, and prints the fit. With no options, that is\n" \
    "least squares of one column on the other numeric ones: the one named y, target, label,\n"   \
    "class or used_mib, or else the last. Rows with an empty target are predicted.\n"            \
    "\"-\" is standard input.\n\n"                                                               \
    "`aerostat fit --jsonl` instead answers one JSON problem a line, from standard input."

#define EXAMPLES                                                                           \
    "Examples:\n"                                                                          \
    "  aerostat fit use.csv -x time -y used_mib --recency inverse --floor 512 --query 5\n" \
    "  aerostat fit data.csv --model ridge --set alpha=0.1 --set degree=2 --plot fit.svg\n"

/* Options that become the model's parameters. */
struct parameter_options {
    char **assignments;
    char *floor;
};

static bool read_plain_number(const char *text, double *ret_value)
{
    char *end;
    *ret_value = g_ascii_strtod(text, &end);
    return end != text && !*end && isfinite(*ret_value);
}

static json_t *parameter_value(const char *text)
{
    double number;
    if (read_plain_number(text, &number))
        return json_real(number);
    if (g_ascii_strcasecmp(text, "true") == 0 || g_ascii_strcasecmp(text, "yes") == 0)
        return json_true();
    if (g_ascii_strcasecmp(text, "false") == 0 || g_ascii_strcasecmp(text, "no") == 0)
        return json_false();
    return json_string(text);
}

static bool read_parameters(const struct parameter_options *given, struct fit_options *options,
                            GError **error)
{
    if (given->floor) {
        double point;
        if (!read_plain_number(given->floor, &point))
            return input_fail(error, "--floor takes a number in the target's own unit");
        if (options->model && g_ascii_strcasecmp(options->model, "barrier") != 0)
            return input_fail(error, "--floor needs the model barrier");
        json_object_update_new(options->params,
                               json_pack("{s:f, s:s, s:s, s:f}", "repulsion_point", point, "kernel",
                                         "log_barrier", "repulsion_side", "above",
                                         "repulsion_ratio", 1.0));
    }
    for (char **assignment = given->assignments; assignment && *assignment; assignment++) {
        g_auto(GStrv) sides = g_strsplit(*assignment, "=", 2);
        if (g_strv_length(sides) != 2 ||
            json_object_set_new(options->params, g_strstrip(sides[0]),
                                parameter_value(g_strstrip(sides[1]))) < 0)
            return input_fail(error, "--set takes KEY=VALUE, not \"%s\"", *assignment);
    }
    return true;
}

static bool read_recency(struct fit_options *options, GError **error)
{
    static const char *const names[] = {
        [REGRESSION_WEIGHTING_INVERSE] = "inverse",
        [REGRESSION_WEIGHTING_GAUSSIAN] = "gaussian",
        [REGRESSION_WEIGHTING_EXPONENTIAL] = "exponential",
        [REGRESSION_WEIGHTING_UNIFORM] = "uniform",
    };
    if (!options->recency)
        return true;
    const char *colon = strchrnul(options->recency, ':');
    g_autofree char *name = g_ascii_strdown(options->recency, colon - options->recency);
    double *parameter = &options->weighting_parameter;
    bool usable = !*colon || (read_plain_number(colon + 1, parameter) && *parameter > 0);
    for (options->weighting = 0; usable && options->weighting < G_N_ELEMENTS(names);
         options->weighting++)
        if (strcmp(name, names[options->weighting]) == 0)
            return true;
    return input_fail(error, "--recency takes inverse[:POWER], gaussian[:ROWS], "
                             "exponential[:ROWS] or uniform");
}

static bool check(const struct fit_options *options, GError **error)
{
    if (!options->paths || options->paths[1])
        return input_fail(error, "give one CSV file, or --jsonl");
    return !options->json || g_strcmp0(options->plot_path, "-") != 0 ||
           input_fail(error, "only one of --plot and --json can use standard output");
}

bool fit_options_parse(struct fit_options *options, char **argv, GError **error)
{
    *options = (struct fit_options){.params = json_object()};
    struct parameter_options parameters = {};
    const GOptionEntry entries[] = {
        {"target", 'y', 0, OPTION_TEXT, &options->target,
         "The column to predict, by name or number", "COLUMN"},
        {"features", 'x', 0, OPTION_TEXTS, &options->features, "The columns to predict it from",
         "COLUMN,..."},
        {"weights", 'w', 0, OPTION_TEXT, &options->weights, "The column of each row's weight",
         "COLUMN"},
        {"recency", 0, 0, OPTION_TEXT, &options->recency,
         "Favour later rows: inverse, gaussian or exponential", "KIND[:N]"},
        {"model", 'm', 0, OPTION_TEXT, &options->model, "One of the models below", "MODEL"},
        {"set", 0, 0, OPTION_TEXTS, &parameters.assignments, "One of the model's parameters",
         "KEY=VALUE"},
        {"floor", 0, 0, OPTION_TEXT, &parameters.floor,
         "Keep predictions above this, with a log barrier", "NUMBER"},
        {"query", 'q', 0, OPTION_TEXTS, &options->queries,
         "Predict for these features: 5,2 or a=5,b=2", "VALUES"},
        {"plot", 0, 0, OPTION_TEXT, &options->plot_path, "Draw the data and the fit", "OUT.svg"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &options->json, "Report as JSON", nullptr},
        {G_OPTION_REMAINING, 0, 0, OPTION_TEXTS, &options->paths, nullptr, "FILE.csv"},
        G_OPTION_ENTRY_NULL,
    };
    g_autofree char *models = problem_describe_models();
    g_autofree char *description =
        g_strconcat("Models and their parameters:\n", models, "\n" EXAMPLES, nullptr);
    const struct table_command command = {"aerostat fit", SUMMARY, description, entries};
    bool parsed = table_parse_command(&command, argv, &options->style, error) &&
                  read_parameters(&parameters, options, error) && read_recency(options, error) &&
                  check(options, error);
    g_strfreev(parameters.assignments);
    g_free(parameters.floor);
    return parsed;
}

void fit_options_clear(struct fit_options *options)
{
    g_strfreev(options->paths);
    g_free(options->target);
    g_strfreev(options->features);
    g_free(options->weights);
    g_free(options->recency);
    g_free(options->model);
    json_decref(options->params);
    g_strfreev(options->queries);
    g_free(options->plot_path);
}
