/* Page cache. The host cannot see cache being used, only being missed. So a guest keeps all its
 * cache, with room to add more, and has its full size while it reads. Once its disk is quiet, the
 * cache is taken in a descent of growing steps. If what we took is read again, that is a lesson:
 * the cache up to there is hot, and is tested only by one small step after a long wait. */
#include "control/advisers/adviser.h"

/* All assumed, and checked in the application lab. A read counts as its bytes plus a seek. */
#define SEEK_BYTES (64 * KIB)
#define NOISE_BYTES_PER_S (128.0 * KIB) /* two small reads a second */
#define SMALLEST_STEP_BYTES (12 * MIB)
#define STEP_WAIT_S 3.0
#define QUIET_S 60.0   /* also outlasts the 35 s in which Linux writes dirty pages out */
#define STREAM_S 120.0 /* for which one is taken to go on */
#define SHORTEST_LESSON_S 1200.0
#define LONGEST_LESSON_S (8 * 86400.0)

/* Cache that filled with no disk I/O came from the network or virtiofs, where no miss shows. */
struct unseen_cache {
    int64_t confirmed_bytes;
    int64_t pending_bytes; /* may yet turn out to be dirty pages */
    int64_t aged_bytes;    /* what was pending at the last review */
    double review_s;
};

/* Reads above the noise, with pauses of less than QUIET_S. */
struct spell {
    int64_t start_bytes;  /* the cache before it */
    int64_t filled_bytes; /* the most that it has added to that */
    int64_t read_bytes, read_requests;
    bool follows_step; /* and went on too long for chance */
    double started_s;
    double ends_s; /* 0 while it may still be noise */
};

struct cache_probe {
    struct cache_record record;
    double retest_s;
    bool is_retesting;

    int64_t kept_bytes;       /* the available memory that its cache is allowed */
    int64_t seen_bytes;       /* the cache, when the disks were last seen */
    double seen_s;            /* when they last were with the balloon at its target */
    int64_t excess_bytes;     /* reads that noise has not explained yet */
    int64_t fill_bytes_per_s; /* from the disks, between the last two looks at them */
    double quiet_s;           /* no descent before this; 0 until the first figures */
    struct spell spell;
    struct unseen_cache unseen;

    bool is_descending;
    bool has_read; /* anything, since the last step */
    int64_t descended_bytes;
    int64_t step_bytes; /* the last */
    double stepped_s;
    double step_s; /* the earliest for the next */
};

static int64_t unseen_bytes(const struct unseen_cache *unseen)
{
    return unseen->confirmed_bytes + max_bytes(unseen->pending_bytes, 0);
}

static int64_t reread_bytes(const struct cache_probe *probe)
{
    return probe->spell.ends_s > 0 ? min_bytes(probe->spell.read_bytes, probe->record.owed_bytes)
                                   : 0;
}

struct cache_record cache_record(const struct cache_probe *probe)
{
    struct cache_record record = probe->record;
    record.unseen_bytes = unseen_bytes(&probe->unseen);
    record.reread_bytes += reread_bytes(probe);
    return record;
}

void cache_restore(struct cache_probe *probe, const struct cache_record *record, double now_s)
{
    probe->record = *record;
    probe->unseen.confirmed_bytes = record->unseen_bytes;
    probe->record.wait_s = record->hot_bytes > 0 ? fmax(record->wait_s, SHORTEST_LESSON_S) : 0;
    probe->retest_s = now_s + fmin(probe->record.wait_s, LONGEST_LESSON_S);
}

static void start_afresh(void *state)
{
    struct cache_probe *probe = state;
    *probe = (struct cache_probe){.record = probe->record, .retest_s = probe->retest_s};
    probe->record.owed_bytes = 0;
}

static void count_unseen(struct unseen_cache *unseen, int64_t unexplained_bytes,
                         const struct situation *now)
{
    int64_t cache_bytes = now->reading->cache_bytes;
    unseen->pending_bytes = clamp_bytes(unseen->pending_bytes + unexplained_bytes,
                                        -watermark_room_bytes(now->facts) / 2, cache_bytes);
    if (now->now_s >= unseen->review_s) {
        int64_t lasting_bytes = max_bytes(min_bytes(unseen->pending_bytes, unseen->aged_bytes), 0);
        unseen->confirmed_bytes += lasting_bytes;
        unseen->aged_bytes = unseen->pending_bytes -= lasting_bytes;
        unseen->review_s = now->now_s + QUIET_S;
    }
    unseen->confirmed_bytes = min_bytes(unseen->confirmed_bytes, cache_bytes);
}

