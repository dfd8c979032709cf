/* An answer on the control socket: one line of JSON. The status comes a few VMs at a time, so that
 * it neither stalls the loop nor piles up behind a slow reader. */
#pragma once

#include "history/history.h"
#include "service/operator/documents.h"

struct reply;

struct reply *reply_with(json_t *document); /* takes the document */
struct reply *reply_with_error(const char *format, ...) G_GNUC_PRINTF(1, 2);
struct reply *reply_with_status(const struct daemon *daemon, enum vm_view view);
struct reply *reply_with_answer(struct answer *answer); /* takes the answer */
void reply_free(struct reply *reply);

/* False if the reply is ready. Else `ready` is called once it is, unless it is freed first. */
bool reply_waits(struct reply *reply, void (*ready)(void *context), void *context);

/* The next piece, valid until the next call; null after the last. */
const GString *reply_next(struct reply *reply);

/* The document behind `aerostat status --json`, for `aerostatd --survey`. */
void print_status_json(const struct daemon *daemon, FILE *out);
