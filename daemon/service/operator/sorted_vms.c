#include "service/operator/sorted_vms.h"

#include <stdlib.h>
#include <string.h>

struct entry {
    const struct managed_vm *vm; /* not to be followed unless the daemon still lists it */
    guint index;                 /* where the daemon listed it last */
};

struct sorted_vms {
    GPtrArray *listed;
    size_t length;
    struct entry entries[];
};

static int by_name(const void *a, const void *b)
{
    const struct managed_vm *left = ((const struct entry *)a)->vm;
    const struct managed_vm *right = ((const struct entry *)b)->vm;
    int order = strverscmp(left->label, right->label);
    return order != 0 ? order : strcmp(left->source->key, right->source->key);
}

struct sorted_vms *sorted_vms_new(GPtrArray *vms)
{
    struct sorted_vms *sorted = g_malloc(sizeof *sorted + vms->len * sizeof(struct entry));
    sorted->listed = vms;
    sorted->length = vms->len;
    for (guint i = 0; i < vms->len; i++)
        sorted->entries[i] = (struct entry){vms->pdata[i], i};
    qsort(sorted->entries, sorted->length, sizeof(struct entry), by_name);
    return sorted;
}

void sorted_vms_free(struct sorted_vms *sorted)
{
    g_free(sorted);
}

size_t sorted_vms_length(const struct sorted_vms *sorted)
{
    return sorted->length;
}

const struct managed_vm *sorted_vms_at(struct sorted_vms *sorted, size_t position)
{
    struct entry *entry = &sorted->entries[position];
    GPtrArray *listed = sorted->listed;
    bool in_place = entry->index < listed->len && listed->pdata[entry->index] == entry->vm;
    if (entry->vm && !in_place && !g_ptr_array_find(listed, entry->vm, &entry->index))
        entry->vm = nullptr;
    return entry->vm;
}
