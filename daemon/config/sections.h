/* A loaded configuration: who set what, and which of them wins. */
#pragma once

#include "config/config.h"
#include "config/value.h"

struct section;

struct assignment {
    enum key key;
    struct value value;
    char *origin;
    const struct section *section; /* Null outside [vm] sections */
    unsigned order;                /* later wins; 0 for a default */
};

/* The assignment in force for each key; null where a section has none. */
struct choice {
    const struct assignment *of[KEY_COUNT];
};

/* All [vm] sections with the same glob. */
struct section {
    char *glob;
    size_t literal_length; /* of the glob's start, before any wildcard */
    struct choice choice;
};

struct config {
    GPtrArray *assignments;       /* owns them all, in order */
    struct choice common;         /* [daemon] and [defaults] */
    GHashTable *sections;         /* glob -> struct section */
    GPtrArray *wildcard_sections; /* those that a look-up by name does not find */
    struct daemon_settings daemon;
};

struct assignment *assignment_new(enum key key, const char *value, const char *origin,
                                  GError **error);
void assignment_free(void *assignment);

/* Finds the section with this glob, or adds it. Null if there are too many. */
struct section *section_for(struct config *config, const char *glob, GError **error);
void section_free(void *section);

/* Overrides `choice` with the [vm] sections that match `name` or `id`, which may be null. */
void apply_sections(const struct config *config, const char *name, const char *id,
                    struct choice *choice);

/* The rules that span keys. */
bool check_choice(const struct choice *choice, GError **error);
