#include "hypervisor/proxmox/vm_file.h"

#include <glib.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define DEFLATE_ON_OOM "deflate-on-oom=on"

struct findings {
    struct vm_file file;
    bool opted_out; /* of pvestatd's ballooning */
    bool locked;
    bool passthrough;
    bool hugepages;
};

static bool parse_mib(const char *text, int64_t *ret_bytes)
{
    guint64 mib = 0;
    bool valid = g_ascii_string_to_unsigned(text, 10, 0, LARGEST_SIZE_BYTES / MIB, &mib, nullptr);
    *ret_bytes = (int64_t)mib * MIB;
    return valid;
}

/* "2048", or a property string such as "current=2048". */
static bool parse_memory(const char *text, int64_t *ret_bytes)
{
    g_auto(GStrv) properties = g_strsplit(text, ",", 16);
    for (char **each = properties; *each; each++) {
        const char *value = g_str_has_prefix(*each, "current=") ? strchr(*each, '=') + 1 : *each;
        if (!strchr(value, '='))
            return parse_mib(value, ret_bytes) && *ret_bytes > 0;
    }
    return false;
}

static bool take_entry(struct findings *found, const char *key, const char *value, unsigned line)
{
    if (g_str_equal(key, "memory"))
        return parse_memory(value, &found->file.memory_bytes);
    if (g_str_equal(key, "balloon")) {
        found->file.minimum_line = line;
        return parse_mib(value, &found->file.minimum_bytes);
    }
    if (g_str_equal(key, "name") && *value) {
        g_free(found->file.name);
        found->file.name = g_strdup(value);
    } else if (g_str_equal(key, "shares")) {
        found->opted_out = g_str_equal(value, "0");
    } else if (g_str_equal(key, "args")) {
        found->file.defines_deflate_on_oom = strstr(value, DEFLATE_ON_OOM) != nullptr;
    } else if (g_str_equal(key, "ostype")) {
        found->file.is_windows = *value == 'w'; /* win11, w2k8, wvista, wxp and so on */
    }
    found->locked |= g_str_equal(key, "lock");
    found->passthrough |= g_str_has_prefix(key, "hostpci");
    found->hugepages |= g_str_equal(key, "hugepages");
    return true;
}

static enum obstacle obstacle_of(const struct findings *found)
{
    bool has_minimum = found->file.minimum_bytes > 0;
    if (found->passthrough)
        return OBSTACLE_PASSTHROUGH;
    if (found->hugepages)
        return OBSTACLE_HUGEPAGES;
    if (has_minimum && !found->opted_out)
        return OBSTACLE_PVESTATD;
    if (found->locked)
        return OBSTACLE_CONFIG_LOCK;
    return has_minimum ? OBSTACLE_NONE : OBSTACLE_FIXED_MEMORY;
}

/* Proxmox skips a key that it cannot read. Were we to guess, we might fight its pvestatd. */
static bool is_misspelt(const char *line)
{
    static const char *const keys[] = {"memory", "balloon", "shares", "lock", nullptr};
    size_t length = strcspn(line, ":= \t");
    g_autofree char *key = g_ascii_strdown(line, (gssize)length);
    return g_strv_contains(keys, key) && (!g_str_has_prefix(line, key) || line[length] != ':');
}

/* Returns what is wrong with the line, or null. */
static const char *take_line(struct findings *found, char *line, unsigned number)
{
    if (is_misspelt(line))
        return "expected `key: value`, with the key in lower case";
    const char *key = strsep(&line, ":");
    if (!line || take_entry(found, key, g_strstrip(line), number))
        return nullptr;
    return "expected a size in MiB, such as 2048";
}

/* Reads the section of pending changes, which ends where a snapshot begins. */
static void take_pending(struct findings *found, char *rest)
{
    struct vm_file *file = &found->file;
    bool lacks_balloon = file->minimum_line > 0 && file->minimum_bytes == 0;
    while (rest && *rest != '[') {
        char *value = g_strstrip(strsep(&rest, "\n"));
        const char *key = strsep(&value, ":");
        if (!value)
            continue;
        if (g_str_equal(key, "args"))
            file->defines_deflate_on_oom = strstr(value, DEFLATE_ON_OOM) != nullptr;
        else if (g_str_equal(key, "balloon"))
            file->awaits_end_of_obstacle |= lacks_balloon;
        else if (g_str_equal(key, "delete"))
            file->awaits_end_of_obstacle |=
                strstr(value, lacks_balloon ? "balloon" : "hugepages") != nullptr;
    }
}

char *vm_file_parse(const char *text, size_t length, struct vm_file *ret_file)
{
    if (length > LARGEST_VM_FILE_BYTES)
        return g_strdup("it is larger than 1M");
    if (length == 0)
        return g_strdup("it is empty");
    if (memchr(text, '\0', length))
        return g_strdup("it is not plain text; save it as UTF-8");

    struct findings found = {};
    g_autofree char *copy = g_strndup(text, length);
    char *rest = copy + (g_str_has_prefix(copy, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    for (unsigned number = 1; rest; number++) {
        char *line = g_strstrip(strsep(&rest, "\n"));
        if (g_ascii_strcasecmp(line, "[PENDING]") == 0)
            take_pending(&found, rest);
        if (*line == '[')
            break; /* Nothing that follows applies to the running VM. */
        const char *problem = strchr(line, '\r') ? "a bare carriage return; end lines with LF"
                                                 : take_line(&found, line, number);
        if (problem) {
            g_free(found.file.name);
            return g_strdup_printf("line %u: %s", number, problem);
        }
    }
    found.file.obstacle = obstacle_of(&found);
    found.file.starts_at_minimum = found.opted_out && found.file.minimum_bytes > 0 &&
                                   found.file.minimum_bytes != found.file.memory_bytes;
    *ret_file = found.file;
    return nullptr;
}
