/* Formulas with folds. A fold is a step that reduces its input along the last axis, so its value is the same all along
   a row. `a / a:sum { 2, keepdims = true }` has one leaf and two steps:

     step 0 = fold by sum(leaf 0)
     step 1 = divide(leaf 0, step 0)

   One team of a GPU's threads takes each row through all the steps, so the row is read from memory once. A formula that
   gives one value for each row, as step 0 alone does, still has the shape of its leaves. */
#ifndef CUDALUA_ROWS_H
#define CUDALUA_ROWS_H

#include "core/formula.h"

/* How an operation over `shape` would run if it took in a formula with folds, whose result it sees as `seen`. The
   length is 0 if it cannot. */
cudalua_rows cudalua_rows_for(const cudalua_formula *formula, const cudalua_layout *seen, const cudalua_layout *shape);

static inline bool cudalua_rows_agree(cudalua_rows a, cudalua_rows b) {
  return a.length == b.length && a.items == b.items && a.are_reduced == b.are_reduced;
}

/* An operand's layout, with the last axis that it needs in a formula with these rows. `own` is its formula, or null. */
cudalua_layout cudalua_rows_align(cudalua_rows rows, const cudalua_layout *operand, const cudalua_formula *own);
/* Would a team read some leaf with gaps? Other engines are quicker at that. */
bool cudalua_rows_have_gaps(const cudalua_formula *formula);
int cudalua_rows_count_folds(const cudalua_formula *formula);
/* How many steps follow its last fold. It must have one. */
int cudalua_rows_count_last_steps(const cudalua_formula *formula);
/* How often a team goes through its row. */
int cudalua_rows_count_passes(const cudalua_formula *formula);
/* Says of each step whether it need be computed only once for each row. */
void cudalua_rows_find_reduced(const cudalua_formula *formula, bool *is_reduced);

#endif
