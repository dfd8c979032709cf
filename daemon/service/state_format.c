#include "service/state_format.h"

#include <jansson.h>
#include <string.h>
#include <time.h>

#define STATE_VERSION 1

#define LARGEST_REAL 1e15

enum field_kind {
    FIELD_SIZE,  /* an int64_t up to LARGEST_SIZE_BYTES */
    FIELD_COUNT, /* an int64_t */
    FIELD_REAL,  /* a double */
};

#define FIELD(name, kind, member) {name, offsetof(struct vm_record, member), kind}

/* The others are left out when 0, and readers skip those that are new. */
#define REQUIRED_FIELDS 3

/* A VM's numbers. None is negative, and 0 means unknown. */
static const struct field {
    const char *name;
    size_t offset;
    enum field_kind kind;
} fields[] = {
    FIELD("target_bytes", FIELD_SIZE, memory.target_bytes),
    FIELD("cache_knee_bytes", FIELD_SIZE, memory.cache_knee_bytes),
    FIELD("deflate_bytes_per_s", FIELD_REAL, memory.deflate_bytes_per_s),
    FIELD("cache_wait_s", FIELD_REAL, memory.cache_wait_s),
    FIELD("minor_faults", FIELD_COUNT, memory.run.minor_faults),
    FIELD("promised_bytes", FIELD_SIZE, memory.run.promised_bytes),
    FIELD("resident_bytes", FIELD_SIZE, memory.run.resident_bytes),
    FIELD("evicted_bytes", FIELD_COUNT, memory.run.evicted_bytes),
    FIELD("evicted_s", FIELD_REAL, memory.run.evicted_s),
    FIELD("trim_home_bytes", FIELD_SIZE, memory.run.trim_home_bytes),
    FIELD("unseen_bytes", FIELD_SIZE, memory.run.unseen_bytes),
    FIELD("distress", FIELD_COUNT, memory.run.distress),
    FIELD("safe_bytes", FIELD_SIZE, memory.run.safe_bytes),
    FIELD("hidden_need_bytes", FIELD_SIZE, memory.run.hidden_need_bytes),
    FIELD("distress_ends_s", FIELD_REAL, memory.run.distress_ends_s),
    FIELD("rival_moved_s", FIELD_REAL, memory.run.rival_moved_s),
    FIELD("warm_s", FIELD_REAL, memory.run.warm_s),
    FIELD("configured_bytes", FIELD_SIZE, configured_bytes),
    FIELD("pluggable_bytes", FIELD_SIZE, pluggable_bytes),
    FIELD("boot", FIELD_COUNT, process.boot),
    FIELD("pid", FIELD_COUNT, process.pid),
    FIELD("start_ticks", FIELD_COUNT, process.start_ticks),
    FIELD("saved_bytes", FIELD_SIZE, saved.bytes),
    FIELD("regain_level_bytes", FIELD_SIZE, saved.regain_level_bytes),
    FIELD("squeezed_s", FIELD_REAL, harm.squeezed_s),
    FIELD("reread_bytes", FIELD_COUNT, harm.reread_bytes),
};

/* The two holds take eight bytes each, with their padding. */
static_assert(sizeof(struct vm_record) <=
                  (G_N_ELEMENTS(fields) + 2) * sizeof(int64_t) + sizeof(struct timetable),
              "each number of struct vm_record needs a line in `fields`");

static size_t demand_size(void)
{
    return demand_memory_length() * sizeof(float);
}

struct saved_vm *saved_vm_new(const char *key, const struct vm_record *record,
                              const struct demand *demand)
{
    struct saved_vm *vm = g_atomic_rc_box_alloc0(sizeof *vm + demand_size());
    vm->key = g_strdup(key);
    vm->seen_unix_s = time(nullptr);
    vm->record = *record;
    vm->has_demand = demand != nullptr;
    if (demand)
        demand_save(demand, vm->demand);
    return vm;
}

struct saved_vm *saved_vm_with_holds(const struct saved_vm *old, struct vm_holds holds)
{
    struct saved_vm *vm = g_atomic_rc_box_alloc(sizeof *old + demand_size());
    memcpy(vm, old, sizeof *old + demand_size());
    vm->key = g_strdup(old->key);
    vm->record.memory.hold = holds.in_force;
    vm->record.own_hold = holds.own;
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

struct state_snapshot *state_snapshot_new(enum hold hold)
{
    struct state_snapshot *snapshot = g_new0(struct state_snapshot, 1);
    snapshot->hold = hold;
    snapshot->vms = g_ptr_array_new_with_free_func(saved_vm_unref);
    return snapshot;
}

void state_snapshot_free(struct state_snapshot *snapshot)
{
    if (snapshot)
        g_ptr_array_unref(snapshot->vms);
    g_free(snapshot);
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

/* Any numbers are safe: a job that does not run is forgotten. */
static void parse_timetable(const char *base64, struct timetable *table)
{
    gsize size;
    g_autofree guchar *bytes = g_base64_decode(base64, &size);
    if (size == sizeof *table)
        memcpy(table, bytes, size);
}

static bool is_valid(const struct field *field, const json_t *value)
{
    double number = json_number_value(value);
    if (field->kind == FIELD_REAL)
        return json_is_number(value) && number >= 0 && number <= LARGEST_REAL;
    return json_is_integer(value) && number >= 0 &&
           (field->kind == FIELD_COUNT || number <= LARGEST_SIZE_BYTES);
}

static bool parse_numbers(const json_t *json, struct vm_record *record)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        const json_t *value = json_object_get(json, fields[i].name);
        if (value ? !is_valid(&fields[i], value) : i < REQUIRED_FIELDS)
            return false;
        if (fields[i].kind == FIELD_REAL)
            G_STRUCT_MEMBER(double, record, fields[i].offset) = json_number_value(value);
        else
            G_STRUCT_MEMBER(int64_t, record, fields[i].offset) = json_integer_value(value);
    }
    return true;
}

