/* What a reader of a report should see first. */
#pragma once

#include <glib.h>
#include <jansson.h>

#define MOST_HIGHLIGHTS 10 /* under one heading */

enum topic {
    TOPIC_CEILING,
    TOPIC_HARM,
    TOPIC_TOO_SMALL,
    TOPIC_TOO_LARGE,
    TOPIC_COUNT,
};

struct highlight {
    size_t vm; /* its index in the report */
    double urgency;
    char *words;
};

const char *topic_heading(enum topic topic);

/* Of struct highlight, the most urgent first. */
GArray *find_highlights(const json_t *vms, enum topic topic);

/* One headline figure. */
struct headline {
    const char *title;
    char *figure;
    char *detail;
    bool is_imagined;
};

/* Of struct headline. */
GArray *find_headlines(const json_t *report);
