/* The shapes of formulas with folds. */
#include "core/rows.h"

#include "core/walk.h"

#include <stdlib.h>

static int64_t last_extent(const cudalua_layout *layout) { return layout->shape[layout->ndim - 1]; }
static int64_t last_stride(const cudalua_layout *layout) { return layout->strides[layout->ndim - 1]; }

/* One thread takes a whole short row. If that is not whole runs, it stores single elements, far from its neighbours'.
   For a large array, that costs more than further passes do. */
static bool would_scatter(cudalua_rows rows, int64_t size) {
  enum { LARGE = 1 << 20 };
  return size >= LARGE && rows.length / rows.items <= CUDALUA_MOST_RUNS_ALONE && rows.length % rows.items != 0;
}

/* No row may be repeated, since its folds would be too. */
cudalua_rows cudalua_rows_for(const cudalua_formula *formula, const cudalua_layout *seen, const cudalua_layout *shape) {
  cudalua_rows rows = formula->rows;
  int64_t size = cudalua_layout_size(shape);
  rows.are_reduced = rows.are_reduced && size == cudalua_layout_size(seen);
  bool fits = rows.are_reduced ? shape->ndim < CUDALUA_ABI_MAX_DIMS
                               : size == cudalua_layout_size(&formula->shape) && last_extent(shape) == rows.length &&
                                     last_extent(seen) == (formula->rows.are_reduced ? 1 : rows.length);
  if (!fits || (!rows.are_reduced && would_scatter(rows, size))) return (cudalua_rows){0};
  cudalua_layout aligned = cudalua_rows_align(rows, seen, formula);
  return cudalua_formula_reshapes(formula, &aligned) ? rows : (cudalua_rows){0};
}

cudalua_layout cudalua_rows_align(cudalua_rows rows, const cudalua_layout *operand, const cudalua_formula *own) {
  cudalua_layout aligned = *operand;
  if (rows.are_reduced) {
    aligned.shape[aligned.ndim] = 1;
    aligned.strides[aligned.ndim++] = 0;
  }
  if (own && own->rows.are_reduced) aligned.shape[aligned.ndim - 1] = rows.length;
  return aligned;
}

bool cudalua_rows_have_gaps(const cudalua_formula *formula) {
  for (int i = 0; i < formula->leaf_count; i++)
    if (llabs(last_stride(&formula->leaves[i].layout)) > 1) return true;
  return false;
}

int cudalua_rows_count_folds(const cudalua_formula *formula) {
  int folds = 0;
  for (int i = 0; i < formula->step_count; i++) folds += cudalua_step_folds(&formula->steps[i]);
  return folds;
}

int cudalua_rows_count_passes(const cudalua_formula *formula) {
  return cudalua_rows_count_folds(formula) + !formula->rows.are_reduced;
}

int cudalua_rows_count_last_steps(const cudalua_formula *formula) {
  int count = 0;
  while (!cudalua_step_folds(&formula->steps[formula->step_count - 1 - count])) count++;
  return count;
}

static bool is_same_along_rows(const cudalua_formula *formula, cudalua_term term, const bool *is_reduced) {
  if (term < CUDALUA_FIRST_LITERAL) return last_stride(&formula->leaves[term - CUDALUA_FIRST_LEAF].layout) == 0;
  return term < CUDALUA_FIRST_STEP || term == CUDALUA_NO_TERM || is_reduced[term - CUDALUA_FIRST_STEP];
}

void cudalua_rows_find_reduced(const cudalua_formula *formula, bool *is_reduced) {
  for (int index = 0; index < formula->step_count; index++) {
    const cudalua_step *step = &formula->steps[index];
    bool has_reduced_inputs = formula->rows.length > 0;
    for (int i = 0; i < CUDALUA_MOST_INPUTS; i++)
      has_reduced_inputs = has_reduced_inputs && is_same_along_rows(formula, step->inputs[i], is_reduced);
    is_reduced[index] = has_reduced_inputs || cudalua_step_folds(step);
  }
  is_reduced[formula->step_count - 1] = formula->rows.are_reduced;
}
