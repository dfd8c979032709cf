#include "suite.h"
#include "workers/workers.h"

#include <unistd.h>

#define PATIENCE_S 60

struct letter_job {
    struct job job;
    char letter;
    GString *finished;
    struct workers *workers;
    struct letter_job *follower; /* submitted when this one finishes */
    bool hangs;
};

static void run(struct job *job)
{
    while (((struct letter_job *)job)->hangs)
        pause();
}

static void finish(struct job *job)
{
    struct letter_job *done = (struct letter_job *)job;
    g_string_append_c(done->finished, done->letter);
    if (done->follower)
        workers_submit(done->workers, &done->follower->job);
}

static void free_job(struct job *job)
{
    g_free(job);
}

static struct letter_job *new_job(struct workers *workers, GString *finished, char letter)
{
    struct letter_job *job = g_new(struct letter_job, 1);
    *job = (struct letter_job){{run, finish, free_job}, letter, finished, workers, nullptr, false};
    return job;
}

START_TEST(one_thread_keeps_the_order_and_a_drain_runs_what_follows)
{
    struct event_base *loop = event_base_new();
    struct workers *workers = workers_open(loop, 1);
    g_autoptr(GString) finished = g_string_new("");
    for (const char *letter = "abcde"; *letter; letter++) {
        struct letter_job *job = new_job(workers, finished, *letter);
        job->follower = *letter == 'b' ? new_job(workers, finished, 'z') : nullptr;
        workers_submit(workers, &job->job);
    }
    ck_assert(workers_drain(workers, PATIENCE_S));
    ck_assert_str_eq(finished->str, "abcdez");
    ck_assert_uint_eq(workers_backlog(workers), 0);
    workers_close(workers);
    event_base_free(loop);
}

START_TEST(a_hung_job_holds_up_neither_another_user_nor_the_exit)
{
    struct event_base *loop = event_base_new();
    struct workers *stuck = workers_open(loop, 1);
    struct workers *other = workers_open(loop, 1);
    g_autoptr(GString) finished = g_string_new("");
    struct letter_job *hung = new_job(stuck, finished, 'x');
    hung->hangs = true;
    workers_submit(stuck, &hung->job);
    workers_submit(other, &new_job(other, finished, 'a')->job);
    while (finished->len == 0)
        event_base_loop(loop, EVLOOP_ONCE);

    ck_assert(!workers_drain(stuck, 0.01));
    ck_assert_uint_eq(workers_backlog(stuck), 1);
    ck_assert_str_eq(finished->str, "a");
    workers_close(stuck);
    workers_close(other);
    event_base_free(loop);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, one_thread_keeps_the_order_and_a_drain_runs_what_follows);
    tcase_add_test(tests, a_hung_job_holds_up_neither_another_user_nor_the_exit);
}