/* Cache that goes while the guest is quiet and has no room to spare is put down to us. */
static void count_evicted(struct cache_probe *probe, int64_t fall_bytes,
                          const struct situation *now)
{
    struct cache_record *record = &probe->record;
    int64_t spare_bytes = now->balloon->actual_bytes - now->reading->need_bytes;
    if (fall_bytes < MIB || now->balloon->actual_bytes >= now->policy->ceiling_bytes ||
        spare_bytes > now->reading->cache_room_bytes + SMALLEST_STEP_BYTES)
        return;
    record->evicted_bytes += fall_bytes;
    if (probe->spell.ends_s > 0)
        return;
    if (probe->descended_bytes == 0)
        record->evicted_s = now->now_s;
    record->owed_bytes = min_bytes(record->owed_bytes + fall_bytes, now->policy->ceiling_bytes);
    probe->descended_bytes += fall_bytes;
    probe->step_s = now->now_s + STEP_WAIT_S;
}

/* A few files say nothing of the rest, and a stream that the guest cannot hold gains nothing. */
static bool is_lesson(const struct cache_probe *probe, const struct situation *now)
{
    int64_t least_bytes =
        probe->spell.follows_step ? 1 : max_bytes(probe->step_bytes, SMALLEST_STEP_BYTES) / 4;
    return reread_bytes(probe) >= least_bytes &&
           probe->spell.read_bytes < now->policy->ceiling_bytes;
}

/* The wait outlasts a few of the job's periods, and doubles with each mistake. */
static void end_spell(struct cache_probe *probe, const struct situation *now)
{
    struct cache_record *record = &probe->record;
    int64_t bytes = reread_bytes(probe);
    if (is_lesson(probe, now)) {
        double period_s = probe->spell.started_s - record->evicted_s + QUIET_S;
        record->hot_bytes = max_bytes(record->hot_bytes, probe->spell.start_bytes + bytes);
        record->wait_s =
            fmin(fmax(fmax(2 * record->wait_s, 4 * period_s), SHORTEST_LESSON_S), LONGEST_LESSON_S);
        probe->retest_s = now->now_s + record->wait_s;
        probe->is_retesting = false;
    }
    record->reread_bytes += bytes;
    record->owed_bytes -= bytes;
    probe->spell = (struct spell){};
    probe->descended_bytes = 0;
}

static void count_reads(struct cache_probe *probe, const struct situation *now)
{
    const struct disk_counts *disks = &now->reading->disks;
    struct spell *spell = &probe->spell;
    if (probe->excess_bytes == 0 && spell->ends_s == 0)
        *spell = (struct spell){.start_bytes = probe->seen_bytes, .started_s = now->now_s};
    /* Linux evicts some 30 MiB at a time, so a trickle of misses may be the only warning. */
    if (probe->is_descending && disks->read_requests > 0) {
        probe->has_read = true;
        probe->step_s = now->now_s + STEP_WAIT_S;
        spell->follows_step = now->now_s > probe->stepped_s + 4 * STEP_WAIT_S;
    }

    spell->filled_bytes =
        max_bytes(spell->filled_bytes, now->reading->cache_bytes - spell->start_bytes);
    spell->read_bytes = leak(spell->read_bytes, disks->read_bytes, 0);
    spell->read_requests = leak(spell->read_requests, disks->read_requests, 0);
    probe->excess_bytes =
        leak(probe->excess_bytes, disks->read_bytes + disks->read_requests * SEEK_BYTES,
             NOISE_BYTES_PER_S * disks->elapsed_s);
    if (probe->excess_bytes > SMALLEST_STEP_BYTES / 2 ||
        (probe->is_descending && spell->follows_step)) {
        probe->excess_bytes = 0;
        probe->is_descending = false;
        spell->ends_s = now->now_s + QUIET_S;
    }
}

/* The allowance follows the cache up, but a stream earns none while it lasts. It follows it down
 * only by more than the watermarks: Linux evicts to stay above them, and following that would
 * evict everything. */
static void follow_cache(struct cache_probe *probe, const struct situation *now)
{
    int64_t above_bytes = now->reading->cache_room_bytes - probe->kept_bytes;
    bool may_rise = !probe->is_descending && probe->spell.ends_s == 0;
    if ((above_bytes > SMALLEST_STEP_BYTES && may_rise) ||
        above_bytes < -watermark_room_bytes(now->facts))
        probe->kept_bytes = now->reading->cache_room_bytes;
}

