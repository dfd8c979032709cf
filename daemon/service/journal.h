/* Writes to the journal, or to stderr outside systemd. Each message has a catalog entry.
 *
 * A worker does the writing, so a reader that stalls costs entries and never delays a guest. */
#pragma once

#include <event2/event.h>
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
    MESSAGE_UNREACHABLE,
    MESSAGE_SQUEEZED,
    MESSAGE_MARGIN_TAKEN,
    MESSAGE_READS_SLOWED,
    MESSAGE_HARM,
    MESSAGE_ENTRIES_DROPPED,
    MESSAGE_COUNT,
};

/* Journal fields beside the sentence. Those that are null or 0 are left out. */
struct message_fields {
    const char *vm; /* printable; it also starts the sentence */
    const char *reason;
    int64_t old_bytes;
    int64_t new_bytes;
    int64_t need_bytes;
};

struct journal;

struct journal *journal_open(struct event_base *loop);
void journal_close(struct journal *journal); /* Waits briefly for what is not yet written. */

/* Nothing is written after this. */
void journal_mute(struct journal *journal);

/* `fields` may be null. The text must be printable already. */
void journal_log(struct journal *journal, enum message message, const struct message_fields *fields,
                 const char *format, ...) G_GNUC_PRINTF(4, 5);

uint64_t journal_dropped_entries(const struct journal *journal);
