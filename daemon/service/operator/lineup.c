#include "service/operator/lineup.h"

#include <stdlib.h>
#include <string.h>

struct entry {
    const struct managed_vm *vm; /* not to be followed unless the service still lists it */
    guint index;                 /* where the service listed it last */
};

struct lineup {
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

struct lineup *lineup_new(const struct service *service)
{
    GPtrArray *listed = service->vms;
    struct lineup *lineup = g_malloc(sizeof *lineup + listed->len * sizeof(struct entry));
    lineup->listed = listed;
    lineup->length = listed->len;
    for (guint i = 0; i < listed->len; i++)
        lineup->entries[i] = (struct entry){listed->pdata[i], i};
    qsort(lineup->entries, lineup->length, sizeof(struct entry), by_name);
    return lineup;
}

void lineup_free(struct lineup *lineup)
{
    g_free(lineup);
}

size_t lineup_length(const struct lineup *lineup)
{
    return lineup->length;
}

const struct managed_vm *lineup_vm(struct lineup *lineup, size_t position)
{
    struct entry *entry = &lineup->entries[position];
    GPtrArray *listed = lineup->listed;
    bool in_place = entry->index < listed->len && listed->pdata[entry->index] == entry->vm;
    if (entry->vm && !in_place && !g_ptr_array_find(listed, entry->vm, &entry->index))
        entry->vm = NULL;
    return entry->vm;
}
