/* How often the sizes from `report` and `fits` are exceeded, beside simpler rules that are scaled
 * to the same total memory. It learns from ten days, and is judged on the next four. As those
 * counts are small, it then rotates the days, so that each run of four is judged in turn.
 *
 *     bench_sizing TRACE_FOLDER [GLOB]
 *
 * Each trace is one VM: a header, then "time,used_mib,max_mib" every five minutes. */
#include "history/fits.h"
#include "history/report.h"
#include "history/sizing.h"

#include <glob.h>
#include <stdio.h>
#include <unistd.h>

constexpr int ROW_S = 300;
constexpr int HOUR_ROWS = HOUR_S / ROW_S;
constexpr int DAY_ROWS = DAY_S / ROW_S;
constexpr int LEARNED_DAYS = 10;
constexpr int LEARNED_ROWS = LEARNED_DAYS * DAY_ROWS;
constexpr int DAYS = 14;
constexpr int ROWS = DAYS * DAY_ROWS;
constexpr int TOTALS = 7;
constexpr int VPA_DAYS = 8;
constexpr int HOSTS = 200;
constexpr int VMS_A_HOST = 10;

#define START_S (INT64_C(20000) * DAY_S)
#define END_S (START_S + (int64_t)LEARNED_DAYS * DAY_S - 1)
#define HEADROOM_BYTES (128 * MIB)

enum rule {
    AEROSTAT,
    PEAK,
    VPA,
    NO_REGRESSION,
    RULE_COUNT
};

/* A VM, or the sum of a host's VMs. */
struct subject {
    char key[16];
    double used_mib[ROWS];
    double maximum_mib;
    double size_mib[RULE_COUNT];
};

/* Element 0 is at aerostat's own total, and the others are at `totals`. */
struct score {
    double own_total; /* over the sum of peaks */
    size_t rows[TOTALS][RULE_COUNT];
    size_t days[TOTALS][RULE_COUNT];
};

struct contest {
    const char *title;
    double totals[TOTALS - 1]; /* over the sum of peaks */
    struct score in_order;
    struct score rotated;
};

static double peak_mib(const struct subject *subject, size_t first, size_t count)
{
    double peak = 0;
    for (size_t i = first; i < first + count; i++)
        peak = fmax(peak, subject->used_mib[i]);
    return peak;
}

static double mean_daily_peak_mib(const struct subject *vm)
{
    double sum_mib = 0;
    for (size_t day = 0; day < LEARNED_DAYS; day++)
        sum_mib += peak_mib(vm, day * DAY_ROWS, DAY_ROWS);
    return sum_mib / LEARNED_DAYS;
}

/* The 90th percentile of eight daily peaks, with a half-life of a day. */
static double vpa_mib(const struct subject *vm)
{
    double peaks_mib[VPA_DAYS];
    for (size_t age = 0; age < VPA_DAYS; age++)
        peaks_mib[age] = peak_mib(vm, (LEARNED_DAYS - 1 - age) * DAY_ROWS, DAY_ROWS);
    double percentile_mib = INFINITY;
    for (size_t i = 0; i < VPA_DAYS; i++) {
        double below = 0;
        for (size_t age = 0; age < VPA_DAYS; age++)
            below += peaks_mib[age] <= peaks_mib[i] ? exp2(-(double)age) : 0;
        if (below >= 0.9 * (2 - exp2(1 - VPA_DAYS)))
            percentile_mib = fmin(percentile_mib, peaks_mib[i]);
    }
    return percentile_mib;
}

static void read_trace(const char *path, struct subject *vm)
{
    g_autofree char *text = nullptr;
    g_auto(GStrv) lines =
        g_file_get_contents(path, &text, nullptr, nullptr) ? g_strsplit(text, "\n", 0) : nullptr;
    if (!lines || g_strv_length(lines) <= ROWS)
        g_error("%s: expected a header and %d rows", path, ROWS);
    for (size_t i = 0; i < ROWS; i++) {
        g_auto(GStrv) cells = g_strsplit(lines[i + 1], ",", 0);
        if (g_strv_length(cells) != 3)
            g_error("%s:%zu: expected time,used_mib,max_mib", path, i + 2);
        vm->used_mib[i] = g_ascii_strtod(cells[1], nullptr);
        vm->maximum_mib = fmax(vm->maximum_mib, g_ascii_strtod(cells[2], nullptr));
    }
}

