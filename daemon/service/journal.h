/* Writes to the journal, or to stderr outside systemd. Each message has a catalog entry. */
#pragma once

#include <glib.h>

enum message {
    MESSAGE_STARTED,
    MESSAGE_STOPPED,
    MESSAGE_CANNOT_START,
    MESSAGE_RELOADED,
    MESSAGE_RELOAD_FAILED,
    MESSAGE_VM_FOUND,
    MESSAGE_VM_GONE,
    MESSAGE_RESIZED,
    MESSAGE_STATE,
    MESSAGE_LEFT_ALONE,
    MESSAGE_DISTRESS,
    MESSAGE_YIELDING,
    MESSAGE_SHORTAGE,
    MESSAGE_NEEDS_EXCEED_HOST,
    MESSAGE_SHORTAGE_OVER,
    MESSAGE_TROUBLE,
    MESSAGE_TROUBLE_OVER,
    MESSAGE_NOT_GIVEN_BACK,
    MESSAGE_HOST_TUNED,
    MESSAGE_HOST_NOT_TUNED,
    MESSAGE_COUNT,
};

/* Journal fields beside the sentence. Those that are NULL or 0 are left out. */
struct message_fields {
    const char *vm; /* printable; it also starts the sentence */
    const char *reason;
    int64_t old_bytes;
    int64_t new_bytes;
    int64_t need_bytes;
};

/* Nothing is written before the first of these, or after the second. */
void journal_open(void);
void journal_mute(void);

/* `fields` may be NULL. The text must be printable already. */
void journal_log(enum message message, const struct message_fields *fields, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
