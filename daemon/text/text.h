/* Sizes and untrusted names as people read them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Returned by value, so that several fit in one printf: `size_text(bytes).text`. */
struct short_text {
    char text[24];
};

/* "600M", "1.2G", "2.0T". */
struct short_text size_text(int64_t bytes);

/* Likewise, but in M if `other_bytes` is another size that would read the same. */
struct short_text size_text_beside(int64_t bytes, int64_t other_bytes);

/* "40ms", "90s", "10min", "2.5h". */
struct short_text duration_text(double seconds);

/* What shrinks may have cost a VM, as a clause. The caller frees it. */
char *harm_text(double squeezed_s, int64_t reread_bytes);

/* Valid UTF-8 on one line. Control and formatting characters and invalid bytes become visible
 * escapes; letters of any script stay. The caller frees the result with g_free(). */
char *printable_text(const char *untrusted);

/* A callback for json_dump_callback(), whose context is a GString. */
int append_to_string(const char *bytes, size_t length, void *string);