static struct vm_reading reading_of(const struct subject *vm, size_t row)
{
    return (struct vm_reading){.yield = YIELD_ALWAYS,
                               .configured_bytes = (int64_t)vm->maximum_mib * MIB,
                               .headroom_bytes = HEADROOM_BYTES,
                               .need_bytes = (int64_t)vm->used_mib[row] * MIB};
}

static void record(struct store *store, struct subject *vms, size_t count)
{
    g_autofree struct batch_row *rows = g_new(struct batch_row, count);
    for (size_t first = 0; first < LEARNED_ROWS; first += HOUR_ROWS) {
        for (size_t i = 0; i < count; i++) {
            rows[i] = (struct batch_row){
                {vms[i].key, vms[i].key, vms[i].maximum_mib, vms[i].maximum_mib}, blank_period()};
            for (size_t row = first; row < first + HOUR_ROWS; row++) {
                struct vm_reading reading = reading_of(&vms[i], row);
                struct period period = vm_period(&reading, &reading.harm, false, ROW_S);
                period_merge(&rows[i].period, &period);
            }
        }
        if (!store_add(store, rows, count, START_S + (int64_t)first * ROW_S, nullptr))
            g_error("cannot write the history");
    }
}

static json_t *parsed(GString *text)
{
    json_t *document = json_loads(text->str, 0, nullptr);
    g_string_free(text, TRUE);
    return document;
}

static double mib_of(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key)) / MIB;
}

static void size_vms(struct store *store, struct subject *vms, size_t count)
{
    json_auto_t *report =
        parsed(compose_report(store, &(struct report_query){END_S, DAY_S, false}, nullptr));
    for (size_t i = 0; i < count; i++) {
        const json_t *vm = json_array_get(json_object_get(report, "vms"), i);
        double *size_mib = vms[i].size_mib;
        size_mib[AEROSTAT] = mib_of(json_object_get(vm, "forecast"), "recommended_bytes");
        size_mib[PEAK] = peak_mib(&vms[i], 0, LEARNED_ROWS);
        size_mib[VPA] = vpa_mib(&vms[i]);
        size_mib[NO_REGRESSION] = size_for_peaks_mib(mean_daily_peak_mib(&vms[i]), size_mib[PEAK]);
    }
}

static void size_host(struct store *store, struct subject *vms, size_t count, GRand *random,
                      struct subject *host)
{
    struct running_vm running[VMS_A_HOST];
    size_t taken = 0;
    double hourly_mib[LEARNED_ROWS / HOUR_ROWS] = {};
    for (size_t i = 0; i < count; i++) {
        if (g_rand_double(random) * (double)(count - i) >= (double)(VMS_A_HOST - taken))
            continue;
        running[taken++] = (struct running_vm){vms[i].key, reading_of(&vms[i], 0)};
        for (size_t row = 0; row < ROWS; row++)
            host->used_mib[row] += vms[i].used_mib[row];
        for (size_t hour = 0; hour < G_N_ELEMENTS(hourly_mib); hour++)
            hourly_mib[hour] +=
                peak_mib(&vms[i], hour * HOUR_ROWS, HOUR_ROWS) + to_mib(HEADROOM_BYTES);
        host->size_mib[PEAK] += vms[i].size_mib[PEAK];
        host->size_mib[VPA] += vms[i].size_mib[VPA];
    }
    for (size_t hour = 0; hour < G_N_ELEMENTS(hourly_mib); hour++)
        host->size_mib[NO_REGRESSION] = fmax(host->size_mib[NO_REGRESSION], hourly_mib[hour]);
    struct fits_query query = {
        .wall_s = END_S, .size_bytes = GIB, .vms = running, .vm_count = taken};
    json_auto_t *answer = parsed(compose_fits(store, &query, nullptr));
    host->size_mib[AEROSTAT] = mib_of(answer, "coinciding_peak_bytes");
}

static double total_mib(const struct subject *subjects, size_t count, enum rule rule)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += subjects[i].size_mib[rule];
    return total;
}

static void count_exceeded(const struct subject *subject, double size_mib, size_t *rows,
                           size_t *days)
{
    for (size_t row = LEARNED_ROWS; row < ROWS; row++) {
        *rows += subject->used_mib[row] > size_mib;
        *days += row % DAY_ROWS == 0 && peak_mib(subject, row, DAY_ROWS) > size_mib;
    }
}