static void observe(void *state, const struct situation *now)
{
    struct cache_probe *probe = state;
    const struct reading *reading = now->reading;
    /* How the cache that is there at first came is not known, nor yet whether the guest reads. */
    if (probe->quiet_s == 0) {
        probe->seen_bytes = reading->cache_bytes;
        probe->quiet_s = now->now_s + 3 * STEP_WAIT_S;
    }
    if (reading->disks.elapsed_s > 0) {
        int64_t rise_bytes = reading->cache_bytes - probe->seen_bytes;
        probe->fill_bytes_per_s = scale_bytes(clamp_bytes(rise_bytes, 0, reading->disks.read_bytes),
                                              1 / fmax(reading->disks.elapsed_s, 0.1));
        count_evicted(probe, -rise_bytes, now); /* first, as these reads may be its effect */
        count_reads(probe, now);
        if (now->facts->system != SYSTEM_WINDOWS)
            count_unseen(&probe->unseen,
                         rise_bytes - reading->disks.read_bytes - reading->disks.written_bytes,
                         now);
        probe->seen_bytes = reading->cache_bytes;
        probe->seen_s = now->balloon->has_arrived ? reading->requested_s : 0;
    }
    follow_cache(probe, now);
}

/* No descent takes any of this. */
static int64_t protected_bytes(const struct cache_probe *probe, const struct situation *now)
{
    if (now->policy->cache == CACHE_KEEP || !now->reading->has_disk_counters)
        return now->reading->cache_bytes;
    return max_bytes(probe->record.hot_bytes, unseen_bytes(&probe->unseen));
}

static int64_t untested_bytes(const struct cache_probe *probe, const struct situation *now)
{
    int64_t room_bytes = probe->is_descending ? probe->kept_bytes : now->reading->cache_bytes;
    return min_bytes(now->reading->cache_bytes - protected_bytes(probe, now),
                     now->reading->steady_need_bytes + room_bytes - now->least_bytes);
}

static bool wants_descent(const struct cache_probe *probe, const struct situation *now)
{
    bool goes_on = probe->is_descending || probe->is_retesting;
    return probe->spell.ends_s == 0 && now->reading->requested_s >= probe->quiet_s &&
           !now->expects_job &&
           untested_bytes(probe, now) > (goes_on ? MIB : watermark_room_bytes(now->facts));
}

/* A step is at most a quarter of what has gone unmissed so far, which bounds a mistake. A guest
 * that is working would feel one at once, so its steps stay small. After any read they are
 * smallest. */
static void take_step(struct cache_probe *probe, const struct situation *now)
{
    int64_t least_bytes = max_bytes(SMALLEST_STEP_BYTES, watermark_room_bytes(now->facts) / 16);
    int64_t most_bytes = probe->kept_bytes / (now->reading->cpu_share > BUSY_CPU_SHARE ? 64 : 8);
    if (probe->has_read)
        most_bytes = 0;
    probe->is_descending = true;
    probe->step_bytes = max_bytes(min_bytes(probe->descended_bytes / 4, most_bytes), least_bytes);
    probe->has_read = false;
    probe->stepped_s = now->now_s;
    probe->kept_bytes =
        min_bytes(probe->kept_bytes, now->balloon->target_bytes - now->reading->steady_need_bytes);
    probe->kept_bytes -= min_bytes(probe->step_bytes, untested_bytes(probe, now) + MIB);
}

static void tick(void *state, const struct situation *now)
{
    struct cache_probe *probe = state;
    struct cache_record *record = &probe->record;
    if (probe->spell.ends_s > 0 && now->now_s >= probe->spell.ends_s &&
        now->reading->requested_s >= probe->spell.ends_s - 2 * STEP_WAIT_S)
        end_spell(probe, now);
    if (now->now_s >= record->evicted_s + LONGEST_LESSON_S)
        record->owed_bytes = 0;
    if (record->hot_bytes > 0 && now->now_s >= probe->retest_s && probe->spell.ends_s == 0) {
        record->hot_bytes = max_bytes(record->hot_bytes - record->hot_bytes / 32 - MIB, 0);
        probe->retest_s = now->now_s + record->wait_s;
        probe->is_retesting = true;
    }

    /* A step proves nothing while some other rule keeps the guest larger. */
    const struct balloon_position *balloon = now->balloon;
    int64_t allowed_bytes = now->reading->steady_need_bytes + probe->kept_bytes;
    bool is_tight =
        now->is_sized_to_advice && balloon->target_bytes <= allowed_bytes + allowed_bytes / 32 +
                                                                now->policy->min_headroom_bytes;
    bool is_seen = probe->seen_s > balloon->commanded_s;
    if (!wants_descent(probe, now) || !is_tight || !now->permits.may_shrink || !now->is_warm) {
        probe->is_retesting &= wants_descent(probe, now);
        probe->descended_bytes *= !probe->is_descending;
        probe->is_descending = false;
        follow_cache(probe, now);
    } else if (is_seen && probe->excess_bytes == 0 && now->now_s >= probe->step_s) {
        take_step(probe, now);
    }
}

