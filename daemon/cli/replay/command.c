/* `aerostat replay`: reads each trace, replays it, writes its files and reports on all. */
#include "cli/commands.h"
#include "cli/output_file.h"
#include "cli/replay/options.h"
#include "cli/replay/report.h"
#include "cli/replay/sources.h"
#include "cli/table_command.h"
#include "trace/recording_name.h"

#include <string.h>

struct job {
    const struct replay_options *options;
    const struct config *config;
    GHashTable *protected_files;
    GHashTable *stems_in_use;
    GPtrArray *results;
    struct progress progress;
    const struct source *source;
};

struct output {
    char *path;
    FILE *file; /* Null if not asked for */
};

static bool is_single_file(const char *path)
{
    return path && !g_file_test(path, G_FILE_TEST_IS_DIR);
}

static bool check_room_for_several(const struct replay_options *options, GError **error)
{
    if (!is_single_file(options->series_path) && !is_single_file(options->plot_path))
        return true;
    return input_fail(error, "for several traces, %s takes an existing directory",
                      is_single_file(options->series_path) ? "--series" : "--plot");
}

/* For a trace's files in an output directory: its VM's name, made safe and unique. */
static const char *claim_stem(struct job *job, const char *vm_name)
{
    g_autofree char *plain = recording_stem(vm_name);
    char *stem = g_strdup(plain);
    for (guint place = job->results->len + 1; g_hash_table_contains(job->stems_in_use, stem);
         place++) {
        g_free(stem);
        stem = g_strdup_printf("%s-%u", plain, place);
    }
    g_hash_table_add(job->stems_in_use, stem);
    return stem;
}

static bool open_output(struct job *job, const char *given, const char *stem, const char *extension,
                        struct output *output, GError **error)
{
    if (!given)
        return true;
    output->path =
        is_single_file(given) ? g_strdup(given) : g_strconcat(given, "/", stem, extension, nullptr);
    output->file = output_open(output->path, job->protected_files, error);
    return output->file != nullptr;
}

/* Keeps an earlier error. */
static bool close_output(struct output *output, bool done, GError **error)
{
    g_autofree char *path = output->path;
    return (!output->file || output_close(output->file, path, done ? error : nullptr)) && done;
}

static bool replay_with_outputs(struct job *job, const struct replay_subject *subject,
                                struct result *result, GError **error)
{
    const char *stem = claim_stem(job, subject->vm_name);
    struct output series = {};
    struct output plot = {};
    bool done = open_output(job, job->options->series_path, stem, ".series.csv", &series, error) &&
                open_output(job, job->options->plot_path, stem, ".svg", &plot, error);
    if (done) {
        struct chart *chart = plot.file ? chart_new(subject->trace) : nullptr;
        result_replay(result, subject, series.file, chart, &job->progress);
        if (chart) {
            chart_write(chart, result->name, &result->score, plot.file);
            chart_free(chart);
        }
    }
    return close_output(&plot, close_output(&series, done, error), error);
}

static bool take_trace(void *context, const struct trace *trace, GError **error)
{
    struct job *job = context;
    if (job->results->len > 0 && !check_room_for_several(job->options, error)) {
        g_prefix_error(error, "holds several series; pick one with --vm, or, ");
        return false;
    }
    const struct source *source = job->source;
    struct replay_subject subject = {trace, job->config,
                                     trace->label ? trace->label : source->vm_name};
    g_autofree char *name = trace->label ? g_strdup_printf("%s (%s)", source->name, trace->label)
                                         : g_strdup(source->name);
    struct result *result = result_new(name);
    if (!replay_with_outputs(job, &subject, result, error)) {
        result_free(result);
        return false;
    }
    if (job->options->compare_peers)
        result_compare_peers(result, &subject, &job->progress);
    if (job->options->compare_models)
        result_compare_models(result, &subject, &job->progress);
    g_ptr_array_add(job->results, result);
    return true;
}

static void show_reading(void *context, double share_read)
{
    progress_show(&((struct job *)context)->progress, "reading", share_read);
}

static GHashTable *protect_inputs(const struct replay_options *options, const GPtrArray *sources)
{
    GHashTable *inputs = protected_files_new();
    if (options->config_path)
        protect_file(inputs, options->config_path);
    for (guint i = 0; i < sources->len; i++) {
        const struct source *source = sources->pdata[i];
        for (guint j = 0; j < source->paths->len; j++)
            protect_file(inputs, source->paths->pdata[j]);
    }
    return inputs;
}

/* One bad file does not keep the others from being reported. */
static int replay_all(const struct replay_options *options, const struct config *config,
                      const GPtrArray *sources)
{
    g_autoptr(GHashTable) files = protect_inputs(options, sources);
    g_autoptr(GHashTable) stems = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func(result_free);
    struct job job = {.options = options,
                      .config = config,
                      .protected_files = files,
                      .stems_in_use = stems,
                      .results = results};
    struct trace_receiver receiver = {take_trace, show_reading, &job};
    progress_init(&job.progress, sources->len);

    int code = EXIT_OK;
    while (job.progress.file < sources->len) {
        job.source = sources->pdata[job.progress.file++];
        g_autoptr(GError) error = nullptr;
        if (!trace_read((const char *const *)job.source->paths->pdata, &options->trace, &receiver,
                        &error)) {
            progress_hide(&job.progress);
            command_complain(error, false);
            code = EXIT_PROBLEM;
        }
    }
    progress_hide(&job.progress);
    bool stdout_taken =
        g_strcmp0(options->series_path, "-") == 0 || g_strcmp0(options->plot_path, "-") == 0;
    if (results->len > 0 && options->json)
        report_json(results);
    else if (results->len > 0)
        report_text(results, stdout_taken ? stderr : stdout);
    return code;
}

static int run(const struct replay_options *options, GError **error)
{
    g_autoptr(GPtrArray) sources = sources_find(options->paths, error);
    if (!sources)
        return EXIT_PROBLEM;
    if (sources->len > 1 && !check_room_for_several(options, error))
        return EXIT_USAGE;
    const char *path = options->config_path ? options->config_path : "/dev/null";
    struct config *config = config_load(path, options->overrides, error);
    if (!config)
        return EXIT_PROBLEM;
    int code = replay_all(options, config, sources);
    config_free(config);
    return code;
}

int command_replay(int, char **argv)
{
    g_autoptr(GError) error = nullptr;
    struct replay_options options;
    int code = replay_options_parse(&options, argv, &error) ? run(&options, &error) : EXIT_USAGE;
    replay_options_clear(&options);
    if (error)
        command_complain(error, code == EXIT_USAGE);
    return code;
}
