#include "service/config_copy.h"

static char *copy_path(void)
{
    const char *directory = g_getenv("RUNTIME_DIRECTORY");
    return directory ? g_build_filename(directory, "running.conf", nullptr) : nullptr;
}

void config_copy_keep(const struct config *config, struct troubles *troubles)
{
    g_autofree char *path = copy_path();
    g_autofree char *text = nullptr;
    size_t length = 0;
    FILE *out = path ? open_memstream(&text, &length) : nullptr;
    if (!out)
        return;
    config_dump(config, out);
    fclose(out);

    g_autoptr(GError) error = nullptr;
    g_file_set_contents(path, text, (gssize)length, &error);
    troubles_set(troubles, "runtime directory", error ? error->message : nullptr);
}

struct config *config_copy_load(void)
{
    g_autofree char *path = copy_path();
    return path ? config_load(path, nullptr, nullptr) : nullptr;
}
