#include "service/operator/request.h"

#include "host/clock.h"
#include "service/history_feed.h"
#include "service/operator/totals.h"
#include "text/text.h"

#include <string.h>

#define MOST_KEYS_LISTED 8
#define DISCOVERY_S 8.0 /* after a start; until then, VMs may be missing from the list */

struct request {
    const char *command;
    const char *vm; /* may be null */
    int force;
    json_int_t since_s;
    int charts;
    json_int_t size_bytes;
};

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
    if (strcmp(word, vm->escaped_key) == 0)
        return 3;
    if (g_strcmp0(word, vm->source->id) == 0)
        return 2;
    return strcmp(word, vm->label) == 0 || strcmp(word, vm->source->name) == 0;
}

static GPtrArray *best_matches(const struct daemon *daemon, const char *word)
{
    GPtrArray *matches = g_ptr_array_new();
    int best_rank = 1;
    for (guint i = 0; i < daemon->vm_list->vms->len; i++) {
        int rank = match_rank(daemon->vm_list->vms->pdata[i], word);
        if (rank > best_rank) {
            g_ptr_array_set_size(matches, 0);
            best_rank = rank;
        }
        if (rank == best_rank)
            g_ptr_array_add(matches, daemon->vm_list->vms->pdata[i]);
    }
    return matches;
}

static struct reply *refuse_ambiguous(const GPtrArray *matches)
{
    g_autoptr(GString) keys = g_string_new(nullptr);
    for (guint i = 0; i < MIN(matches->len, MOST_KEYS_LISTED); i++) {
        const struct managed_vm *vm = matches->pdata[i];
        g_string_append_printf(keys, " %s", vm->escaped_key);
    }
    return reply_with_error("%u VMs have that name; give a key instead:%s%s", matches->len,
                            keys->str, matches->len > MOST_KEYS_LISTED ? " ..." : "");
}

/* Returns the refusal, or null if `word` names exactly one VM. */
static struct reply *find_vm(const struct daemon *daemon, const char *word,
                             struct managed_vm **ret_vm)
{
    g_autoptr(GPtrArray) matches = best_matches(daemon, word);
    if (matches->len == 0)
        return refuse("no such VM", word);
    if (matches->len > 1)
        return refuse_ambiguous(matches);
    *ret_vm = matches->pdata[0];
    return nullptr;
}

static struct reply *explain(const struct daemon *daemon, const char *word)
{
    struct managed_vm *vm = nullptr;
    struct reply *refusal = word ? find_vm(daemon, word, &vm) : reply_with_error("name a VM");
    return refusal ? refusal : reply_with(explain_document(daemon, vm, clock_now_s()));
}

/* Returns the refusal, or null if there is room. */
static struct reply *check_release(const struct daemon *daemon, const struct managed_vm *vm)
{
    struct release_cost cost =
        controller_release_cost(daemon->controller, vm ? vm->guest : nullptr);
    int64_t room_bytes = max_bytes(cost.room_bytes, 0);
    if (daemon->is_dry_run || cost.wanted_bytes - MIB < room_bytes)
        return nullptr;
    return reply_with_error(
        "releasing %s takes %s, and %s has only %s to spare; `aerostat release --force` does it "
        "all the same",
        vm ? vm->label : "all VMs", size_text_beside(cost.wanted_bytes, room_bytes).text,
        daemon->policy.budget_bytes == UNKNOWN ? "the host" : "the budget or the host",
        size_text_beside(room_bytes, cost.wanted_bytes).text);
}

static int count_own_holds(const GPtrArray *vms)
{
    int count = 0;
    for (guint i = 0; i < vms->len; i++)
        count += ((const struct managed_vm *)vms->pdata[i])->own_hold != HOLD_NONE;
    return count;
}

static struct reply *change_hold(const struct daemon *daemon, const struct request *request,
                                 enum hold hold)
{
    struct managed_vm *vm = nullptr;
    struct reply *refusal = request->vm ? find_vm(daemon, request->vm, &vm) : nullptr;
    if (!refusal && hold == HOLD_RELEASED && !request->force)
        refusal = check_release(daemon, vm);
    if (refusal)
        return refusal;
    vm_list_hold(daemon->vm_list, vm, hold);
    const GPtrArray *vms = daemon->vm_list->vms;
    return reply_with(json_pack("{ss ss? si si sb}", "hold", hold_name(hold), "vm",
                                vm ? vm->label : nullptr, "vms", vm ? 1 : (int)vms->len,
                                "own_holds", count_own_holds(vms), "dry_run", daemon->is_dry_run));
}

static struct reply *report(const struct daemon *daemon, const struct request *request)
{
    history_feed(daemon, clock_now_s());
    return reply_with_answer(history_report(daemon->history, request->since_s, request->charts));
}

static struct reply *fits(const struct daemon *daemon, const struct request *request)
{
    double now_s = clock_now_s();
    if (now_s < daemon->started_s + DISCOVERY_S && !vm_list_is_surveyed(daemon->vm_list))
        return reply_with_error("the daemon is still looking for VMs; try again in a few seconds");
    history_feed(daemon, now_s);
    return reply_with_answer(history_fits(daemon->history, request->size_bytes));
}

static struct reply *run(const struct daemon *daemon, const struct request *request,
                         bool may_change)
{
    const char *command = request->command;
    const char *word = request->vm;
    if (strcmp(command, "explain") == 0)
        return explain(daemon, word);
    if (strcmp(command, "report") == 0)
        return word ? reply_with_error("report takes no VM") : report(daemon, request);
    if (strcmp(command, "fits") == 0)
        return word ? reply_with_error("fits takes no VM") : fits(daemon, request);
    for (size_t i = 0; i < G_N_ELEMENTS(listings); i++)
        if (strcmp(command, listings[i].name) == 0)
            return word ? reply_with_error("%s takes no VM", command)
                        : reply_with_status(daemon, listings[i].view);
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++)
        if (strcmp(command, changes[i].name) == 0)
            return may_change ? change_hold(daemon, request, changes[i].hold)
                              : reply_with_error("permission denied: only root and the daemon's "
                                                 "own user may %s VMs",
                                                 command);
    return refuse("unknown command", command);
}

struct reply *answer_request(const struct daemon *daemon, const char *text, size_t length,
                             bool may_change)
{
    if (length > LARGEST_REQUEST_BYTES)
        return reply_with_error("a request may have at most %d bytes", LARGEST_REQUEST_BYTES);

    /* Strict, because a misspelt "vm" would otherwise mean every VM. */
    json_error_t error;
    struct request request = {};
    json_auto_t *json = json_loadb(text, length, JSON_REJECT_DUPLICATES, &error);
    if (!json || json_unpack_ex(json, &error, JSON_STRICT, "{ss s?s s?b s?I s?b s?I}", "command",
                                &request.command, "vm", &request.vm, "force", &request.force,
                                "since_s", &request.since_s, "charts", &request.charts,
                                "size_bytes", &request.size_bytes))
        return refuse("bad request", error.text);
    return run(daemon, &request, may_change);
}
