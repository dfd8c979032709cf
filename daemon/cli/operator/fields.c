#include "cli/operator/fields.h"

#include <string.h>

const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

int64_t bytes_of(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_integer(value) ? json_integer_value(value) : UNKNOWN;
}

double number_of(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

bool flag_of(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

struct short_text size_of(const json_t *object, const char *key)
{
    int64_t bytes = bytes_of(object, key);
    return bytes == UNKNOWN ? (struct short_text){"-"} : size_text(bytes);
}

bool text_is(const json_t *object, const char *key, const char *text)
{
    return strcmp(text_of(object, key), text) == 0;
}

bool state_is(const json_t *vm, enum guest_state state)
{
    return text_is(vm, "state", state_name(state));
}

bool has_namesake(const json_t *vms, size_t index)
{
    const char *label = text_of(json_array_get(vms, index), "label");
    return (index > 0 && text_is(json_array_get(vms, index - 1), "label", label)) ||
           text_is(json_array_get(vms, index + 1), "label", label);
}

const char *vm_handle(const json_t *vms, size_t index)
{
    const json_t *vm = json_array_get(vms, index);
    const char *label = text_of(vm, "label");
    return has_namesake(vms, index) || label[0] == '-' ? text_of(vm, "key") : label;
}
