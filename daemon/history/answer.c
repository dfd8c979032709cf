#include "history/answer.h"

#include <malloc.h>

/* An atomic rc box: the asker and the worker each hold a reference. */
struct answer {
    struct job job;
    char *path;
    struct report_query report;
    struct fits_query fits;
    GArray *running_vms; /* Null for a report */
    int *open_reports;
    int is_abandoned; /* atomic */
    GString *text;
    GError *damage;

    /* Only the loop touches these. */
    const struct desk *desk;
    bool is_ready;
    void (*ready)(void *context);
    void *context;
};

static GString *error_text(const char *cause)
{
    GString *text = g_string_new(nullptr);
    append_json(text, json_pack("{ss}", "error", cause), 0);
    return g_string_append_c(text, '\n');
}

static GString *compose(const struct answer *answer, struct store *store, GError **error)
{
    return answer->running_vms ? compose_fits(store, &answer->fits, error)
                               : compose_report(store, &answer->report, error);
}

static GString *compose_from_file(const struct answer *answer, GError **error)
{
    g_autoptr(history_store) store = store_open_to_read(answer->path, error);
    return store ? compose(answer, store, error) : nullptr;
}

static void run_answer(struct job *job)
{
    struct answer *answer = (struct answer *)job;
    if (g_atomic_int_get(&answer->is_abandoned))
        return;
    g_autoptr(GError) error = nullptr;
    GString *text = answer->path ? compose_from_file(answer, &error) : nullptr;
    int64_t wall_s = answer->running_vms ? answer->fits.wall_s : answer->report.wall_s;
    if (g_error_matches(error, STORE_ERROR, STORE_DAMAGED) &&
        store_salvage(answer->path, wall_s, &error)) {
        answer->damage = g_steal_pointer(&error);
        text = compose_from_file(answer, &error);
    }
    /* Without history, `fits` counts every VM at its full size, and says so. */
    if (!text && (answer->running_vms || g_error_matches(error, STORE_ERROR, STORE_MISSING))) {
        g_clear_error(&error);
        text = compose(answer, nullptr, &error);
    }
    answer->text = text ? text : error_text(error ? error->message : "history is off");
    malloc_trim(0); /* A report's megabytes would otherwise stay with this thread. */
}

static void finish_answer(struct job *job)
{
    struct answer *answer = (struct answer *)job;
    if (answer->damage && answer->desk->path)
        answer->desk->troubled(answer->desk->context, answer->damage->message);
    answer->is_ready = true;
    if (answer->ready)
        answer->ready(answer->context);
}

static void clear_answer(void *pointer)
{
    struct answer *answer = pointer;
    g_free(answer->path);
    g_clear_error(&answer->damage);
    if (answer->running_vms)
        g_array_unref(answer->running_vms);
    if (answer->text)
        g_string_free(answer->text, TRUE);
    if (answer->open_reports) {
        g_atomic_int_add(answer->open_reports, -1);
        g_atomic_rc_box_release(answer->open_reports);
    }
}

static void release_answer(struct job *job)
{
    g_atomic_rc_box_release_full(job, clear_answer);
}

static struct answer *submit(const struct desk *desk, struct answer *answer)
{
    answer->job = (struct job){run_answer, finish_answer, release_answer};
    answer->desk = desk;
    answer->path = g_strdup(desk->path);
    workers_submit(desk->workers, &((struct answer *)g_atomic_rc_box_acquire(answer))->job);
    return answer;
}

struct answer *answer_refusal(const char *cause)
{
    struct answer *answer = g_atomic_rc_box_new0(struct answer);
    answer->text = error_text(cause);
    answer->is_ready = true;
    return answer;
}

struct answer *answer_report(const struct desk *desk, const struct report_query *query)
{
    struct answer *answer = g_atomic_rc_box_new0(struct answer);
    answer->report = *query;
    answer->open_reports = g_atomic_rc_box_acquire(desk->open_reports);
    g_atomic_int_inc(desk->open_reports);
    return submit(desk, answer);
}

struct answer *answer_fits(const struct desk *desk, const struct fits_query *query, GArray *vms)
{
    struct answer *answer = g_atomic_rc_box_new0(struct answer);
    answer->running_vms = vms;
    answer->fits = *query;
    answer->fits.vms = (const void *)vms->data;
    answer->fits.vm_count = vms->len;
    return submit(desk, answer);
}

const GString *answer_text(const struct answer *answer)
{
    return answer->is_ready ? answer->text : nullptr;
}

void answer_when_ready(struct answer *answer, void (*ready)(void *context), void *context)
{
    answer->ready = ready;
    answer->context = context;
}

void answer_free(struct answer *answer)
{
    if (!answer)
        return;
    answer->ready = nullptr;
    g_atomic_int_set(&answer->is_abandoned, true);
    release_answer(&answer->job);
}
