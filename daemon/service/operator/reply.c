#include "service/operator/reply.h"

#include "host/clock.h"
#include "service/operator/sorted_vms.h"
#include "text/text.h"

#define PIECE_BYTES 12000

/* ASCII, so that no name reaches a terminal as a control code. */
#define JSON_STYLE (JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9))

struct reply {
    GString *piece;
    json_t *head;              /* until it is written */
    struct sorted_vms *sorted; /* of a status, until its last VM is written */
    struct answer *answer;
    enum vm_view view;
    size_t position;
    bool needs_comma;
};

struct reply *reply_with(json_t *document)
{
    struct reply *reply = g_new0(struct reply, 1);
    reply->piece = g_string_new(nullptr);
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

struct reply *reply_with_status(const struct daemon *daemon, enum vm_view view)
{
    struct reply *reply = reply_with(daemon_document(daemon));
    reply->sorted = sorted_vms_new(daemon->vm_list->vms);
    reply->view = view;
    return reply;
}

struct reply *reply_with_answer(struct answer *answer)
{
    struct reply *reply = reply_with(nullptr);
    reply->answer = answer;
    return reply;
}

bool reply_waits(struct reply *reply, void (*ready)(void *context), void *context)
{
    if (!reply->answer || answer_text(reply->answer))
        return false;
    answer_when_ready(reply->answer, ready, context);
    return true;
}

void reply_free(struct reply *reply)
{
    if (!reply)
        return;
    g_string_free(reply->piece, TRUE);
    json_decref(reply->head);
    sorted_vms_free(reply->sorted);
    answer_free(reply->answer);
    g_free(reply);
}

static void append_head(struct reply *reply)
{
    g_string_append_c(reply->piece, '{');
    json_dump_callback(reply->head, append_to_string, reply->piece, JSON_STYLE | JSON_EMBED);
    g_string_append(reply->piece, reply->sorted ? ",\"vms\":[" : "}\n");
    g_clear_pointer(&reply->head, json_decref);
}

static void append_vms(struct reply *reply)
{
    double now_s = clock_now_s();
    size_t length = sorted_vms_length(reply->sorted);
    while (reply->position < length && reply->piece->len < PIECE_BYTES) {
        const struct managed_vm *vm = sorted_vms_at(reply->sorted, reply->position++);
        if (!vm)
            continue;
        if (reply->needs_comma)
            g_string_append_c(reply->piece, ',');
        reply->needs_comma = true;
        json_auto_t *document = vm_document(vm, reply->view, now_s);
        json_dump_callback(document, append_to_string, reply->piece, JSON_STYLE);
    }
    if (reply->position == length) {
        g_string_append(reply->piece, "]}\n");
        g_clear_pointer(&reply->sorted, sorted_vms_free);
    }
}

static void append_answer(struct reply *reply)
{
    const GString *text = answer_text(reply->answer);
    size_t length = MIN(text->len - reply->position, PIECE_BYTES);
    g_string_append_len(reply->piece, text->str + reply->position, (gssize)length);
    reply->position += length;
}

const GString *reply_next(struct reply *reply)
{
    g_string_truncate(reply->piece, 0);
    if (reply->head)
        append_head(reply);
    if (reply->sorted)
        append_vms(reply);
    if (reply->answer)
        append_answer(reply);
    return reply->piece->len > 0 ? reply->piece : nullptr;
}

void print_status_json(const struct daemon *daemon, FILE *out)
{
    struct reply *reply = reply_with_status(daemon, VIEW_FULL);
    for (const GString *piece; (piece = reply_next(reply));)
        fputs(piece->str, out);
    reply_free(reply);
}
