/* Between trace.c and the reader of each format. */
#pragma once

#include "trace/trace.h"

#define PROXMOX_EXPORT \
    "pvesh get /nodes/NODE/qemu/VMID/rrddata --timeframe week --cf MAX --output-format json"

struct reading {
    const struct trace_options *options;
    const struct trace_receiver *receiver;
    struct input *input;
    bool is_recording;
    bool may_hide_vms;  /* in columns that are not read */
    struct trace trace; /* the one being built */
    size_t finished_count;
};

bool csv_read(struct reading *reading, GError **error);
char sadf_detect(const struct input *input); /* its separator, or 0 */
bool sadf_read(struct reading *reading, char separator, GError **error);
bool json_trace_detect(const struct input *input);
bool json_trace_read(struct reading *reading, GError **error);

/* Fails if an option that names a column of a table or its notation was given. With `has_series`,
 * those that say what a series means are allowed. `format` is for the message. */
bool reading_refuse_table_options(const struct reading *reading, const char *format,
                                  bool has_series, GError **error);

/* Null if a row's sizes are plausible; else a complaint that follows the offending value. */
const char *reading_check_use(double used_bytes);
const char *reading_check_maximum(double maximum_bytes);

/* A row without a maximum (NAN or 0) keeps the last. */
bool reading_add(struct reading *reading, struct trace_row row, GError **error);

void reading_note(struct reading *reading, enum oddity oddity, double time_s);

/* For a format with a VM's name in each row. Sets `ret_wanted`, or fails if VMs get mixed. */
bool reading_select(struct reading *reading, const char *vm, bool *ret_wanted, GError **error);

/* Hands the trace to the receiver, and is ready for another. */
bool reading_finish(struct reading *reading, GError **error);
