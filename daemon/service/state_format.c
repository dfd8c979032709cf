#include "service/state_format.h"

#include <jansson.h>
#include <string.h>

#define STATE_VERSION 1

static const char *const hold_names[] = {
    [HOLD_NONE] = "none",
    [HOLD_PAUSED] = "paused",
    [HOLD_RELEASED] = "released",
};

static size_t demand_size(void)
{
    return demand_memory_length() * sizeof(float);
}

struct saved_vm *saved_vm_new(const char *key)
{
    struct saved_vm *vm = g_atomic_rc_box_alloc0(sizeof *vm + demand_size());
    vm->key = g_strdup(key);
    return vm;
}

static void saved_vm_clear(void *vm)
{
    g_free(((struct saved_vm *)vm)->key);
}

void saved_vm_unref(void *vm)
{
    g_atomic_rc_box_release_full(vm, saved_vm_clear);
}

struct state_snapshot *state_snapshot_new(void)
{
    struct state_snapshot *snapshot = g_new0(struct state_snapshot, 1);
    snapshot->vms = g_ptr_array_new_with_free_func(saved_vm_unref);
    return snapshot;
}

void state_snapshot_free(struct state_snapshot *snapshot)
{
    if (snapshot)
        g_ptr_array_unref(snapshot->vms);
    g_free(snapshot);
}

static bool parse_hold(const char *name, enum hold *ret_hold)
{
    for (enum hold hold = 0; hold < G_N_ELEMENTS(hold_names); hold++) {
        if (strcmp(name, hold_names[hold]) == 0) {
            *ret_hold = hold;
            return true;
        }
    }
    return false;
}

/* Another version's forecaster may keep another count of numbers; the VM then learns afresh. */
static void parse_demand(const char *base64, struct saved_vm *vm)
{
    gsize size;
    g_autofree guchar *bytes = g_base64_decode(base64, &size);
    vm->has_demand = size == demand_size();
    if (vm->has_demand)
        memcpy(vm->demand, bytes, size);
}

static bool is_size(double bytes)
{
    return bytes >= 0 && bytes <= LARGEST_SIZE_BYTES;
}

static struct saved_vm *parse_vm(json_t *json)
{
    const char *escaped_key;
    const char *hold;
    const char *demand;
    json_int_t seen;
    json_int_t target;
    json_int_t knee;
    struct guest_memory memory;
    if (json_unpack(json, "{s:s, s:I, s:s, s:I, s:I, s:F, s:s}", "key", &escaped_key, "seen", &seen,
                    "hold", &hold, "target_bytes", &target, "cache_knee_bytes", &knee,
                    "deflate_bytes_per_s", &memory.deflate_bytes_per_s, "demand", &demand) < 0)
        return NULL;

    g_autofree char *key = g_uri_unescape_string(escaped_key, NULL);
    if (!key || !parse_hold(hold, &memory.hold) || !is_size((double)target) ||
        !is_size((double)knee) || !is_size(memory.deflate_bytes_per_s))
        return NULL;
    memory.target_bytes = target;
    memory.cache_knee_bytes = knee;

    struct saved_vm *vm = saved_vm_new(key);
    vm->seen_unix_s = seen;
    vm->memory = memory;
    parse_demand(demand, vm);
    return vm;
}

enum state_verdict state_parse(FILE *in, struct state_snapshot *snapshot)
{
    json_auto_t *root = json_loadf(in, 0, NULL);
    if (ferror(in))
        return VERDICT_UNREADABLE;
    json_int_t version = json_integer_value(json_object_get(root, "version"));
    if (version > STATE_VERSION)
        return VERDICT_NEWER;

    const char *hold;
    json_t *vms;
    if (version != STATE_VERSION || json_unpack(root, "{s:s, s:o}", "hold", &hold, "vms", &vms) < 0)
        return VERDICT_DAMAGED;

    bool sound = parse_hold(hold, &snapshot->hold) && json_is_array(vms);
    for (size_t i = 0; i < json_array_size(vms); i++) {
        struct saved_vm *vm = parse_vm(json_array_get(vms, i));
        if (vm)
            g_ptr_array_add(snapshot->vms, vm);
        else
            sound = false;
    }
    return sound ? VERDICT_SOUND : VERDICT_DAMAGED;
}

/* One absurd figure must not make the next start take the whole file for damaged. */
static double size_or_unknown(double bytes)
{
    return is_size(bytes) ? bytes : 0;
}

static bool print_vm(const struct saved_vm *vm, FILE *out)
{
    /* A key may hold any bytes, and JSON only UTF-8. */
    g_autofree char *key =
        g_uri_escape_string(vm->key, G_URI_RESERVED_CHARS_ALLOWED_IN_PATH, FALSE);
    /* The floats' own bytes: exact, and a third of their size as decimals. */
    g_autofree char *demand =
        g_base64_encode((const guchar *)vm->demand, vm->has_demand ? demand_size() : 0);
    const struct guest_memory *memory = &vm->memory;
    json_auto_t *json = json_pack(
        "{s:s, s:I, s:s, s:I, s:I, s:f, s:s}", "key", key, "seen", (json_int_t)vm->seen_unix_s,
        "hold", hold_names[memory->hold], "target_bytes",
        (json_int_t)size_or_unknown((double)memory->target_bytes), "cache_knee_bytes",
        (json_int_t)size_or_unknown((double)memory->cache_knee_bytes), "deflate_bytes_per_s",
        size_or_unknown(memory->deflate_bytes_per_s), "demand", demand);
    return json_dumpf(json, out, JSON_COMPACT) == 0;
}

bool state_print(const struct state_snapshot *snapshot, FILE *out)
{
    fprintf(out, "{\"version\":%d,\"hold\":\"%s\",\"vms\":[", STATE_VERSION,
            hold_names[snapshot->hold]);
    for (unsigned i = 0; i < snapshot->vms->len; i++) {
        fputs(i == 0 ? "\n" : ",\n", out);
        if (!print_vm(snapshot->vms->pdata[i], out))
            return false;
    }
    fputs("\n]}\n", out);
    return fflush(out) == 0 && !ferror(out);
}
