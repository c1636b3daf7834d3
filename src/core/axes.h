/* What the plans of maps and of reductions both do to a walk's axes. */
#ifndef CUDALUA_AXES_H
#define CUDALUA_AXES_H

#include "core/walk.h"

static inline int64_t cudalua_divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
static inline int64_t cudalua_clamp(int64_t value, int64_t low, int64_t high) {
  return value < low ? low : value > high ? high : value;
}

/* Sorts some axes' numbers so that the one with the shortest stride is last. One that repeats counts as the longest. */
void cudalua_axes_sort(int *order, int count, const int64_t *strides);
/* Puts the axes in an order, the first `outer_rank` of them as the outer ones. Those that can be taken as one are
   merged. With `has_outer`, an outer axis is always left, as an inner one is. */
void cudalua_axes_arrange(cudalua_walk *walk, const int *order, int outer_rank, bool has_outer);
/* Sets how each array lies, for runs of that many elements, and all else that the class has yet to say. */
void cudalua_axes_classify(cudalua_walk *walk, cudalua_engine engine, int items);
/* Has an operand no gaps along all the inner axes? */
bool cudalua_axes_are_dense(const cudalua_walk *walk, int operand);

#endif
