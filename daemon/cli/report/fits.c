/* aerostat fits */
#include "cli/commands.h"
#include "cli/operator/client.h"
#include "cli/operator/fields.h"
#include "cli/operator/terminal.h"
#include "cli/report/question.h"
#include "cli/report/words.h"

static G_GNUC_PRINTF(1, 2) void print_assumption(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fputs("- ", stdout);
    print_wrapped(2, text);
}

static void print_assumptions(const json_t *answer)
{
    double forecast_vms = number_of(answer, "forecast_vms");
    double full_vms = number_of(answer, "vms") - forecast_vms;
    bool is_dry_run = json_is_number(json_object_get(answer, "imagined_fits"));
    puts("\nThis assumes:");
    print_assumption("Each new VM uses all of its %s, and no stopped VM starts.",
                     size_of(answer, "size_bytes").text);
    if (text_is(answer, "limit", "host"))
        print_assumption("Each QEMU takes %s itself. The host keeps its reserve, and what else it "
                         "uses now.",
                         size_of(answer, "overhead_bytes").text);
    if (full_vms > 0)
        print_assumption("Running VMs with less than a day of history, or that aerostat may not "
                         "shrink, use their full size. That is %.0f of %.0f.",
                         full_vms, number_of(answer, "vms"));
    if (forecast_vms > 0)
        print_assumption("%s %.0f with history can be shrunk to their working sets and headroom, "
                         "and peak as in the %s recorded, with any steady growth going on as long "
                         "again. Peaks in the same hour coincide, and others may by chance. All "
                         "VMs then come to %s; each at its own peak, to %s; at full size, to %s.",
                         is_dry_run ? "For the imagined count, the" : "The", forecast_vms,
                         span_text(number_of(answer, "history_s")).text,
                         size_of(answer, "coinciding_peak_bytes").text,
                         size_of(answer, "separate_peaks_bytes").text,
                         size_of(answer, "full_sizes_bytes").text);
}

static void print_answer(const json_t *answer)
{
    double count = number_of(answer, "fits");
    printf("%.0f more VM%s of %s fit%s.\n", count, count == 1 ? "" : "s",
           size_of(answer, "size_bytes").text, count == 1 ? "s" : "");
    printf("The %s has %s for VMs, of which the running ones may take %s.\n",
           text_of(answer, "limit"), size_of(answer, "capacity_bytes").text,
           size_of(answer, "planned_bytes").text);
    if (json_is_number(json_object_get(answer, "imagined_fits")))
        printf("This dry run shrinks nothing. Imagined: %.0f would fit if it did.\n",
               number_of(answer, "imagined_fits"));
    print_assumptions(answer);
}

int command_fits(int argc, char **argv)
{
    static const struct setting size_argument = {.name = "SIZE",
                                                 .default_text = "none",
                                                 .kind = VALUE_SIZE,
                                                 .least = MIB,
                                                 .most = LARGEST_SIZE_BYTES};
    const struct usage usage = {
        "Say how many more VMs of that size, such as 4G, fit on this host.\n"
        "The exit code is 1 if none does.",
        TAKES_A_SIZE, nullptr};
    g_auto(command_options) options = {};
    int64_t size_bytes;
    if (!options_parse(&options, &usage, argc, argv) ||
        !parse_amount(&size_argument, options.vm, &size_bytes))
        return EXIT_USAGE;

    g_autoptr(GError) error = nullptr;
    json_auto_t *answer = ask_history(
        &options, json_pack("{ss sI}", "command", "fits", "size_bytes", (json_int_t)size_bytes),
        &error);
    if (!answer)
        return report_error(error);
    if (options.json)
        print_document(answer);
    else
        print_answer(answer);
    return number_of(answer, "fits") > 0 ? EXIT_OK : EXIT_PROBLEM;
}