/* Small reads are a database's, which suffers most from less cache. */
static bool is_stream(const struct spell *spell)
{
    return spell->read_bytes >= spell->read_requests * SEEK_BYTES;
}

/* A loop over files that do not quite fit looks like a stream, and only room tells them apart. So a
 * small guest that has read as much as it could ever hold is given some, for as much again. */
static bool may_be_loop(const struct spell *spell, const struct situation *now)
{
    int64_t ceiling_bytes = now->policy->ceiling_bytes;
    return now->is_held && spell->read_bytes > ceiling_bytes &&
           spell->read_bytes < 2 * ceiling_bytes;
}

static int64_t hot_bytes(const struct cache_probe *probe, const struct situation *now)
{
    const struct spell *spell = &probe->spell;
    int64_t bytes = protected_bytes(probe, now);
    if (is_lesson(probe, now))
        bytes = max_bytes(bytes, spell->start_bytes + reread_bytes(probe));
    if (spell->ends_s > 0 && !is_stream(spell))
        bytes = max_bytes(bytes, now->reading->cache_bytes);
    if (bytes <= SMALLEST_STEP_BYTES)
        return 0;
    int64_t room_bytes = bytes + watermark_room_bytes(now->facts);
    return spell->ends_s > 0 ? room_bytes : min_bytes(room_bytes, probe->kept_bytes);
}

/* Measured: a guest reads several times faster than a neighbour's balloon frees memory, so room
 * must be made well ahead. Just after a stream, the host should have room for the next, in
 * this guest or another. */
static int64_t coming_bytes(const struct spell *spell, const struct situation *now)
{
    const struct reading *reading = now->reading;
    bool has_paused = reading->requested_s > spell->ends_s - QUIET_S + STEP_WAIT_S / 2;
    if (has_paused && is_stream(spell))
        return min_bytes(2 * spell->filled_bytes, now->policy->ceiling_bytes);
    return clamp_bytes(
        now->balloon->actual_bytes - reading->resident_bytes, 0,
        scale_bytes(spell->filled_bytes, STREAM_S / fmax(now->now_s - spell->started_s, 1)));
}

/* It may have its full size, and the host must be ready for that. */
static void advise_reader(const struct cache_probe *probe, const struct situation *now,
                          struct advice *advice)
{
    int64_t watermark_bytes = watermark_room_bytes(now->facts);
    advice->at[LEVEL_SURPLUS] = (struct figure){now->policy->ceiling_bytes, REASON_CACHE};
    if (may_be_loop(&probe->spell, now))
        advice->at[LEVEL_RELIEF] = (struct figure){
            now->least_bytes + now->reading->cache_bytes + watermark_bytes, REASON_CACHE};
    advice->is_disturbed = true;
    advice->coming_bytes = coming_bytes(&probe->spell, now);
    if (now->balloon->actual_bytes - now->reading->resident_bytes > watermark_bytes)
        advice->fill_bytes_per_s = probe->fill_bytes_per_s;
}

static struct advice advise(const void *state, const struct situation *now)
{
    const struct cache_probe *probe = state;
    int64_t need_bytes = now->reading->steady_need_bytes;
    enum reason reason = probe->is_descending ? REASON_COLD_CACHE : REASON_CACHE;
    struct advice advice = {.at[LEVEL_HOT_CACHE] = {need_bytes + hot_bytes(probe, now), reason},
                            .wants_to_be_tested = wants_descent(probe, now)};
    bool reads = probe->spell.ends_s > 0;
    bool is_busy = !reads && now->reading->cpu_share > BUSY_CPU_SHARE;
    advice.at[is_busy ? LEVEL_BUSY_CACHE : LEVEL_IDLE_CACHE] =
        (struct figure){need_bytes + probe->kept_bytes, reason};
    if (reads)
        advise_reader(probe, now, &advice);
    if (reads || probe->is_descending)
        advice.sample_gap_s = reads ? STEP_WAIT_S : 1;
    return advice;
}

const struct adviser_operations cache_adviser = {sizeof(struct cache_probe), start_afresh, observe,
                                                 tick, advise};
