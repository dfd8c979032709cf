#include "workers/workers.h"

#include <sys/eventfd.h>
#include <unistd.h>

#define CLOSING_PATIENCE_US (300 * G_TIME_SPAN_MILLISECOND)

struct workers {
    GThreadPool *threads;
    int wake_fd;
    struct event *woken;

    GMutex lock; /* of the rest */
    GCond idle;
    GQueue finished;
    unsigned unfinished;
    gboolean closed;
};

struct workers *workers_ref(struct workers *workers)
{
    return g_atomic_rc_box_acquire(workers);
}

static void clear(void *data)
{
    struct workers *workers = data;
    close(workers->wake_fd);
    g_mutex_clear(&workers->lock);
    g_cond_clear(&workers->idle);
}

void workers_unref(void *workers)
{
    g_atomic_rc_box_release_full(workers, clear);
}

void workers_post(struct workers *workers, struct job *job)
{
    g_mutex_lock(&workers->lock);
    gboolean closed = workers->closed;
    if (!closed)
        g_queue_push_tail(&workers->finished, job);
    g_mutex_unlock(&workers->lock);
    if (closed)
        job->free(job);
    else
        eventfd_write(workers->wake_fd, 1);
}

static void work(void *data, void *context)
{
    struct job *job = data;
    struct workers *workers = context;
    job->run(job);
    workers_post(workers, job);

    g_mutex_lock(&workers->lock);
    workers->unfinished--;
    g_cond_signal(&workers->idle);
    g_mutex_unlock(&workers->lock);
    workers_unref(workers);
}

static GQueue take_finished(struct workers *workers)
{
    g_mutex_lock(&workers->lock);
    GQueue finished = workers->finished;
    g_queue_init(&workers->finished);
    g_mutex_unlock(&workers->lock);
    return finished;
}

/* Returns whether there were any. */
static bool finish_jobs(struct workers *workers)
{
    GQueue finished = take_finished(workers);
    bool any = finished.length > 0;
    for (struct job *job; (job = g_queue_pop_head(&finished));) {
        if (job->finish)
            job->finish(job);
        job->free(job);
    }
    return any;
}

static void on_woken(evutil_socket_t fd, short, void *context)
{
    eventfd_t count;
    eventfd_read(fd, &count);
    finish_jobs(context);
}

struct workers *workers_open(struct event_base *loop, int most_threads)
{
    struct workers *workers = g_atomic_rc_box_new0(struct workers);
    g_mutex_init(&workers->lock);
    g_cond_init(&workers->idle);
    workers->threads = g_thread_pool_new(work, workers, most_threads, FALSE, nullptr);
    workers->wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    workers->woken = event_new(loop, workers->wake_fd, EV_READ | EV_PERSIST, on_woken, workers);
    event_add(workers->woken, nullptr);
    return workers;
}

void workers_submit(struct workers *workers, struct job *job)
{
    g_mutex_lock(&workers->lock);
    workers->unfinished++;
    g_mutex_unlock(&workers->lock);
    g_thread_pool_push(workers_ref(workers)->threads, job, nullptr);
}

void workers_hurry(struct workers *workers, struct job *job)
{
    g_thread_pool_move_to_front(workers->threads, job);
}

unsigned workers_backlog(struct workers *workers)
{
    g_mutex_lock(&workers->lock);
    unsigned count = workers->unfinished;
    g_mutex_unlock(&workers->lock);
    return count;
}

static bool wait_until_idle(struct workers *workers, gint64 deadline_us)
{
    g_mutex_lock(&workers->lock);
    while (workers->unfinished > 0 &&
           g_cond_wait_until(&workers->idle, &workers->lock, deadline_us))
        ;
    bool idle = workers->unfinished == 0;
    g_mutex_unlock(&workers->lock);
    return idle;
}

bool workers_drain(struct workers *workers, double patience_s)
{
    gint64 deadline_us = g_get_monotonic_time() + (gint64)(patience_s * G_USEC_PER_SEC);
    for (;;) {
        bool idle = wait_until_idle(workers, deadline_us);
        if (!finish_jobs(workers) || !idle)
            return idle;
    }
}

void workers_close(struct workers *workers)
{
    g_mutex_lock(&workers->lock);
    workers->closed = TRUE;
    g_mutex_unlock(&workers->lock);
    wait_until_idle(workers, g_get_monotonic_time() + CLOSING_PATIENCE_US);

    GQueue finished = take_finished(workers);
    for (struct job *job; (job = g_queue_pop_head(&finished));)
        job->free(job);
    g_thread_pool_free(workers->threads, FALSE, FALSE);
    event_free(workers->woken);
    workers_unref(workers);
}
