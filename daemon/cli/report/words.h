/* A report's figures and sentences, the same on the terminal and on the page. */
#pragma once

#include "text/text.h"

#include <glib.h>
#include <jansson.h>

/* "2027-01-02", and with `with_time` "2027-01-02 15:04", in UTC. */
struct short_text date_text(double wall_s, bool with_time);

/* As duration_text(), but in days where it is long. */
struct short_text span_text(double seconds);

/* The rest return texts that the caller frees. `subject` is a VM or the host. */
char *period_words(const json_t *report);
char *saving_words(const json_t *subject);
char *imagined_words(const json_t *subject); /* Null without a dry run */
char *harm_words(const json_t *subject);     /* Null without harm */
char *pattern_words(const json_t *vm);       /* Null without a pattern */
char *cache_words(const json_t *vm);         /* Null if the recommended size holds all its cache */
char *recommendation_words(const json_t *vm);

/* Its name, with its key if another VM has that name too. */
char *name_words(const json_t *vms, size_t index);

#define RECOMMENDATION_NOTE                                                                     \
    "The working set is the peak of need plus the cache in use. A recommended size covers the " \
    "last 28 days' peak, any steady growth for as long again, and a margin. It takes a day of " \
    "history, and has a ? until there is a week. Cache that is read without any disk traffic "  \
    "looks unused, so check a "                                                                 \
    "database before you shrink it."

#define IMAGINED_NOTE                                                                           \
    "Imagined savings come from a dry run, which took nothing. The low end is resident memory " \
    "that is free in the guest, unless the guest already returns that by itself. The high end " \
    "adds all the cache that it was not seen to use. A VM counts as zero until it would have "  \
    "been shrunk on a host with room."
