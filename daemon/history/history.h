/* The daemon's side of the history. It gathers each tick's readings in memory, and has one worker
 * write them once a minute and answer questions. Nothing here blocks, or fails the caller. */
#pragma once

#include "history/reading.h"

#include <event2/event.h>
#include <glib.h>

struct history;
struct answer;

/* Called on the loop with each problem, and with null after each write that works. */
typedef void history_trouble(void *context, const char *problem);

struct history *history_new(struct event_base *loop, history_trouble *troubled, void *context);

/* Writes what it has gathered, waiting a few seconds at most. */
void history_free(struct history *history);

/* It is off until this gives it a limit above 0. */
void history_configure(struct history *history, const char *folder, int64_t limit_bytes);

/* Once a tick: the host, and then every running VM. Durations come from `now_s`, which never jumps.
 * `wall_s` only says where they are filed. `key` and `name` are printable. */
void history_begin_tick(struct history *history, const struct host_figures *host, double now_s,
                        int64_t wall_s);
void history_add_vm(struct history *history, const char *key, const char *name,
                    const struct vm_reading *reading);
void history_end_tick(struct history *history);

/* Each is as of the last tick. */
struct answer *history_report(struct history *history, int64_t since_s, bool with_charts);
struct answer *history_fits(struct history *history, int64_t size_bytes);

/* One line of JSON, which may hold an "error"; null until it is ready. */
const GString *answer_text(const struct answer *answer);

/* Called on the loop, unless the answer is ready already or is freed first. */
void answer_when_ready(struct answer *answer, void (*ready)(void *context), void *context);

/* At any time, also after history_free(). */
void answer_free(struct answer *answer);
