#include "service/operator/control_socket.h"

#include "text/text.h"

#include <errno.h>
#include <limits.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* Removes a socket that a dead daemon left. Returns why the path cannot be had, or null. */
static const char *clear_path(const struct sockaddr_un *address)
{
    struct stat file;
    if (lstat(address->sun_path, &file) != 0)
        return nullptr;
    if (!S_ISSOCK(file.st_mode))
        return "something that is not a socket is in the way";

    int probe = new_socket();
    if (probe < 0)
        return g_strerror(errno);
    int failure = connect(probe, (const struct sockaddr *)address, sizeof *address) ? errno : 0;
    close(probe);
    if (failure == 0 || failure == EAGAIN)
        return "another daemon is already running there";
    if (failure != ECONNREFUSED)
        return g_strerror(failure);
    return unlink(address->sun_path) == 0 ? nullptr : g_strerror(errno);
}

static const char *bind_path(int fd, const char *path, mode_t mode)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (g_strlcpy(address.sun_path, path, sizeof address.sun_path) >= sizeof address.sun_path)
        return "a socket's path may have at most 107 bytes";
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_mkdir_with_parents(folder, 0755) != 0)
        return g_strerror(errno);
    const char *problem = clear_path(&address);
    if (problem)
        return problem;
    if (bind(fd, (const struct sockaddr *)&address, sizeof address) != 0 || chmod(path, mode) != 0)
        return g_strerror(errno);
    return nullptr;
}

int control_socket_bind(const char *path, gid_t read_group, GError **error)
{
    /* The sandbox forbids chown(), so with a group it is the peer's credentials alone that keep
     * others out. */
    mode_t mode = read_group == NO_GROUP ? 0600 : 0666;
    int fd = new_socket();
    const char *problem = fd < 0 ? g_strerror(errno) : bind_path(fd, path, mode);
    if (!problem)
        return fd;
    if (fd >= 0)
        close(fd);
    g_autofree char *shown = printable_text(path);
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "cannot listen on control_socket %s: %s",
                shown, problem);
    return -1;
}

static bool peer_is_in(int fd, gid_t group)
{
    socklen_t size = NGROUPS_MAX * sizeof(gid_t);
    g_autofree gid_t *groups = g_malloc(size);
    if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) != 0)
        return false;
    for (size_t i = 0; i < size / sizeof(gid_t); i++)
        if (groups[i] == group)
            return true;
    return false;
}

enum access peer_access(int fd, gid_t read_group)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        return ACCESS_NONE;
    if (peer.uid == 0 || peer.uid == geteuid())
        return ACCESS_CHANGE;
    if (read_group != NO_GROUP && (peer.gid == read_group || peer_is_in(fd, read_group)))
        return ACCESS_READ;
    return ACCESS_NONE;
}
