/* A formula gives each element of a result from the same element of some arrays, its leaves, and from single values,
   its literals. `(a + b) * 2` has the leaves a and b, the literal 2, and two steps:

     step 0 = add(leaf 0, leaf 1)
     step 1 = multiply(step 0, literal 0)

   It is flat. One that takes another in copies its steps, and so depends on nothing but its own leaves. */
#ifndef CUDALUA_FORMULA_H
#define CUDALUA_FORMULA_H

#include "core/view.h"

enum { CUDALUA_MOST_LEAVES = 16, CUDALUA_MOST_LITERALS = 32, CUDALUA_MOST_STEPS = 64, CUDALUA_MOST_INPUTS = 3 };

/* Names a leaf, a literal or a step's result, by its number plus one of these. */
typedef uint8_t cudalua_term;
enum {
  CUDALUA_FIRST_LEAF = 0,
  CUDALUA_FIRST_LITERAL = CUDALUA_FIRST_LEAF + CUDALUA_MOST_LEAVES,
  CUDALUA_FIRST_STEP = CUDALUA_FIRST_LITERAL + CUDALUA_MOST_LITERALS,
  CUDALUA_NO_TERM = CUDALUA_FIRST_STEP + CUDALUA_MOST_STEPS
};

/* It has no padding, since it is compared and hashed. */
typedef struct cudalua_step {
  uint32_t function; /* its number in lua/cudalua/engines/steps.lua, or CUDALUA_CAST; a fold adds CUDALUA_FOLD */
  uint8_t element;   /* its result's dtype */
  cudalua_term inputs[CUDALUA_MOST_INPUTS];
} cudalua_step;
enum { CUDALUA_CAST, CUDALUA_FOLD = 1 << 30 };

static inline bool cudalua_step_folds(const cudalua_step *step) { return step->function & CUDALUA_FOLD; }

/* What all of a formula's folds share; see core/rows.h. */
typedef struct cudalua_rows {
  int64_t length;   /* over 1; or 0 if no step is a fold */
  int items;        /* in a thread's run, which decides the order of folding */
  bool are_reduced; /* the result has one value for each row */
} cudalua_rows;

/* Literals with one serial are one parameter of the kernel. Their values never decide which kernel runs. */
typedef struct cudalua_literal {
  uint64_t serial;
  const cudalua_type *type;
  char bytes[CUDALUA_LARGEST_SCALAR];
} cudalua_literal;

typedef struct cudalua_formula {
  cudalua_layout shape; /* every leaf has it */
  int leaf_count, literal_count, step_count;
  cudalua_view *leaves;
  cudalua_literal *literals;
  cudalua_step *steps;
  cudalua_term result;
  cudalua_rows rows;
  bool is_slow; /* some step takes far longer than loading its operands does */
} cudalua_formula;

/* A formula with room to grow. It holds no references, so it serves only until Lua code next runs. */
typedef struct cudalua_draft {
  cudalua_formula formula;
  cudalua_view leaves[CUDALUA_MOST_LEAVES];
  cudalua_literal literals[CUDALUA_MOST_LITERALS];
  cudalua_step steps[CUDALUA_MOST_STEPS];
} cudalua_draft;

/* Returns its formula, which is empty. */
cudalua_formula *cudalua_draft_begin(cudalua_draft *draft, const cudalua_layout *shape);
/* The same for one with folds, whose result has that shape. */
cudalua_formula *cudalua_draft_begin_rows(cudalua_draft *draft, const cudalua_layout *shape, cudalua_rows rows);
/* Its own shape, with a last extent of 1 if `is_reduced`. */
cudalua_layout cudalua_formula_shape(const cudalua_formula *formula, bool is_reduced);

/* Each adds to a draft's formula what it does not have yet, and makes that its result. False if there is no room. */

/* The view broadcasts to the formula's shape. */
bool cudalua_formula_add_leaf(cudalua_formula *formula, const cudalua_view *view);
bool cudalua_formula_add_literal(cudalua_formula *formula, const cudalua_literal *literal);
bool cudalua_formula_add_step(cudalua_formula *formula, cudalua_step step);
/* Takes in another formula, reshaped to `as` and then broadcast. */
bool cudalua_formula_add_all(cudalua_formula *formula, const cudalua_formula *other, const cudalua_layout *as);

/* Can strides give each of its leaves that shape, which has as many elements? */
bool cudalua_formula_reshapes(const cudalua_formula *formula, const cudalua_layout *as);
/* Does it only copy its one leaf, or convert it to this type? */
bool cudalua_formula_only_moves(const cudalua_formula *formula, const cudalua_type *to);
/* Of all that its kernel depends on, apart from what its walk's class says. */
uint64_t cudalua_formula_hash(const cudalua_formula *formula, uint64_t seed);

#endif