static struct saved_vm *parse_vm(json_t *json, enum hold host_hold)
{
    const char *escaped_key;
    const char *hold;
    const char *own_hold = nullptr;
    const char *demand;
    const char *timetable = "";
    json_int_t seen;
    if (json_unpack(json, "{s:s, s:I, s:s, s?s, s:s, s?s}", "key", &escaped_key, "seen", &seen,
                    "hold", &hold, "own_hold", &own_hold, "demand", &demand, "timetable",
                    &timetable) < 0)
        return nullptr;

    struct vm_record record = {};
    g_autofree char *key = g_uri_unescape_string(escaped_key, nullptr);
    if (!key || !parse_hold(hold, &record.memory.hold) || !parse_numbers(json, &record) ||
        (own_hold && !parse_hold(own_hold, &record.own_hold)))
        return nullptr;
    if (!own_hold && record.memory.hold != host_hold)
        record.own_hold = record.memory.hold;
    parse_timetable(timetable, &record.memory.timetable);

    struct saved_vm *vm = saved_vm_new(key, &record, nullptr);
    vm->seen_unix_s = seen;
    parse_demand(demand, vm);
    return vm;
}

enum state_verdict state_parse(FILE *in, struct state_snapshot *snapshot)
{
    json_auto_t *root = json_loadf(in, 0, nullptr);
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
        struct saved_vm *vm = parse_vm(json_array_get(vms, i), snapshot->hold);
        if (vm)
            g_ptr_array_add(snapshot->vms, vm);
        else
            sound = false;
    }
    return sound ? VERDICT_SOUND : VERDICT_DAMAGED;
}

/* One absurd figure must not make the next start take the whole file for damaged. */
static void put_numbers(json_t *json, const struct vm_record *record)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        json_auto_t *value = fields[i].kind == FIELD_REAL
                                 ? json_real(G_STRUCT_MEMBER(double, record, fields[i].offset))
                                 : json_integer(G_STRUCT_MEMBER(int64_t, record, fields[i].offset));
        if (is_valid(&fields[i], value) && json_number_value(value) > 0)
            json_object_set_nocheck(json, fields[i].name, value);
        else if (i < REQUIRED_FIELDS)
            json_object_set_new_nocheck(json, fields[i].name, json_integer(0));
    }
}

static void put_timetable(json_t *json, const struct timetable *table)
{
    if (memcmp(table, &(struct timetable){}, sizeof *table) == 0)
        return;
    g_autofree char *base64 = g_base64_encode((const guchar *)table, sizeof *table);
    json_object_set_new_nocheck(json, "timetable", json_string_nocheck(base64));
}

static bool print_vm(const struct saved_vm *vm, FILE *out)
{
    /* A key may hold any bytes, and JSON only UTF-8. */
    g_autofree char *key =
        g_uri_escape_string(vm->key, G_URI_RESERVED_CHARS_ALLOWED_IN_PATH, FALSE);
    /* The floats' own bytes: exact, and a third of their size as decimals. */
    g_autofree char *demand =
        g_base64_encode((const guchar *)vm->demand, vm->has_demand ? demand_size() : 0);
    json_auto_t *json =
        json_pack("{s:s, s:I, s:s, s:s, s:s}", "key", key, "seen", (json_int_t)vm->seen_unix_s,
                  "hold", hold_name(vm->record.memory.hold), "own_hold",
                  hold_name(vm->record.own_hold), "demand", demand);
    put_numbers(json, &vm->record);
    put_timetable(json, &vm->record.memory.timetable);
    return json_dumpf(json, out, JSON_COMPACT) == 0;
}

bool state_print(const struct state_snapshot *snapshot, FILE *out)
{
    fprintf(out, "{\"version\":%d,\"hold\":\"%s\",\"vms\":[", STATE_VERSION,
            hold_name(snapshot->hold));
    for (unsigned i = 0; i < snapshot->vms->len; i++) {
        fputs(i == 0 ? "\n" : ",\n", out);
        if (!print_vm(snapshot->vms->pdata[i], out))
            return false;
    }
    fputs("\n]}\n", out);
    return fflush(out) == 0 && !ferror(out);
}
