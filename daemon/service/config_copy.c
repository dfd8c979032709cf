#include "service/config_copy.h"

static char *copy_path(void)
{
    const char *directory = g_getenv("RUNTIME_DIRECTORY");
    return directory ? g_build_filename(directory, "running.conf", NULL) : NULL;
}

void config_copy_keep(const struct config *config, struct troubles *troubles)
{
    g_autofree char *path = copy_path();
    g_autofree char *text = NULL;
    size_t length = 0;
    FILE *out = path ? open_memstream(&text, &length) : NULL;
    if (!out)
        return;
    config_dump(config, out);
    fclose(out);

    g_autoptr(GError) error = NULL;
    g_file_set_contents(path, text, (gssize)length, &error);
    troubles_set(troubles, "runtime directory", error ? error->message : NULL);
}

struct config *config_copy_load(void)
{
    g_autofree char *path = copy_path();
    return path ? config_load(path, NULL, NULL) : NULL;
}
