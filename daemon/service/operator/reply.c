#include "service/operator/reply.h"

#include "host/clock.h"
#include "service/interfaces.h"
#include "service/operator/lineup.h"

#define PIECE_BYTES 12000

/* ASCII, so that no name reaches a terminal as a control code. */
#define JSON_STYLE (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9))

struct reply {
    GString *piece;
    json_t *head;          /* until it is written */
    struct lineup *lineup; /* of a status, until its last VM is written */
    enum vm_view view;
    size_t position;
    bool needs_comma;
};

struct reply *reply_with(json_t *document)
{
    struct reply *reply = g_new0(struct reply, 1);
    reply->piece = g_string_new(NULL);
    reply->head = document;
    return reply;
}

struct reply *reply_with_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_t *message = json_vsprintf(format, arguments);
    va_end(arguments);
    return reply_with(json_pack("{so?}", "error", message));
}

struct reply *reply_with_status(const struct service *service, enum vm_view view)
{
    struct reply *reply = reply_with(service_document(service));
    reply->lineup = lineup_new(service);
    reply->view = view;
    return reply;
}

void reply_free(struct reply *reply)
{
    if (!reply)
        return;
    g_string_free(reply->piece, TRUE);
    json_decref(reply->head);
    lineup_free(reply->lineup);
    g_free(reply);
}

static int append_bytes(const char *bytes, size_t length, void *piece)
{
    g_string_append_len(piece, bytes, (gssize)length);
    return 0;
}

static void append_head(struct reply *reply)
{
    g_string_append_c(reply->piece, '{');
    json_dump_callback(reply->head, append_bytes, reply->piece, JSON_STYLE | JSON_EMBED);
    g_string_append(reply->piece, reply->lineup ? ",\"vms\":[" : "}\n");
    g_clear_pointer(&reply->head, json_decref);
}

static void append_vms(struct reply *reply)
{
    double now_s = clock_now_s();
    size_t length = lineup_length(reply->lineup);
    while (reply->position < length && reply->piece->len < PIECE_BYTES) {
        const struct managed_vm *vm = lineup_vm(reply->lineup, reply->position++);
        if (!vm)
            continue;
        if (reply->needs_comma)
            g_string_append_c(reply->piece, ',');
        reply->needs_comma = true;
        json_auto_t *document = vm_document(vm, reply->view, now_s);
        json_dump_callback(document, append_bytes, reply->piece, JSON_STYLE);
    }
    if (reply->position == length) {
        g_string_append(reply->piece, "]}\n");
        g_clear_pointer(&reply->lineup, lineup_free);
    }
}

const GString *reply_next(struct reply *reply)
{
    g_string_truncate(reply->piece, 0);
    if (reply->head)
        append_head(reply);
    if (reply->lineup)
        append_vms(reply);
    return reply->piece->len > 0 ? reply->piece : NULL;
}

void print_status_json(const struct service *service, FILE *out)
{
    struct reply *reply = reply_with_status(service, VIEW_FULL);
    for (const GString *piece; (piece = reply_next(reply));)
        fputs(piece->str, out);
    reply_free(reply);
}
