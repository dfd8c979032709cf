#include "service/journal.h"

#include "workers/workers.h"

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <inttypes.h>
#include <stdio.h>
#include <systemd/sd-journal.h>
#include <unistd.h>

#define MOST_WAITING_ENTRIES 4096 /* four for each of 1,000 VMs at a start */
#define CLOSING_PATIENCE_S 2.0

/* Operators' queries rely on these identifiers: never change one. */
static const struct {
    const char *id;
    int priority;
} messages[MESSAGE_COUNT] = {
    [MESSAGE_STARTED] = {"ba0b61b22b434871b24ffa85fb195d15", LOG_INFO},
    [MESSAGE_STOPPED] = {"e27b0f69ae714cf680a488bad6b79252", LOG_INFO},
    [MESSAGE_CANNOT_START] = {"ccd7cf3d2fa247cfa4547f628df62af3", LOG_ERR},
    [MESSAGE_RELOADED] = {"0c27b40b1c3e448bb4cd53ea9f76d05b", LOG_INFO},
    [MESSAGE_RELOAD_FAILED] = {"6409b0dd38f845f7b57d002406aadb43", LOG_ERR},
    [MESSAGE_VM_FOUND] = {"a32a2018fd7f498d93ed427042fe6371", LOG_INFO},
    [MESSAGE_VM_GONE] = {"f12f22502b464715b295c85ad4e39dd8", LOG_INFO},
    [MESSAGE_RESIZED] = {"97984142847647629997a4358c98e79c", LOG_INFO},
    [MESSAGE_STATE] = {"683888a0051548dfb1116297feaeb25a", LOG_INFO},
    [MESSAGE_LEFT_ALONE] = {"e43c1fbd450d42c39e3d762dafe15342", LOG_NOTICE},
    [MESSAGE_DISTRESS] = {"df9c95ade97646fd8101ec44135aa989", LOG_WARNING},
    [MESSAGE_YIELDING] = {"86da9e7762374cbcbb6b5fee0f5bb973", LOG_WARNING},
    [MESSAGE_SHORTAGE] = {"a557452664de423b99759389e1b8b89f", LOG_NOTICE},
    [MESSAGE_NEEDS_EXCEED_HOST] = {"540bcb7b4a5941ddb86b0581e027715e", LOG_CRIT},
    [MESSAGE_SHORTAGE_OVER] = {"5ae7dd042c624decb95bf0050748c7fc", LOG_NOTICE},
    [MESSAGE_TROUBLE] = {"a48ca4c72c314836a1a971f61e5decf0", LOG_WARNING},
    [MESSAGE_TROUBLE_OVER] = {"5b522516bad14277bdddf4da55f2cf4c", LOG_NOTICE},
    [MESSAGE_NOT_GIVEN_BACK] = {"4441565c5fab4a8080393aabeea6b8a0", LOG_WARNING},
    [MESSAGE_HOST_TUNED] = {"e1ea76c277b34bd6a56fa1bc617ba94a", LOG_NOTICE},
    [MESSAGE_HOST_NOT_TUNED] = {"48d5cf6913b34a1e880bc350551ed4e3", LOG_WARNING},
    [MESSAGE_UNREACHABLE] = {"8d95424579a548dda0368d229eaf26f9", LOG_WARNING},
    [MESSAGE_SQUEEZED] = {"f5996d26eb054cbabab7cbab6d9ffcdb", LOG_NOTICE},
    [MESSAGE_MARGIN_TAKEN] = {"c7b3f8804dfc435a8cb0e4b8b32c0be7", LOG_WARNING},
    [MESSAGE_READS_SLOWED] = {"d3d9e0b2c07d4413a56ef3af1e04a5ef", LOG_WARNING},
    [MESSAGE_HARM] = {"86f1d34ae9db4a22a6bd9a69352c6146", LOG_NOTICE},
    [MESSAGE_ENTRIES_DROPPED] = {"c6245c084b2548d5a78095c0cee1a01b", LOG_WARNING},
};

struct journal {
    struct workers *workers;
    bool is_journald;
    bool is_muted;
    uint64_t dropped_entries;
    uint64_t reported_drops;
};

struct entry {
    struct job job;
    struct journal *journal;
    GPtrArray *texts; /* the journal's fields, or one line for stderr */
};

