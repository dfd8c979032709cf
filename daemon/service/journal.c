#include "service/journal.h"

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <inttypes.h>
#include <stdio.h>
#include <systemd/sd-journal.h>
#include <unistd.h>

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
};

static enum {
    SINK_NONE,
    SINK_STDERR,
    SINK_JOURNAL,
} sink;

void journal_open(void)
{
    sink = g_log_writer_is_journald(STDERR_FILENO) ? SINK_JOURNAL : SINK_STDERR;
}

void journal_mute(void)
{
    sink = SINK_NONE;
}

static char *size_field(const char *name, int64_t bytes)
{
    return bytes > 0 ? g_strdup_printf("%s=%" PRId64, name, bytes) : NULL;
}

static void send_entry(enum message message, const struct message_fields *fields, const char *line)
{
    char *entries[] = {
        g_strconcat("MESSAGE=", line, NULL),
        g_strconcat("MESSAGE_ID=", messages[message].id, NULL),
        g_strdup_printf("PRIORITY=%d", messages[message].priority),
        g_strdup("SYSLOG_IDENTIFIER=aerostatd"),
        fields->vm ? g_strconcat("VM=", fields->vm, NULL) : NULL,
        fields->reason ? g_strconcat("REASON=", fields->reason, NULL) : NULL,
        size_field("OLD_BYTES", fields->old_bytes),
        size_field("NEW_BYTES", fields->new_bytes),
        size_field("NEED_BYTES", fields->need_bytes),
    };
    struct iovec parts[G_N_ELEMENTS(entries)];
    int count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++)
        if (entries[i])
            parts[count++] = (struct iovec){entries[i], strlen(entries[i])};
    sd_journal_sendv(parts, count);
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++)
        g_free(entries[i]);
}

void journal_log(enum message message, const struct message_fields *fields, const char *format, ...)
{
    static const struct message_fields no_fields;
    if (!fields)
        fields = &no_fields;

    g_autoptr(GString) line = g_string_new(NULL);
    if (fields->vm)
        g_string_printf(line, "%s: ", fields->vm);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(line, format, arguments);
    va_end(arguments);

    if (sink == SINK_JOURNAL)
        send_entry(message, fields, line->str);
    else if (sink == SINK_STDERR)
        fprintf(stderr, "%s\n", line->str);
}