static void judge(struct contest *contest, const struct subject *subjects, size_t count,
                  bool is_in_order)
{
    struct score *score = &contest->rotated;
    double peaks_mib = total_mib(subjects, count, PEAK);
    double own_total = total_mib(subjects, count, AEROSTAT) / peaks_mib;
    for (size_t at = 0; at < TOTALS; at++) {
        double wanted_mib = (at ? contest->totals[at - 1] : own_total) * peaks_mib;
        for (enum rule rule = 0; rule < RULE_COUNT; rule++) {
            double scale = wanted_mib / total_mib(subjects, count, rule);
            for (size_t i = 0; i < count; i++)
                count_exceeded(&subjects[i], scale * subjects[i].size_mib[rule],
                               &score->rows[at][rule], &score->days[at][rule]);
        }
    }
    score->own_total += own_total / DAYS;
    if (is_in_order) {
        contest->in_order = *score;
        contest->in_order.own_total = own_total;
    }
}

static void print_score(const struct contest *contest, const char *judged,
                        const struct score *score)
{
    printf("\n%s, judged on %s\n%-12s%18s%18s%18s%18s\n", contest->title, judged, "Total/peaks",
           "aerostat", "peak + percentage", "VPA's rule", "no regression");
    for (size_t at = 0; at < TOTALS; at++) {
        printf("%.2f %-7s", at ? contest->totals[at - 1] : score->own_total, at ? "" : "(own)");
        for (enum rule rule = 0; rule < RULE_COUNT; rule++)
            printf("%11zu (%4zu)", score->rows[at][rule], score->days[at][rule]);
        putchar('\n');
    }
}

/* Gives every VM its sizes, and returns the hosts with theirs. */
static struct subject *learn(struct subject *vms, size_t count)
{
    g_autofree char *path = nullptr;
    close(g_file_open_tmp("aerostat-XXXXXX.db", &path, nullptr));
    g_autoptr(history_store) store = store_open_to_write(path, nullptr);
    record(store, vms, count);
    size_vms(store, vms, count);

    struct subject *hosts = g_new0(struct subject, HOSTS);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < HOSTS; i++)
        size_host(store, vms, count, random, &hosts[i]);
    unlink(path);
    return hosts;
}

static void move_first_day_to_end(struct subject *vm)
{
    double first_mib[DAY_ROWS];
    memcpy(first_mib, vm->used_mib, sizeof first_mib);
    memmove(vm->used_mib, vm->used_mib + DAY_ROWS, sizeof vm->used_mib - sizeof first_mib);
    memcpy(vm->used_mib + ROWS - DAY_ROWS, first_mib, sizeof first_mib);
}

static void compare(struct subject *vms, size_t count)
{
    struct contest contests[] = {
        {.title = "Recommended sizes", .totals = {1, 1.05, 1.1, 1.15, 1.2, 1.3}},
        {.title = "What `fits` plans", .totals = {0.55, 0.6, 0.65, 0.7, 0.75, 0.8}},
    };
    for (size_t shift = 0; shift < DAYS; shift++) {
        g_autofree struct subject *hosts = learn(vms, count);
        judge(&contests[0], vms, count, shift == 0);
        judge(&contests[1], hosts, HOSTS, shift == 0);
        for (size_t i = 0; i < count; i++)
            move_first_day_to_end(&vms[i]);
    }
    printf("Rows (and days) above the size, for %zu VMs and for %d hosts with %d of them each\n",
           count, HOSTS, VMS_A_HOST);
    for (size_t i = 0; i < G_N_ELEMENTS(contests); i++) {
        print_score(&contests[i], "the last four days", &contests[i].in_order);
        print_score(&contests[i], "every four days in turn", &contests[i].rotated);
    }
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        printf("Skipped: it needs a folder of traces. Run %s FOLDER [GLOB].\n", argv[0]);
        return 0;
    }
    g_autofree char *pattern = g_build_filename(argv[1], argc > 2 ? argv[2] : "*.csv", nullptr);
    glob_t found;
    if (glob(pattern, 0, nullptr, &found) != 0)
        g_error("no file matches %s", pattern);
    g_autofree struct subject *vms = g_new0(struct subject, found.gl_pathc);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        g_snprintf(vms[i].key, sizeof vms[i].key, "vm%zu", i);
        read_trace(found.gl_pathv[i], &vms[i]);
    }

    compare(vms, found.gl_pathc);
    globfree(&found);
    return 0;
}
