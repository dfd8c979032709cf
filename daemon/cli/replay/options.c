#include "cli/replay/options.h"

#include "cli/table_command.h"
#include "control/units.h"

#include <string.h>

#define SUMMARY                                                                                   \
    "Runs the daemon's own controller over recorded memory use, one row a tick, and reports\n"    \
    "the memory saved, the shortfalls and the resizes. FILE is a recording or its directory, a\n" \
    "CSV (time,used_mib,max_mib, or an export), a Prometheus range query's JSON, Proxmox's\n"     \
    "rrddata, or the output of `sadf -d -- -r`. \"-\" is standard input."

#define EXAMPLES                                                               \
    "Examples:\n"                                                              \
    "  aerostat replay /var/lib/aerostat/record/*\n"                           \
    "  aerostat replay web1.csv --set floor=1G --compare --plot web1.svg\n"    \
    "  aerostat replay grafana.csv --used-column web1 --unit bytes --max 8G\n" \
    "  sadf -d -- -r ALL | aerostat replay -\n"

struct unit_options {
    char *time_unit;
    char *unit;
    char *maximum;
};

static bool read_units(const struct unit_options *given, struct trace_options *trace,
                       GError **error)
{
    if (g_strcmp0(given->time_unit, "s") == 0)
        trace->style.time_unit = TIME_UNIT_SECONDS;
    else if (g_strcmp0(given->time_unit, "ms") == 0)
        trace->style.time_unit = TIME_UNIT_MILLISECONDS;
    else if (g_strcmp0(given->time_unit, "days") == 0)
        trace->style.time_unit = TIME_UNIT_DAYS;
    else if (given->time_unit)
        return input_fail(error, "--time-unit takes s, ms or days");
    if (given->unit) {
        trace->unit_bytes = strcmp(given->unit, "fraction") == 0
                                ? UNIT_FRACTION
                                : unit_bytes(given->unit, trace->si);
        if (trace->unit_bytes == 0)
            return input_fail(
                error, "--unit takes bytes, KiB, MiB, GiB, TiB, percent or fraction, not \"%s\"",
                given->unit);
    }
    if (given->maximum) {
        struct number number;
        if (number_parse(given->maximum, '.', &number) && number.value > 0)
            trace->maximum_bytes = number.value * unit_bytes(number.unit, false);
        if (trace->maximum_bytes < (double)MIB || trace->maximum_bytes > (double)LARGEST_SIZE_BYTES)
            return input_fail(error, "--max takes a size from 1M to 64T, such as 8G, not \"%s\"",
                              given->maximum);
    }
    return true;
}

static bool check(const struct replay_options *options, GError **error)
{
    if (!options->paths)
        return input_fail(error, "give a file to replay");
    if (options->trace.used_column && options->trace.available_column)
        return input_fail(error, "give --used-column or --available-column, not both");
    int writers = (g_strcmp0(options->series_path, "-") == 0) +
                  (g_strcmp0(options->plot_path, "-") == 0) + options->json;
    return writers <= 1 ||
           input_fail(error, "only one of --series, --plot and --json can use standard output");
}

bool replay_options_parse(struct replay_options *options, char **argv, GError **error)
{
    *options = (struct replay_options){};
    struct trace_options *trace = &options->trace;
    struct unit_options units = {};
    const GOptionEntry entries[] = {
        {"config", 'c', 0, OPTION_TEXT, &options->config_path,
         "Take settings from FILE, not the defaults", "FILE"},
        {"set", 0, 0, OPTION_TEXTS, &options->overrides, "Override a setting; see aerostatd --help",
         "KEY=VALUE"},
        {"series", 0, 0, OPTION_TEXT, &options->series_path,
         "Write each row's target; a directory for several traces", "OUT.csv"},
        {"plot", 0, 0, OPTION_TEXT, &options->plot_path,
         "Draw use, target and floor; a directory for several traces", "OUT.svg"},
        {"compare", 0, 0, G_OPTION_ARG_NONE, &options->compare_peers,
         "Compare with other managers' sizing rules", nullptr},
        {"compare-models", 0, 0, G_OPTION_ARG_NONE, &options->compare_models,
         "Compare all of aerostat's models", nullptr},
        {"json", 0, 0, G_OPTION_ARG_NONE, &options->json, "Report as JSON", nullptr},
        {"time-column", 0, 0, OPTION_TEXT, &trace->time_column,
         "The column of times, by name or number", "COLUMN"},
        {"used-column", 0, 0, OPTION_TEXT, &trace->used_column, "The column of memory in use",
         "COLUMN"},
        {"available-column", 0, 0, OPTION_TEXT, &trace->available_column,
         "Or the column of memory available", "COLUMN"},
        {"max-column", 0, 0, OPTION_TEXT, &trace->maximum_column, "The column of the VM's size",
         "COLUMN"},
        {"max", 0, 0, OPTION_TEXT, &units.maximum, "The VM's size, such as 8G", "SIZE"},
        {"unit", 0, 0, OPTION_TEXT, &units.unit,
         "Of bare numbers: bytes, KiB, MiB, GiB, TiB, percent or fraction", "UNIT"},
        {"time-unit", 0, 0, OPTION_TEXT, &units.time_unit,
         "Of numeric times; days as a spreadsheet counts them", "s|ms|days"},
        {"si", 0, 0, G_OPTION_ARG_NONE, &trace->si,
         "Read the file's kB, MB and GB as powers of 1,000", nullptr},
        {"vm", 0, 0, OPTION_TEXT, &trace->vm, "Of a file with several VMs, read this one", "NAME"},
        {"vm-column", 0, 0, OPTION_TEXT, &trace->vm_column, "The column of VMs' names, or \"none\"",
         "COLUMN"},
        {"keep-order", 0, 0, G_OPTION_ARG_NONE, &trace->keep_order,
         "Do not sort rows that are out of order", nullptr},
        {G_OPTION_REMAINING, 0, 0, OPTION_TEXTS, &options->paths, nullptr, "FILE..."},
        G_OPTION_ENTRY_NULL,
    };
    const struct table_command command = {"aerostat replay", SUMMARY, EXAMPLES, entries};
    bool parsed = table_parse_command(&command, argv, &trace->style, error) &&
                  read_units(&units, trace, error) && check(options, error);
    g_free(units.time_unit);
    g_free(units.unit);
    g_free(units.maximum);
    return parsed;
}

void replay_options_clear(struct replay_options *options)
{
    g_strfreev(options->paths);
    g_free(options->config_path);
    g_strfreev(options->overrides);
    g_free(options->series_path);
    g_free(options->plot_path);
    g_free(options->trace.time_column);
    g_free(options->trace.used_column);
    g_free(options->trace.available_column);
    g_free(options->trace.maximum_column);
    g_free(options->trace.vm_column);
    g_free(options->trace.vm);
}
