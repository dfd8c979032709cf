#include "control/budget/account.h"

#define PROMISE_S 120.0   /* assumed: memory left untouched this long is like RAM never touched */
#define READ_LIMIT_S 10.0 /* assumed: it outlasts a missed sample, or a pause between steps */

/* Growth is a promise until resident memory shows it. A shrink that frees none takes it back. */
void account_note(struct account *account, int64_t size_bytes, int64_t resident_bytes, double now_s)
{
    int64_t grown_bytes = account->size_bytes ? size_bytes - account->size_bytes : 0;
    int64_t touched_bytes = account->size_bytes ? resident_bytes - account->resident_bytes : 0;
    if (now_s > account->promised_s + PROMISE_S)
        account->promised_bytes = 0;
    if (grown_bytes > 0)
        account->promised_s = now_s;
    int64_t change_bytes = min_bytes(grown_bytes - touched_bytes, max_bytes(grown_bytes, 0));
    account->promised_bytes = clamp_bytes(account->promised_bytes + change_bytes, 0, size_bytes);
    account->given_bytes += max_bytes(grown_bytes, 0);
    account->size_bytes = size_bytes;
    account->resident_bytes = resident_bytes;
}

void account_restore(struct account *account, int64_t size_bytes, int64_t resident_bytes,
                     int64_t promised_bytes, double now_s)
{
    *account = (struct account){size_bytes, resident_bytes, promised_bytes, .promised_s = now_s};
}

void account_open(struct account *account)
{
    account->given_bytes = 0;
    account->award = (struct award){.grant_bytes = LARGEST_SIZE_BYTES,
                                    .entitled_bytes = LARGEST_SIZE_BYTES,
                                    .largest_bytes = LARGEST_SIZE_BYTES};
}

void account_award(struct account *account, struct award award)
{
    struct award *least = &account->award;
    least->grant_bytes = min_bytes(least->grant_bytes, award.grant_bytes);
    least->entitled_bytes = min_bytes(least->entitled_bytes, award.entitled_bytes);
    least->largest_bytes = min_bytes(least->largest_bytes, award.largest_bytes);
    least->refused_bytes = max_bytes(least->refused_bytes, award.refused_bytes);
    least->is_squeezed |= award.is_squeezed;
}

void account_entitle(struct account *account, int64_t size_bytes)
{
    account->award.entitled_bytes = size_bytes;
}

/* Of the pools around a guest, the strictest in a round counts. */
void account_limit_reads(struct account *account, int64_t bytes_per_s, double now_s)
{
    if (now_s > account->read_limited_s || bytes_per_s < account->read_limit_bytes_per_s)
        account->read_limit_bytes_per_s = bytes_per_s;
    account->read_limited_s = now_s;
}

int64_t account_read_limit_bytes_per_s(const struct account *account, double now_s)
{
    return now_s < account->read_limited_s + READ_LIMIT_S ? account->read_limit_bytes_per_s : 0;
}
