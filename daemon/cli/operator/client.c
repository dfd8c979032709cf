#include "cli/operator/client.h"

#include "cli/commands.h"
#include "cli/operator/fields.h"
#include "config/config.h"
#include "text/text.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define LARGEST_REPLY_BYTES (256 * MIB)

int report_error(const GError *error)
{
    g_assert(error);
    fprintf(stderr, "aerostat: %s\n", error->message);
    bool no_daemon = error->domain == CLIENT_ERROR && error->code != CLIENT_FAILED;
    return no_daemon ? EXIT_NO_DAEMON : EXIT_PROBLEM;
}

bool find_socket(struct options *options, GError **error)
{
    if (options->socket_path)
        return true;
    g_autoptr(GError) problem = nullptr;
    struct config *config = config_load(options->config_path, options->overrides, &problem);
    if (!config && options->config_path) {
        g_propagate_error(error, g_steal_pointer(&problem));
        return false;
    }
    /* A daemon outlives a bad edit of its file, and that is just when it gets asked. */
    if (!config && !(config = config_load("/dev/null", options->overrides, error)))
        return false;
    if (problem)
        fprintf(stderr, "aerostat: trying the default socket, because: %s\n", problem->message);
    options->socket_path = g_strdup(config_daemon(config)->control_socket);
    config_free(config);
    return true;
}

/* Returns a socket or a negative errno. */
static int connect_to(const char *path, int patience_s)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path)
        return -ENAMETOOLONG;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    struct timeval patience = {.tv_sec = patience_s};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof address)) == 0)
        return fd;
    int failure = errno;
    close(fd);
    return -failure;
}

static json_t *make_request(const char *command, const char *vm, bool force)
{
    g_autofree char *label = vm ? printable_text(vm) : nullptr;
    return json_pack("{ss ss* so*}", "command", command, "vm", label, "force",
                     force ? json_true() : nullptr);
}

/* Returns 0 or an errno. */
static int receive_line(int fd, GString *line)
{
    while (line->len == 0 || line->str[line->len - 1] != '\n') {
        char buffer[65536];
        ssize_t length = TEMP_FAILURE_RETRY(recv(fd, buffer, sizeof buffer, 0));
        if (length <= 0)
            return length == 0 ? ECONNRESET : errno;
        if (line->len > LARGEST_REPLY_BYTES)
            return EMSGSIZE;
        g_string_append_len(line, buffer, length);
    }
    return 0;
}

static void explain_failure(int failure, const char *path, GError **error)
{
    g_autofree char *shown = printable_text(path);
    if (failure == ENOENT || failure == ECONNREFUSED)
        g_set_error(error, CLIENT_ERROR, CLIENT_DAEMON_ABSENT,
                    "aerostatd is not running at %s; start it with `systemctl start aerostat`",
                    shown);
    else if (failure == EAGAIN || failure == ECONNRESET)
        g_set_error(error, CLIENT_ERROR, CLIENT_DAEMON_SILENT, "aerostatd at %s %s", shown,
                    failure == EAGAIN ? "does not answer" : "hung up before it had answered");
    else if (failure == EACCES)
        g_set_error(error, CLIENT_ERROR, CLIENT_FAILED,
                    "permission denied on %s; use sudo, or join the daemon's control_group", shown);
    else
        g_set_error(error, CLIENT_ERROR, CLIENT_FAILED, "cannot talk to aerostatd at %s: %s", shown,
                    g_strerror(failure));
}

static json_t *parse_reply(const GString *reply, GError **error)
{
    json_t *document = json_loadb(reply->str, reply->len, 0, nullptr);
    if (json_is_object(document) && !json_object_get(document, "error"))
        return document;
    g_autofree char *refusal = printable_text(text_of(document, "error"));
    g_set_error_literal(error, CLIENT_ERROR, CLIENT_FAILED,
                        *refusal ? refusal : "what answers on that socket is not aerostatd");
    json_decref(document);
    return nullptr;
}

static GString *exchange(const char *path, const json_t *request, int patience_s, GError **error)
{
    int fd = connect_to(path, patience_s);
    if (fd < 0) {
        explain_failure(-fd, path, error);
        return nullptr;
    }
    g_autoptr(GString) reply = g_string_new(nullptr);
    g_autofree char *text = json_dumps(request, JSON_COMPACT);
    g_autofree char *line = g_strconcat(text, "\n", nullptr);
    /* If this fails, the daemon has hung up, and what it said first is still there to read. */
    send(fd, line, strlen(line), MSG_NOSIGNAL);
    int failure = receive_line(fd, reply);
    close(fd);
    if (failure) {
        explain_failure(failure, path, error);
        return nullptr;
    }
    return g_steal_pointer(&reply);
}

json_t *ask_daemon(const char *socket_path, const char *command, const char *vm, int patience_s,
                   GError **error)
{
    json_auto_t *request = make_request(command, vm, false);
    return ask_daemon_with(socket_path, request, patience_s, error);
}

json_t *ask_daemon_with(const char *socket_path, const json_t *request, int patience_s,
                        GError **error)
{
    g_autoptr(GString) reply = exchange(socket_path, request, patience_s, error);
    return reply ? parse_reply(reply, error) : nullptr;
}

int ask_and_print(struct options *options, const char *command, void (*print)(const json_t *))
{
    g_autoptr(GError) error = nullptr;
    json_auto_t *request = make_request(command, options->vm, options->force);
    g_autoptr(GString) reply = find_socket(options, &error)
                                   ? exchange(options->socket_path, request, PATIENCE_S, &error)
                                   : nullptr;
    if (!reply)
        return report_error(error);

    /* Parsing a large status only to pass it on would take longer than all the rest. */
    bool passed_on = options->json && g_str_has_prefix(reply->str, "{\"daemon\":");
    json_auto_t *document = passed_on ? nullptr : parse_reply(reply, &error);
    if (error)
        return report_error(error);
    if (options->json)
        fputs(reply->str, stdout);
    else
        print(document);
    return EXIT_OK;
}
