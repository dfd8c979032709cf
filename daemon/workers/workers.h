/* Runs blocking calls on threads, and hands their results back to the event loop.
 *
 * All threads come from GLib's one shared pool. Each user opens its own `struct workers`, with its
 * own limit on threads, so jobs that hang hold up only that user's later jobs. */
#pragma once

#include <event2/event.h>
#include <glib.h>

/* The first member of each job's own structure. `run` and `free` may outlive the job's user, so
 * they touch only what the job owns. */
struct job {
    void (*run)(struct job *job);    /* on a worker; may block for ever */
    void (*finish)(struct job *job); /* on the loop, unless the workers were closed; may be null */
    void (*free)(struct job *job);   /* on any thread */
};

/* The structure of that `type` whose member `job` this is. */
#define JOB_OWNER(pointer, type) ((type *)((char *)(pointer) - offsetof(type, job)))

struct workers;

/* With one thread, jobs run and finish in the order in which they were submitted. */
struct workers *workers_open(struct event_base *loop, int most_threads);

/* Waits only briefly: a job that hangs is left behind, and frees itself if it ever returns. */
void workers_close(struct workers *workers);

void workers_submit(struct workers *workers, struct job *job);

/* Puts a job that was just submitted ahead of those that wait for a thread. */
void workers_hurry(struct workers *workers, struct job *job);

/* Jobs that run or wait for a thread. Lets a writer drop work when its disk has stalled. */
unsigned workers_backlog(struct workers *workers);

/* Blocks the loop, so it is for stopping. Runs and finishes every job, including those that a
 * `finish` submits. Returns false if some are left after `patience_s`. */
bool workers_drain(struct workers *workers, double patience_s);

/* From any thread that holds a reference: finishes a job that has nothing to run. */
void workers_post(struct workers *workers, struct job *job);

struct workers *workers_ref(struct workers *workers);
void workers_unref(void *workers);
