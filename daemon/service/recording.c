#include "service/recording.h"

#include "service/managed_vm.h"
#include "service/troubles.h"
#include "trace/recorder.h"
#include "workers/workers.h"

#define MOST_WAITING_ROWS 16384
#define MOST_WAITING_TICKS 256
#define CLOSING_PATIENCE_S 2.0

static const char subject[] = "record_dir";

/* Reference-counted, as a job that hangs outlives the recording. Only jobs touch `recorder`. */
struct destination {
    char *directory;
    int64_t limit_bytes;
    struct recorder *recorder;
};

struct recording {
    struct troubles *troubles;
    struct workers *workers;
    struct destination *destination;
    uint64_t dropped_rows;
    bool has_failed; /* the last write */
};

/* One tick's rows. */
struct write_job {
    struct job job;
    struct recording *recording;
    struct destination *destination;
    GArray *rows; /* of struct recorded_row; null to close the recorder */
    GStringChunk *texts;
    unsigned dropped_rows;
    GError *error;
};

static void clear_destination(void *data)
{
    struct destination *destination = data;
    recorder_close(destination->recorder);
    g_free(destination->directory);
}

static void run_write(struct job *job)
{
    struct write_job *write = JOB_OWNER(job, struct write_job);
    struct destination *destination = write->destination;
    if (!write->rows) {
        g_clear_pointer(&destination->recorder, recorder_close);
        return;
    }
    if (!destination->recorder)
        destination->recorder =
            recorder_open(destination->directory, destination->limit_bytes, &write->error);
    for (unsigned i = 0; i < write->rows->len; i++)
        write->dropped_rows += !destination->recorder ||
                               !recorder_add(destination->recorder,
                                             &g_array_index(write->rows, struct recorded_row, i));
    if (destination->recorder)
        recorder_flush(destination->recorder, &write->error);
}

static void finish_write(struct job *job)
{
    const struct write_job *write = JOB_OWNER(job, struct write_job);
    struct recording *recording = write->recording;
    recording->dropped_rows += write->dropped_rows;
    /* The first cause stands while it lasts, as each failure names another file. */
    bool is_known =
        recording->has_failed && g_hash_table_contains(recording->troubles->problems, subject);
    if (write->error && !is_known)
        troubles_set(recording->troubles, subject, write->error->message);
    else if (!write->error && write->rows && workers_backlog(recording->workers) <= 1)
        troubles_set(recording->troubles, subject, nullptr);
    recording->has_failed = write->error != nullptr;
}

static void free_write(struct job *job)
{
    struct write_job *write = JOB_OWNER(job, struct write_job);
    g_atomic_rc_box_release_full(write->destination, clear_destination);
    g_clear_pointer(&write->rows, g_array_unref);
    g_clear_pointer(&write->texts, g_string_chunk_free);
    g_clear_error(&write->error);
    g_free(write);
}

static void submit(struct recording *recording, GArray *rows, GStringChunk *texts)
{
    struct write_job *write = g_new(struct write_job, 1);
    *write = (struct write_job){.job = {run_write, finish_write, free_write},
                                .recording = recording,
                                .destination = g_atomic_rc_box_acquire(recording->destination),
                                .rows = rows,
                                .texts = texts};
    workers_submit(recording->workers, &write->job);
}

void recording_tick(struct recording *recording, const GPtrArray *vms)
{
    unsigned waiting_ticks = workers_backlog(recording->workers);
    if (waiting_ticks >= MOST_WAITING_TICKS || waiting_ticks * vms->len >= MOST_WAITING_ROWS) {
        recording->dropped_rows += vms->len;
        troubles_set(recording->troubles, subject, "its disk is too slow, so rows are dropped");
        return;
    }

    double unix_time_s = (double)g_get_real_time() / G_USEC_PER_SEC;
    GArray *rows = g_array_sized_new(FALSE, FALSE, sizeof(struct recorded_row), vms->len);
    GStringChunk *texts = g_string_chunk_new(1024);
    for (unsigned i = 0; i < vms->len; i++) {
        const struct managed_vm *vm = vms->pdata[i];
        struct recorded_row row = {
            .vm_key = g_string_chunk_insert(texts, vm->source->key),
            .vm_name = g_string_chunk_insert(texts, vm->source->name),
            .unix_time_s = unix_time_s,
            .need_bytes = guest_report(vm->guest).peak_need_bytes,
            .maximum_bytes = max_bytes(vm->facts.configured_bytes, vm->policy.ceiling_bytes)};
        if (row.need_bytes != UNKNOWN)
            g_array_append_val(rows, row);
    }
    submit(recording, rows, texts);
}

struct recording *recording_configure(struct recording *current, const struct daemon *daemon)
{
    const struct daemon_settings *settings = config_daemon(daemon->config);
    if (current && g_strcmp0(current->destination->directory, settings->record_dir) == 0 &&
        current->destination->limit_bytes == settings->record_limit_bytes)
        return current;
    recording_close(current);
    troubles_set(daemon->troubles, subject, nullptr);
    if (!settings->record_dir)
        return nullptr;

    struct destination *destination = g_atomic_rc_box_new0(struct destination);
    destination->directory = g_strdup(settings->record_dir);
    destination->limit_bytes = settings->record_limit_bytes;
    struct recording *recording = g_new(struct recording, 1);
    *recording = (struct recording){.troubles = daemon->troubles,
                                    .workers = workers_open(daemon->loop, 1),
                                    .destination = destination};
    return recording;
}

void recording_close(struct recording *recording)
{
    if (!recording)
        return;
    submit(recording, nullptr, nullptr);
    workers_drain(recording->workers, CLOSING_PATIENCE_S);
    workers_close(recording->workers);
    g_atomic_rc_box_release_full(recording->destination, clear_destination);
    g_free(recording);
}

uint64_t recording_dropped_rows(const struct recording *recording)
{
    return recording ? recording->dropped_rows : 0;
}
