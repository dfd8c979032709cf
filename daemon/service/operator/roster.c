#include "service/operator/roster.h"

#include <stdlib.h>
#include <string.h>

struct entry {
    const struct managed_vm *vm; /* not to be followed unless the service still lists it */
    guint index;                 /* where the service listed it last */
};

struct roster {
    GPtrArray *listed;
    size_t length;
    struct entry entries[];
};

static int by_name(const void *a, const void *b)
{
    const struct managed_vm *left = ((const struct entry *)a)->vm;
    const struct managed_vm *right = ((const struct entry *)b)->vm;
    int order = strverscmp(left->label, right->label);
    return order != 0 ? order : strcmp(left->vm->key, right->vm->key);
}

struct roster *roster_new(const struct service *service)
{
    GPtrArray *listed = service->vms;
    struct roster *roster = g_malloc(sizeof *roster + listed->len * sizeof(struct entry));
    roster->listed = listed;
    roster->length = listed->len;
    for (guint i = 0; i < listed->len; i++)
        roster->entries[i] = (struct entry){listed->pdata[i], i};
    qsort(roster->entries, roster->length, sizeof(struct entry), by_name);
    return roster;
}

void roster_free(struct roster *roster)
{
    g_free(roster);
}

size_t roster_length(const struct roster *roster)
{
    return roster->length;
}

const struct managed_vm *roster_vm(struct roster *roster, size_t position)
{
    struct entry *entry = &roster->entries[position];
    GPtrArray *listed = roster->listed;
    bool in_place = entry->index < listed->len && listed->pdata[entry->index] == entry->vm;
    if (entry->vm && !in_place && !g_ptr_array_find(listed, entry->vm, &entry->index))
        entry->vm = NULL;
    return entry->vm;
}
