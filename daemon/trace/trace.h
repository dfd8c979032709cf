/* One VM's memory use over time, from any of the files that operators have. */
#pragma once

#include "trace/spool.h"
#include "trace/table.h"

#define MOST_TRACE_ROWS 1000000000

/* As the VM column: all rows are of one VM. */
#define NO_VM_COLUMN "none"

/* What is handled, but worth telling. */
enum oddity {
    ODDITY_GAP,
    ODDITY_DUPLICATE,
    ODDITY_DISORDER,
    ODDITY_MISSING_VALUE,
    ODDITY_MISSING_MAXIMUM,
    ODDITY_ABOVE_MAXIMUM,
    ODDITY_MAXIMUM_CHANGED,
    ODDITY_TORN_ROW, /* From here on, the time is that of the row before. */
    ODDITY_SUMMARY_ROW,
    ODDITY_COUNT,
};

struct trace {
    char *label;   /* tells apart the traces of one file; may be null; untrusted */
    char *columns; /* where the figures came from, in words; untrusted */
    struct spool *rows;
    size_t row_count;
    size_t value_count;
    bool in_time_order;
    bool assumed_time_unit;
    bool from_available; /* use is the maximum less the available memory */
    bool use_includes_cache;
    double earliest_s;
    double latest_s;
    double usual_step_s;
    double longest_gap_s;
    double highest_bytes; /* of use and maximum */
    struct trace_row last;
    struct {
        size_t count;
        double first_time_s;
    } oddities[ODDITY_COUNT];
};

/* Null or zero: find it in the file. */
struct trace_options {
    char *time_column;
    char *used_column;
    char *available_column;
    char *maximum_column;
    char *vm_column;
    char *vm;          /* which of a file's VMs to read */
    double unit_bytes; /* of bare numbers; may be a share */
    double maximum_bytes;
    gboolean si;
    gboolean keep_order;
    struct table_style style;
};

struct trace_receiver {
    bool (*take)(void *context, const struct trace *trace, GError **error);
    void (*progress)(void *context, double share_read); /* may be null */
    void *context;
};

/* `paths` ends with null. It is one file, or the files of one recording, oldest first. Each trace
 * in them has at least one value. A reader's error starts with the file's name. */
bool trace_read(const char *const *paths, const struct trace_options *options,
                const struct trace_receiver *receiver, GError **error);

/* Whether a step between two rows leaves rows out. */
bool trace_is_gap(const struct trace *trace, double step_s);
