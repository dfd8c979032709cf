/* Turns the settings in force into policies, with every size in bytes. */
#include "config/error.h"
#include "config/sections.h"

static double number_of(const struct choice *choice, enum key key)
{
    return choice->of[key]->value.number;
}

/* A percentage is of `whole_bytes`. */
static int64_t bytes_of(const struct choice *choice, enum key key, int64_t whole_bytes,
                        int64_t auto_bytes)
{
    const struct value *value = &choice->of[key]->value;
    if (value->form == FORM_AUTO)
        return auto_bytes;
    if (value->form != FORM_PERCENT)
        return (int64_t)value->number;
    return max_bytes(scale_bytes(whole_bytes, value->number / 100), (int64_t)settings[key].least);
}

struct host_policy config_host_policy(const struct config *config, int64_t host_total_bytes)
{
    const struct choice *choice = &config->common;
    return (struct host_policy){
        .budget_bytes = bytes_of(choice, KEY_BUDGET, host_total_bytes, UNKNOWN),
        .reserve_bytes = bytes_of(choice, KEY_HOST_RESERVE, host_total_bytes,
                                  clamp_bytes(host_total_bytes / 10, GIB, 8 * GIB)),
        .interval_s = number_of(choice, KEY_INTERVAL),
    };
}

static struct forecast_policy forecast_policy(const struct choice *choice, int64_t maximum_bytes)
{
    double l1_ratio = number_of(choice, KEY_L1_RATIO);
    return (struct forecast_policy){
        .window_ticks = (int)number_of(choice, KEY_WINDOW),
        .weighting = (enum weighting)number_of(choice, KEY_WEIGHTING),
        .weighting_power = number_of(choice, KEY_WEIGHTING_POWER),
        .model = (enum forecast_model)number_of(choice, KEY_MODEL),
        .degree = (int)number_of(choice, KEY_DEGREE),
        .solver = (enum surge_solver)number_of(choice, KEY_SOLVER),
        .kernel = (enum barrier_kernel)number_of(choice, KEY_KERNEL),
        .barrier_width_bytes = bytes_of(choice, KEY_BARRIER_WIDTH, maximum_bytes, 0),
        .alpha = number_of(choice, KEY_ALPHA),
        .l1_ratio = l1_ratio,
        /* Usable even where check_choice() refuses the pair. */
        .repulsion_ratio = MIN(number_of(choice, KEY_REPULSION_RATIO), 1 - l1_ratio),
        .risk = number_of(choice, KEY_RISK),
    };
}

static struct vm_policy vm_policy(const struct choice *choice, const struct config_subject *vm)
{
    int64_t maximum_bytes = clamp_bytes(vm->maximum_bytes, 0, LARGEST_SIZE_BYTES);
    int64_t ceiling_bytes = clamp_bytes(
        bytes_of(choice, KEY_CEILING, maximum_bytes, vm->configured_bytes), 0, maximum_bytes);
    return (struct vm_policy){
        .floor_bytes =
            bytes_of(choice, KEY_FLOOR, maximum_bytes, max_bytes(512 * MIB, ceiling_bytes / 4)),
        .ceiling_bytes = ceiling_bytes,
        .min_headroom_bytes = bytes_of(choice, KEY_MIN_HEADROOM, maximum_bytes,
                                       max_bytes(128 * MIB, maximum_bytes / 100)),
        .keeps_margin = choice->of[KEY_MIN_HEADROOM]->value.form == FORM_AUTO,
        .burst_bytes_per_s = (int64_t)number_of(choice, KEY_BURST_RATE),
        .reclaim = (enum reclaim_mode)number_of(choice, KEY_RECLAIM),
        .cache = (enum cache_mode)number_of(choice, KEY_CACHE),
        .shares = (int)number_of(choice, KEY_SHARES),
        .warmup_s = number_of(choice, KEY_WARMUP),
        .forecast = forecast_policy(choice, maximum_bytes),
    };
}

static struct assignment *own_assignment(const struct setting_value *own, GError **error)
{
    enum key key;
    if (!find_key(own->key, &key, error))
        return nullptr;
    if (key < FIRST_VM_KEY) {
        refuse(error, "%s is a setting of the daemon, not of a VM", settings[key].name);
        return nullptr;
    }
    return assignment_new(key, own->value, own->origin, error);
}

/* Fills in `choice` even on failure. `owned` takes the VM's own assignments. */
static bool choose(const struct config *config, const struct config_subject *vm, GPtrArray *owned,
                   struct choice *choice, GError **error)
{
    bool valid = true;
    *choice = config->common;
    for (size_t i = 0; i < vm->own_count; i++) {
        struct assignment *assignment = own_assignment(&vm->own[i], valid ? error : nullptr);
        if (assignment) {
            assignment->order = config->assignments->len;
            g_ptr_array_add(owned, assignment);
            choice->of[assignment->key] = assignment;
        } else if (valid) {
            valid = refused_at(error, vm->own[i].origin);
        }
    }
    apply_sections(config, vm->name, vm->id, choice);
    return valid && check_choice(choice, error);
}

static int64_t own_floor_bytes(const GPtrArray *owned, const struct config_subject *vm)
{
    struct choice own = {};
    for (unsigned i = 0; i < owned->len; i++) {
        const struct assignment *assignment = owned->pdata[i];
        own.of[assignment->key] = assignment;
    }
    return own.of[KEY_FLOOR] ? bytes_of(&own, KEY_FLOOR, vm->maximum_bytes, UNKNOWN) : UNKNOWN;
}

struct vm_settings config_resolve(const struct config *config, const struct config_subject *vm,
                                  GError **error)
{
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(assignment_free);
    struct choice choice;
    bool valid = choose(config, vm, owned, &choice, error);
    struct vm_settings resolved = {
        .policy = vm_policy(&choice, vm),
        .has_explicit_floor = choice.of[KEY_FLOOR]->value.form != FORM_AUTO,
        .own_floor_bytes = own_floor_bytes(owned, vm),
    };
    if (!valid)
        resolved.policy.reclaim = RECLAIM_NEVER;
    return resolved;
}

void config_each(const struct config *config, const struct config_subject *vm,
                 void (*visit)(void *context, const struct setting_value *setting), void *context)
{
    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(assignment_free);
    struct choice choice = config->common;
    if (vm)
        choose(config, vm, owned, &choice, nullptr);
    for (enum key key = vm ? FIRST_VM_KEY : 0; key < KEY_COUNT; key++) {
        const struct assignment *assignment = choice.of[key];
        const struct assignment *shipped = config->assignments->pdata[key];
        bool is_default =
            assignment->value.form == shipped->value.form &&
            assignment->value.number == shipped->value.number &&
            (key >= FIRST_VM_KEY || g_strcmp0(assignment->value.text, shipped->value.text) == 0);
        visit(context, &(struct setting_value){settings[key].name, assignment->value.text,
                                               assignment->origin, is_default});
    }
}
