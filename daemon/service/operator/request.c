#include "service/operator/request.h"

#include "host/clock.h"
#include "service/operator/figures.h"
#include "text/text.h"

#include <string.h>

#define MOST_KEYS_LISTED 8

static const struct {
    const char *name;
    enum vm_view view;
} listings[] = {
    {"status", VIEW_FULL}, {"table", VIEW_TABLE}, {"trend", VIEW_TREND}, {"names", VIEW_NAMES}};

static const struct {
    const char *name;
    enum hold hold;
} changes[] = {{"pause", HOLD_PAUSED}, {"resume", HOLD_NONE}, {"release", HOLD_RELEASED}};

static struct reply *refuse(const char *problem, const char *untrusted)
{
    g_autofree char *shown = printable_text(untrusted);
    return reply_with_error("%s: %s", problem, shown);
}

/* A key beats an id, and an id a name: whoever names a VM must not hide another one. */
static int match_rank(const struct managed_vm *vm, const char *word)
{
    if (g_str_has_prefix(word, vm->vm->backend)) {
        g_autofree char *key = escaped_key(vm);
        if (strcmp(word, key) == 0)
            return 3;
    }
    if (g_strcmp0(word, vm->vm->id) == 0)
        return 2;
    return strcmp(word, vm->label) == 0 || strcmp(word, vm->vm->name) == 0;
}

static GPtrArray *best_matches(const struct service *service, const char *word)
{
    GPtrArray *matches = g_ptr_array_new();
    int best_rank = 1;
    for (guint i = 0; i < service->vms->len; i++) {
        int rank = match_rank(service->vms->pdata[i], word);
        if (rank > best_rank) {
            g_ptr_array_set_size(matches, 0);
            best_rank = rank;
        }
        if (rank == best_rank)
            g_ptr_array_add(matches, service->vms->pdata[i]);
    }
    return matches;
}

static struct reply *refuse_ambiguous(const GPtrArray *matches)
{
    g_autoptr(GString) keys = g_string_new(NULL);
    for (guint i = 0; i < MIN(matches->len, MOST_KEYS_LISTED); i++) {
        g_autofree char *key = escaped_key(matches->pdata[i]);
        g_string_append_printf(keys, " %s", key);
    }
    return reply_with_error("%u VMs have that name; give a key instead:%s%s", matches->len,
                            keys->str, matches->len > MOST_KEYS_LISTED ? " ..." : "");
}

/* Returns the refusal, or NULL if `word` names exactly one VM. */
static struct reply *find_vm(const struct service *service, const char *word,
                             struct managed_vm **ret_vm)
{
    g_autoptr(GPtrArray) matches = best_matches(service, word);
    if (matches->len == 0)
        return refuse("no such VM", word);
    if (matches->len > 1)
        return refuse_ambiguous(matches);
    *ret_vm = matches->pdata[0];
    return NULL;
}

static struct reply *explain(const struct service *service, const char *word)
{
    struct managed_vm *vm = NULL;
    struct reply *refusal = word ? find_vm(service, word, &vm) : reply_with_error("name a VM");
    return refusal ? refusal : reply_with(explain_document(service, vm, clock_now_s()));
}

static struct reply *change_hold(struct service *service, const char *word, enum hold hold)
{
    struct managed_vm *vm = NULL;
    struct reply *refusal = word ? find_vm(service, word, &vm) : NULL;
    if (refusal)
        return refusal;
    service_hold(service, vm, hold);
    return reply_with(json_pack("{ss ss? si sb}", "hold", hold_word(hold), "vm",
                                vm ? vm->label : NULL, "vms", vm ? 1 : (int)service->vms->len,
                                "dry_run", service->policy.dry_run));
}

static struct reply *run(struct service *service, const char *command, const char *word,
                         bool may_change)
{
    if (strcmp(command, "explain") == 0)
        return explain(service, word);
    for (size_t i = 0; i < G_N_ELEMENTS(listings); i++)
        if (strcmp(command, listings[i].name) == 0)
            return word ? reply_with_error("%s takes no VM", command)
                        : reply_with_status(service, listings[i].view);
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++)
        if (strcmp(command, changes[i].name) == 0)
            return may_change ? change_hold(service, word, changes[i].hold)
                              : reply_with_error("permission denied: only root and the daemon's "
                                                 "own user may %s VMs",
                                                 command);
    return refuse("unknown command", command);
}

struct reply *answer_request(struct service *service, const char *text, size_t length,
                             bool may_change)
{
    if (length > LARGEST_REQUEST_BYTES)
        return reply_with_error("a request may have at most %d bytes", LARGEST_REQUEST_BYTES);

    /* Strict, because a misspelt "vm" would otherwise mean every VM. */
    json_error_t error;
    const char *command = NULL;
    const char *word = NULL;
    json_auto_t *request = json_loadb(text, length, JSON_REJECT_DUPLICATES, &error);
    if (!request ||
        json_unpack_ex(request, &error, JSON_STRICT, "{ss s?s}", "command", &command, "vm", &word))
        return refuse("bad request", error.text);
    return run(service, command, word, may_change);
}
