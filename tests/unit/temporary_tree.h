/* A temporary folder that is the test's working directory until it ends. */
#pragma once

#include <check.h>
#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

static char *tree_root;

static inline void enter_tree(void)
{
    tree_root = g_dir_make_tmp("aerostat-XXXXXX", nullptr);
    ck_assert(tree_root && chdir(tree_root) == 0);
}

static inline int remove_from_tree(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static inline void leave_tree(void)
{
    ck_assert_int_eq(nftw(tree_root, remove_from_tree, 16, FTW_DEPTH | FTW_PHYS), 0);
    g_free(tree_root);
}

/* Writes in place, as the kernel does, and makes the folders on the way. */
static inline void put_file(const char *path, const char *text)
{
    g_autofree char *directory = g_path_get_dirname(path);
    ck_assert_int_eq(g_mkdir_with_parents(directory, 0700), 0);
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

#define assert_contains(text, part) \
    ck_assert_msg((text) && strstr(text, part), "'%s' is not in '%s'", part, (text) ? (text) : "")
