#include "cli/report/question.h"

#include "cli/operator/client.h"
#include "config/value.h"

bool parse_amount(const struct setting *kind, const char *written, int64_t *ret_amount)
{
    g_autoptr(GError) error = nullptr;
    struct value value;
    if (!parse_value(kind, written, &value, &error)) {
        fprintf(stderr, "%s: %s\n", g_get_prgname(), error->message);
        return false;
    }
    g_free(value.text);
    *ret_amount = (int64_t)value.number;
    return true;
}

json_t *ask_history(struct options *options, json_t *request, GError **error)
{
    json_auto_t *owned = request;
    if (!find_socket(options, error))
        return nullptr;
    return ask_daemon_with(options->socket_path, owned, PATIENCE_S, error);
}

void print_document(const json_t *document)
{
    json_dumpf(document, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
    putchar('\n');
}
