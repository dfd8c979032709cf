/* Runs blocking calls on threads, and hands their results back to the event loop. */
#pragma once

#include <event2/event.h>
#include <glib.h>

/* The first member of each job's own structure. */
struct job {
    void (*run)(struct job *job);    /* on a worker; may block for ever */
    void (*finish)(struct job *job); /* on the loop, unless the workers were closed first */
    void (*free)(struct job *job);   /* on any thread */
};

struct workers;

struct workers *workers_open(struct event_base *loop, int most_threads);

/* Waits only briefly: a job that hangs is left behind, and frees itself if it ever returns. */
void workers_close(struct workers *workers);

void workers_submit(struct workers *workers, struct job *job);

/* Puts a job that was just submitted ahead of those that wait for a thread. */
void workers_hurry(struct workers *workers, struct job *job);

/* From any thread that holds a reference: finishes a job that has nothing to run. */
void workers_post(struct workers *workers, struct job *job);

struct workers *workers_ref(struct workers *workers);
void workers_unref(void *workers);
