/* The inner loops. BLAS has no weighted dot product, and on a window of 60 rows a call to GSL's
 * scalar BLAS costs several times what these vectorised loops do. */
#pragma once

#include <math.h>
#include <stddef.h>

/* Marks a function that spends its time in these loops. It is built twice, and the loader picks the
 * one that the processor can run. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define VECTORISED __attribute__((target_clones("avx2", "default"), flatten))
#else
#define VECTORISED
#endif

/* fmax() and fmin() are library calls. These return `b` if either is NaN. */
static inline double larger(double a, double b)
{
    return a > b ? a : b;
}

static inline double smaller(double a, double b)
{
    return a < b ? a : b;
}

static inline double square(double a)
{
    return a * a;
}

static inline double dot(size_t count, const double *a, const double *b)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static inline double weighted_dot(size_t count, const double *weights, const double *a,
                                  const double *b)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += weights[i] * a[i] * b[i];
    return sum;
}

static inline double absolute_sum(size_t count, const double *a)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += fabs(a[i]);
    return sum;
}

/* out = a + factor * b; `out` may be `a`. */
static inline void add_scaled(size_t count, const double *a, double factor, const double *b,
                              double *out)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        out[i] = a[i] + factor * b[i];
}

/* out = factor * a + offset; `out` may be `a`. */
static inline void scale_and_shift(size_t count, const double *a, double factor, double offset,
                                   double *out)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        out[i] = factor * a[i] + offset;
}

static inline void fill(size_t count, double value, double *out)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        out[i] = value;
}
