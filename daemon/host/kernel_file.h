/* The small text files of /proc and /sys. */
#pragma once

#include <stdint.h>

/* Stays open between reads, so that a read is one call and needs no new descriptor. */
struct kernel_file {
    char *path;
    int fd;
};

/* Holds the longest of these files, ZFS's arcstats. */
struct kernel_text {
    char text[16384];
};

/* The file need not exist yet. */
struct kernel_file kernel_file_open(const char *directory, const char *name);
void kernel_file_close(struct kernel_file *file);

/* Returns the text, which is empty if the file cannot be read. */
const char *kernel_file_read(struct kernel_file *file, struct kernel_text *buffer);
const char *read_kernel_file_once(const char *directory, const char *name,
                                  struct kernel_text *buffer);

/* What follows `label` on the line that starts with it, or null. */
const char *after_label(const char *text, const char *label);

/* The number that starts `text`, times `unit_bytes`. UNKNOWN for null, or for a word like "max". */
int64_t leading_bytes(const char *text, int64_t unit_bytes);

/* The number after `label`, times `unit_bytes`; 0 if there is none. */
int64_t labelled_bytes(const char *text, const char *label, int64_t unit_bytes);

/* `some avg60` of a PSI file; 0 if there is none. */
double pressure_percent(const char *text);
