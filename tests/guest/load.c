/* Makes load inside the test guest, and reports on it in lines of NAME=NUMBER pairs. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <time.h>
#include <unistd.h>

constexpr int PAGE_BYTES = 4096;
constexpr int MIB = 1024 * 1024;
constexpr int SECTOR_BYTES = 512;
constexpr int HUGE_PAGE_MIB = 2;

static const char usage[] = "usage: load TAG allocate MIB MIB_PER_S HOLD_S\n"
                            "       load TAG fallocate MIB MIB_PER_S\n"
                            "       load TAG read MIB MIB_PER_S PASSES\n"
                            "       load TAG cache MIB\n"
                            "       load TAG pin MIB\n"
                            "       load TAG scatter MIB ONE_PAGE_IN\n"
                            "       load TAG spin\n"
                            "A rate of 0 is full speed; -1 seconds or passes is forever.";

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void keep_pace(double started_s, long done_mib, long mib_per_s)
{
    if (mib_per_s == 0)
        return;
    double ahead_s = started_s + (double)done_mib / (double)mib_per_s - now_s();
    if (ahead_s > 0)
        usleep((useconds_t)(ahead_s * 1e6));
}

/* In small chunks, as a ballooned kernel refuses one mapping larger than its present memory. */
static void allocate(const char *tag, long size_mib, long mib_per_s, long hold_s)
{
    double started_s = now_s();
    for (long done_mib = 1; done_mib <= size_mib; done_mib++) {
        char *chunk =
            mmap(nullptr, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (chunk == MAP_FAILED)
            err(EXIT_FAILURE, "mmap");
        for (long offset = 0; offset < MIB; offset += PAGE_BYTES)
            chunk[offset] = 1;
        keep_pace(started_s, done_mib, mib_per_s);
    }
    printf("%s held_mib=%ld seconds=%.3f\n", tag, size_mib, now_s() - started_s);
    if (hold_s < 0)
        pause();
    else
        sleep((unsigned)hold_s);
}

/* The file has no name, so a kill frees its pages. They are in no process's RSS, so this one must
 * volunteer for the OOM killer. */
static void allocate_in_tmpfs(const char *tag, long size_mib, long mib_per_s)
{
    int score = open("/proc/self/oom_score_adj", O_WRONLY);
    int file = open("/tmp", O_TMPFILE | O_RDWR, 0600);
    if (score < 0 || file < 0 || dprintf(score, "1000") < 0)
        err(EXIT_FAILURE, "cannot prepare a file in /tmp");
    double started_s = now_s();
    for (long done_mib = 0; done_mib < size_mib; done_mib += HUGE_PAGE_MIB) {
        if (fallocate(file, 0, done_mib * MIB, (off_t)HUGE_PAGE_MIB * MIB) < 0)
            err(EXIT_FAILURE, "fallocate");
        keep_pace(started_s, done_mib + HUGE_PAGE_MIB, mib_per_s);
    }
    printf("%s held_mib=%ld seconds=%.3f\n", tag, size_mib, now_s() - started_s);
    close(file);
    close(score);
}

static int open_disk(void)
{
    int disk = open("/dev/data", O_RDONLY);
    if (disk < 0)
        err(EXIT_FAILURE, "/dev/data");
    return disk;
}

static void report_reads(const char *tag, long read_mib, double seconds)
{
    struct rusage used;
    getrusage(RUSAGE_SELF, &used);
    printf("%s reads=%ld misses=%ld seconds=%.3f\n", tag, read_mib * (MIB / PAGE_BYTES),
           used.ru_inblock / (PAGE_BYTES / SECTOR_BYTES), seconds);
}

/* Reads the start of the data disk through the page cache. Reads and misses count pages. */
static void read_disk(const char *tag, long size_mib, long mib_per_s, long passes)
{
    static char buffer[MIB];
    int disk = open_disk();
    double started_s = now_s();
    double reported_s = started_s;
    long done_mib = 0;
    while (passes < 0 || done_mib < passes * size_mib) {
        if (pread(disk, buffer, MIB, done_mib % size_mib * MIB) != MIB)
            errx(EXIT_FAILURE, "cannot read %ld MiB of /dev/data", size_mib);
        keep_pace(started_s, ++done_mib, mib_per_s);
        if (now_s() - reported_s >= 1) {
            reported_s = now_s();
            report_reads(tag, done_mib, reported_s - started_s);
        }
    }
    report_reads(tag, done_mib, now_s() - started_s);
    close(disk);
}

/* Brings the start of the data disk into the page cache, whose pages only QEMU then touches. */
static void cache_disk(long size_mib)
{
    int disk = open_disk();
    int sink = open("/dev/null", O_WRONLY);
    if (sink < 0)
        err(EXIT_FAILURE, "/dev/null");
    for (long done_mib = 0; done_mib < size_mib; done_mib++)
        if (sendfile(sink, disk, nullptr, MIB) != MIB)
            errx(EXIT_FAILURE, "cannot cache %ld MiB of /dev/data", size_mib);
    close(sink);
    close(disk);
}

/* Holds cached pages in pipes. The kernel counts them as available, yet cannot reclaim them. */
static void pin_cache(const char *tag, long size_mib)
{
    int disk = open_disk();
    for (long done_mib = 0; done_mib < size_mib; done_mib++) {
        int ends[2];
        if (pipe(ends) < 0 || fcntl(ends[1], F_SETPIPE_SZ, MIB) < 0 ||
            splice(disk, nullptr, ends[1], nullptr, MIB, 0) != MIB)
            err(EXIT_FAILURE, "cannot pin %ld MiB", size_mib);
        close(ends[1]);
    }
    printf("%s held_mib=%ld\n", tag, size_mib);
    pause();
}

/* Touches that much, and keeps only some pages, so that no large block is left free. */
static void scatter(const char *tag, long size_mib, long one_page_in)
{
    size_t size_bytes = (size_t)size_mib * MIB;
    size_t stride_bytes = (size_t)one_page_in * PAGE_BYTES;
    char *start =
        mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || madvise(start, size_bytes, MADV_NOHUGEPAGE) < 0)
        err(EXIT_FAILURE, "cannot map %ld MiB", size_mib);
    for (size_t offset = 0; offset < size_bytes; offset += PAGE_BYTES)
        start[offset] = 1;
    for (size_t offset = 0; offset + stride_bytes <= size_bytes; offset += stride_bytes)
        madvise(start + offset + PAGE_BYTES, stride_bytes - PAGE_BYTES, MADV_DONTNEED);
    printf("%s held_mib=%ld\n", tag, size_mib / one_page_in);
    pause();
}

static void spin(void)
{
    for (;;) {
    }
}

static long number(const char *text)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || *end != '\0')
        errx(EXIT_FAILURE, "not a number: %s", text);
    return value;
}

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    if (argc == 6 && strcmp(argv[2], "allocate") == 0)
        allocate(argv[1], number(argv[3]), number(argv[4]), number(argv[5]));
    else if (argc == 5 && strcmp(argv[2], "fallocate") == 0)
        allocate_in_tmpfs(argv[1], number(argv[3]), number(argv[4]));
    else if (argc == 6 && strcmp(argv[2], "read") == 0)
        read_disk(argv[1], number(argv[3]), number(argv[4]), number(argv[5]));
    else if (argc == 4 && strcmp(argv[2], "cache") == 0)
        cache_disk(number(argv[3]));
    else if (argc == 4 && strcmp(argv[2], "pin") == 0)
        pin_cache(argv[1], number(argv[3]));
    else if (argc == 5 && strcmp(argv[2], "scatter") == 0)
        scatter(argv[1], number(argv[3]), number(argv[4]));
    else if (argc == 3 && strcmp(argv[2], "spin") == 0)
        spin();
    else
        errx(EXIT_FAILURE, "%s", usage);
    return EXIT_SUCCESS;
}
