/* Reboots. QEMU's target and `actual` outlive a reset: the new kernel obeys the old target, and if
 * that is the full size, it finds nothing to do, never reports, and leaves `actual` stale. */
#include "control/guest.h"

/* A target this far short of the full size makes the driver report. */
#define NUDGE_BYTES (4 * KIB)

/* A guest that answers for this long has booted, wherever its balloon is. */
#define ARRIVAL_PATIENCE_S 5.0

static int64_t nudged_bytes(const struct guest *guest)
{
    return guest->facts.maximum_bytes - NUDGE_BYTES;
}

void guest_boot(struct guest *guest)
{
    guest_start_afresh(guest);
    guest->relief = (struct relief){0};
    guest->booted_s = guest->now_s;
    guest->booting = true;
    struct balloon *balloon = &guest->balloon;
    if (!guest->ours || guest_is_excluded(guest) || balloon->target_bytes == UNKNOWN)
        return;

    guest->actual_trusted = true;
    int64_t full_bytes = max_bytes(guest->policy.ceiling_bytes, balloon->target_bytes);
    /* The full size may have been sent already, though the balloon never got there. */
    if (balloon->target_bytes > nudged_bytes(guest) && balloon->actual_bytes < nudged_bytes(guest))
        balloon->target_bytes = balloon->actual_bytes;
    guest_raise_to(guest, min_bytes(full_bytes, nudged_bytes(guest)), REASON_REBOOT);
}

void guest_continue_boot(struct guest *guest, bool answers)
{
    struct balloon *balloon = &guest->balloon;
    if (!guest->ours)
        balloon_adopt(balloon, balloon->actual_bytes, guest->now_s);
    bool arrived = balloon_arrived(balloon);
    if (arrived && guest->ours && balloon->target_bytes == nudged_bytes(guest))
        guest_raise_to(guest, guest->facts.maximum_bytes, REASON_REBOOT);

    if (answers && (arrived || guest->now_s >= guest->answering_s + ARRIVAL_PATIENCE_S)) {
        guest->booting = false;
        balloon->lowest_bytes = min_bytes(balloon->actual_bytes, balloon->target_bytes);
        balloon->highest_bytes = max_bytes(balloon->actual_bytes, balloon->target_bytes);
    }
}

/* Growing from a stale `actual` would be a deep cut. Without deflate-on-oom, Linux's total follows
 * the balloon, so a larger one gives that away. Windows' total never follows: hence once only. */
bool guest_doubts_actual(struct guest *guest)
{
    if (!guest->ours || guest->actual_trusted || !guest->reading.balloon_still)
        return false;
    guest->actual_trusted = true;
    const struct sample *sample = &guest->reading.last;
    return !guest->facts.deflate_on_oom &&
           sample->total_bytes > sample->actual_after_bytes + guest->facts.virtio_mem_bytes;
}

void guest_release_to(struct guest *guest, int64_t size_bytes)
{
    if (guest->booting)
        size_bytes = min_bytes(size_bytes, nudged_bytes(guest));
    guest_raise_to(guest, size_bytes, REASON_RELEASE);
}
