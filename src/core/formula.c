/* Builds formulas. */
#include "core/formula.h"

#include <string.h>
#include <xxhash.h>

cudalua_formula *cudalua_draft_begin(cudalua_draft *draft, const cudalua_layout *shape) {
  draft->formula = (cudalua_formula){.shape = *shape,
                                     .leaves = draft->leaves,
                                     .literals = draft->literals,
                                     .steps = draft->steps,
                                     .result = CUDALUA_NO_TERM};
  return &draft->formula;
}

cudalua_formula *cudalua_draft_begin_rows(cudalua_draft *draft, const cudalua_layout *shape, cudalua_rows rows) {
  cudalua_formula *formula = cudalua_draft_begin(draft, shape);
  formula->rows = rows;
  if (rows.are_reduced) formula->shape.shape[formula->shape.ndim++] = rows.length;
  return formula;
}

cudalua_layout cudalua_formula_shape(const cudalua_formula *formula, bool is_reduced) {
  cudalua_layout shape = formula->shape;
  if (is_reduced) shape.shape[shape.ndim - 1] = 1;
  return shape;
}

bool cudalua_formula_add_leaf(cudalua_formula *formula, const cudalua_view *view) {
  cudalua_view leaf = *view;
  cudalua_layout_broadcast(&leaf.layout, &formula->shape);
  int at = 0;
  while (at < formula->leaf_count && !cudalua_view_is_same(&formula->leaves[at], &leaf)) at++;
  if (at == CUDALUA_MOST_LEAVES) return false;
  if (at == formula->leaf_count) formula->leaves[formula->leaf_count++] = leaf;
  formula->result = (cudalua_term)(CUDALUA_FIRST_LEAF + at);
  return true;
}

bool cudalua_formula_add_literal(cudalua_formula *formula, const cudalua_literal *literal) {
  int at = 0;
  while (at < formula->literal_count && formula->literals[at].serial != literal->serial) at++;
  if (at == CUDALUA_MOST_LITERALS) return false;
  if (at == formula->literal_count) formula->literals[formula->literal_count++] = *literal;
  formula->result = (cudalua_term)(CUDALUA_FIRST_LITERAL + at);
  return true;
}

/* Only the first `known` steps are searched for an equal one. */
static bool add_step(cudalua_formula *formula, cudalua_step step, int known) {
  int at = 0;
  while (at < known && memcmp(&formula->steps[at], &step, sizeof step) != 0) at++;
  if (at == known) {
    if (formula->step_count == CUDALUA_MOST_STEPS) return false;
    at = formula->step_count++;
    formula->steps[at] = step;
  }
  formula->result = (cudalua_term)(CUDALUA_FIRST_STEP + at);
  return true;
}

bool cudalua_formula_add_step(cudalua_formula *formula, cudalua_step step) {
  return add_step(formula, step, formula->step_count);
}

static bool reshape(cudalua_layout *layout, const cudalua_layout *as) {
  if (cudalua_layout_same_shape(layout, as)) return true;
  const cudalua_layout former = *layout;
  *layout = *as;
  return cudalua_layout_reshape(&former, layout);
}

bool cudalua_formula_reshapes(const cudalua_formula *formula, const cudalua_layout *as) {
  if (cudalua_layout_same_shape(&formula->shape, as)) return true;
  for (int i = 0; i < formula->leaf_count; i++) {
    cudalua_layout layout = formula->leaves[i].layout;
    if (!reshape(&layout, as)) return false;
  }
  return true;
}

bool cudalua_formula_add_all(cudalua_formula *formula, const cudalua_formula *other, const cudalua_layout *as) {
  cudalua_term renamed[CUDALUA_NO_TERM + 1] = {[CUDALUA_NO_TERM] = CUDALUA_NO_TERM};
  for (int i = 0; i < other->leaf_count; i++) {
    cudalua_view leaf = other->leaves[i];
    if (!reshape(&leaf.layout, as) || !cudalua_formula_add_leaf(formula, &leaf)) return false;
    renamed[CUDALUA_FIRST_LEAF + i] = formula->result;
  }
  for (int i = 0; i < other->literal_count; i++) {
    if (!cudalua_formula_add_literal(formula, &other->literals[i])) return false;
    renamed[CUDALUA_FIRST_LITERAL + i] = formula->result;
  }
  for (int i = 0, known = formula->step_count; i < other->step_count; i++) {
    cudalua_step step = other->steps[i];
    for (int input = 0; input < CUDALUA_MOST_INPUTS; input++) step.inputs[input] = renamed[step.inputs[input]];
    if (!add_step(formula, step, known)) return false;
    renamed[CUDALUA_FIRST_STEP + i] = formula->result;
  }
  formula->result = renamed[other->result];
  formula->is_slow |= other->is_slow;
  return true;
}

bool cudalua_formula_only_moves(const cudalua_formula *formula, const cudalua_type *to) {
  if (formula->step_count == 0) return formula->leaf_count == 1;
  return formula->step_count == 1 && formula->steps[0].function == CUDALUA_CAST &&
         formula->steps[0].element == to->element;
}

/* A literal's dtype follows from the step that takes it, or else from the output. */
uint64_t cudalua_formula_hash(const cudalua_formula *formula, uint64_t seed) {
  return XXH3_64bits_withSeed(formula->steps, (size_t)formula->step_count * sizeof *formula->steps,
                              seed + formula->result);
}
