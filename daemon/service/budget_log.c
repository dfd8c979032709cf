#include "service/budget_log.h"

#include "service/daemon.h"
#include "service/journal.h"
#include "text/text.h"

struct wording {
    const char *shortage;
    const char *remedy;
};

static struct wording wording_for(const struct daemon *daemon, const struct budget_summary *budget)
{
    if (budget->limit_index >= 0)
        return (struct wording){"A cgroup that holds VMs is short of memory",
                                "Move or stop one of its VMs, or raise the cgroup's limit."};
    if (daemon->policy.budget_bytes != UNKNOWN)
        return (struct wording){"The VMs are short of memory under `budget`",
                                "Move or stop a VM, or raise `budget`."};
    return (struct wording){"The host is short of memory", "Move or stop a VM, or add memory."};
}

/* A shortage may be declared ahead of the figures, and those that would not show one stay out. */
static char *excess_text(const char *verb, int64_t bytes, int64_t capacity_bytes)
{
    if (bytes < capacity_bytes + MIB)
        return g_strdup_printf("the VMs are close to the %s that there is for them",
                               size_text(capacity_bytes).text);
    return g_strdup_printf("the VMs %s %s, and there is %s for them", verb,
                           size_text_beside(bytes, capacity_bytes).text,
                           size_text_beside(capacity_bytes, bytes).text);
}

void budget_log_update(struct budget_log *log, const struct daemon *daemon,
                       const struct budget_summary *budget)
{
    struct journal *journal = daemon->journal;
    struct wording wording = wording_for(daemon, budget);
    const char *mark = daemon->is_dry_run ? " [dry run]" : "";
    int64_t capacity_bytes = max_bytes(budget->capacity_bytes, 0);
    if (budget->shortage && !log->is_short) {
        g_autofree char *figures = excess_text("want", budget->wanted_bytes, capacity_bytes);
        journal_log(journal, MESSAGE_SHORTAGE, nullptr, "%s: %s. Taking what they can spare.%s",
                    wording.shortage, figures, mark);
    }
    if (budget->needs_exceed_capacity && !log->do_needs_exceed) {
        g_autofree char *figures = excess_text("need", budget->needed_bytes, capacity_bytes);
        journal_log(journal, daemon->is_dry_run ? MESSAGE_SHORTAGE : MESSAGE_NEEDS_EXCEED_HOST,
                    nullptr,
                    "The VMs need more than can be given: %s. Growth is rationed by shares. %s%s",
                    figures, wording.remedy, mark);
    }
    if (!budget->needs_exceed_capacity && log->do_needs_exceed)
        journal_log(journal, MESSAGE_SHORTAGE_OVER, nullptr, "The VMs' needs fit again.%s", mark);
    if (!budget->shortage && log->is_short)
        journal_log(journal, MESSAGE_SHORTAGE_OVER, nullptr,
                    "The shortage is over: there is %s for the VMs.%s",
                    size_text(capacity_bytes).text, mark);
    *log = (struct budget_log){budget->shortage, budget->needs_exceed_capacity};
}