struct journal *journal_open(struct event_base *loop)
{
    struct journal *journal = g_new(struct journal, 1);
    *journal = (struct journal){.workers = workers_open(loop, 1),
                                .is_journald = g_log_writer_is_journald(STDERR_FILENO)};
    return journal;
}

void journal_close(struct journal *journal)
{
    workers_drain(journal->workers, CLOSING_PATIENCE_S);
    workers_close(journal->workers);
    g_free(journal);
}

void journal_mute(struct journal *journal)
{
    journal->is_muted = true;
}

uint64_t journal_dropped_entries(const struct journal *journal)
{
    return journal->dropped_entries;
}

static void send_to_journald(struct job *job)
{
    const GPtrArray *texts = JOB_OWNER(job, struct entry)->texts;
    g_autofree struct iovec *parts = g_new(struct iovec, texts->len);
    for (unsigned i = 0; i < texts->len; i++)
        parts[i] = (struct iovec){texts->pdata[i], strlen(texts->pdata[i])};
    sd_journal_sendv(parts, (int)texts->len);
}

/* Not through stdio: exit() would wait for the lock that a stalled worker holds. */
static void send_to_stderr(struct job *job)
{
    const char *rest = JOB_OWNER(job, struct entry)->texts->pdata[0];
    for (ssize_t written = 1; *rest && written > 0; rest += MAX(written, 0))
        written = write(STDERR_FILENO, rest, strlen(rest));
}

static void report_drops(struct job *job)
{
    struct journal *journal = JOB_OWNER(job, struct entry)->journal;
    uint64_t count = journal->dropped_entries - journal->reported_drops;
    if (count == 0 || workers_backlog(journal->workers) > MOST_WAITING_ENTRIES / 2)
        return;
    journal->reported_drops = journal->dropped_entries;
    journal_log(journal, MESSAGE_ENTRIES_DROPPED, nullptr,
                "%" PRIu64 " log entries were dropped, as the log was not being read.", count);
}

static void free_entry(struct job *job)
{
    struct entry *entry = JOB_OWNER(job, struct entry);
    g_ptr_array_unref(entry->texts);
    g_free(entry);
}

static void add_size(GPtrArray *texts, const char *name, int64_t bytes)
{
    if (bytes > 0)
        g_ptr_array_add(texts, g_strdup_printf("%s=%" PRId64, name, bytes));
}

static void add_fields(GPtrArray *texts, enum message message, const struct message_fields *fields,
                       const char *line)
{
    g_ptr_array_add(texts, g_strconcat("MESSAGE=", line, nullptr));
    g_ptr_array_add(texts, g_strconcat("MESSAGE_ID=", messages[message].id, nullptr));
    g_ptr_array_add(texts, g_strdup_printf("PRIORITY=%d", messages[message].priority));
    g_ptr_array_add(texts, g_strdup("SYSLOG_IDENTIFIER=aerostatd"));
    if (fields->vm)
        g_ptr_array_add(texts, g_strconcat("VM=", fields->vm, nullptr));
    if (fields->reason)
        g_ptr_array_add(texts, g_strconcat("REASON=", fields->reason, nullptr));
    add_size(texts, "OLD_BYTES", fields->old_bytes);
    add_size(texts, "NEW_BYTES", fields->new_bytes);
    add_size(texts, "NEED_BYTES", fields->need_bytes);
}

void journal_log(struct journal *journal, enum message message, const struct message_fields *fields,
                 const char *format, ...)
{
    static const struct message_fields no_fields;
    if (!fields)
        fields = &no_fields;
    if (journal->is_muted)
        return;
    if (workers_backlog(journal->workers) >= MOST_WAITING_ENTRIES) {
        journal->dropped_entries++;
        return;
    }

    g_autoptr(GString) line = g_string_new(nullptr);
    if (fields->vm)
        g_string_printf(line, "%s: ", fields->vm);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(line, format, arguments);
    va_end(arguments);

    struct entry *entry = g_new(struct entry, 1);
    *entry = (struct entry){
        .job = {journal->is_journald ? send_to_journald : send_to_stderr, report_drops, free_entry},
        .journal = journal,
        .texts = g_ptr_array_new_with_free_func(g_free)};
    if (journal->is_journald)
        add_fields(entry->texts, message, fields, line->str);
    else
        g_ptr_array_add(entry->texts, g_strconcat(line->str, "\n", nullptr));
    workers_submit(journal->workers, &entry->job);
}
