/* Plans a reduction's pass. Its values are folded "along" the inner axes if those are the ones that lie closest in
   memory, and otherwise "across" the outer ones, with neighbouring results side by side. */
#include "core/axes.h"

#include <stdlib.h>

/* A GPU is kept busy by so many threads. One thread folds no more rounds than this, which bounds a float sum's error.
 */
enum { BUSY_THREADS = 1 << 19, FEWEST_ROUNDS = 4, MOST_ROUNDS = 32, WARP = 32 };
/* A team is wide enough to give each thread no more runs than this, if it can be. A thread's registers hold a row's
   runs up to those limits. */
enum { USUAL_RUNS = 8, MOST_HELD_RUNS = 16, MOST_HELD_BYTES = 256 };
enum { LOOP_VALUES = 32 * CUDALUA_LOOP_STRETCH, LOOP_ROWS = 64, SHORTEST_LOOP = 16 };

static int rounds_for(int64_t runs) { return (int)cudalua_clamp(runs / BUSY_THREADS, FEWEST_ROUNDS, MOST_ROUNDS); }

/* One pass is worth some idle threads. */
static void share_out(cudalua_folding *self, int64_t runs, int largest_team) {
  int rounds = rounds_for(runs * self->results / (self->is_across ? self->items : 1));
  self->team = 1;
  while (self->team < largest_team && (int64_t)self->team * rounds < runs) self->team *= 2;
  self->rounds = runs <= (int64_t)self->team * MOST_ROUNDS ? MOST_ROUNDS : rounds;
  self->chunks = runs > 0 ? cudalua_divide_up(runs, (int64_t)self->team * self->rounds) : 1;
}

/* If one team takes all of a result's values, its members get few enough to hold. */
static void plan_along(cudalua_folding *self) {
  int64_t runs = self->count / self->items;
  share_out(self, runs, CUDALUA_WALK_THREADS);
  while (self->team < CUDALUA_WALK_THREADS && (int64_t)self->team * USUAL_RUNS < runs) self->team *= 2;
  /* Neighbours take neighbouring runs, so a team is wide enough to use what is fetched. */
  while (runs > CUDALUA_MOST_RUNS_ALONE && self->team < 8 && self->team <= runs / 2) self->team *= 2;
  self->blocks = cudalua_divide_up(self->results * self->chunks, CUDALUA_WALK_THREADS / self->team);
}

static void plan_across(cudalua_folding *self, size_t size) {
  int items = size <= 4 ? 4 : size == 8 ? 2 : 1, lanes = 1;
  bool has_runs_enough = self->results >= (int64_t)WARP * items || self->count >= CUDALUA_WALK_THREADS;
  self->items = has_runs_enough && self->results % items == 0 ? items : 1;
  int64_t runs = self->results / self->items;
  while (lanes < WARP && lanes < runs) lanes *= 2;
  share_out(self, self->count, CUDALUA_WALK_THREADS / lanes);
  self->blocks = self->chunks * cudalua_divide_up(runs, CUDALUA_WALK_THREADS / self->team);
}

static void plan_loops(cudalua_folding *self) {
  self->items = 1;
  self->rounds = self->is_across ? LOOP_ROWS : LOOP_VALUES;
  self->chunks = cudalua_divide_up(self->count, self->rounds);
  self->team = (int)cudalua_divide_up(LOOP_VALUES, self->count);
  self->blocks = self->is_across ? self->chunks * cudalua_divide_up(self->results, CUDALUA_LOOP_STRETCH)
                                 : cudalua_divide_up(self->results * self->chunks, self->team);
}

static bool is_closest_axis_kept(const cudalua_layout *layout, unsigned axes) {
  int order[CUDALUA_ABI_MAX_DIMS], count = 0;
  for (int axis = 0; axis < layout->ndim; axis++)
    if (layout->shape[axis] > 1) order[count++] = axis;
  cudalua_axes_sort(order, count, layout->strides);
  return count > 0 && !(axes >> order[count - 1] & 1);
}

static bool is_row_major(const cudalua_layout *layout) {
  int64_t above = INT64_MAX;
  for (int axis = 0; axis < layout->ndim; axis++) {
    if (layout->shape[axis] == 1) continue;
    if (llabs(layout->strides[axis]) > above) return false;
    above = llabs(layout->strides[axis]);
  }
  return true;
}

/* Lists the axes that are folded, or those that are not. Returns how many there are. */
static int list_axes(const cudalua_layout *layout, unsigned axes, bool are_folded, bool keeps_order, int *order) {
  int count = 0;
  for (int axis = 0; axis < layout->ndim; axis++)
    if ((axes >> axis & 1) == are_folded) order[count++] = axis;
  if (!(are_folded && keeps_order)) cudalua_axes_sort(order, count, layout->strides);
  return count;
}

cudalua_folding cudalua_folding_of(const cudalua_view *view, unsigned axes, bool keeps_order) {
  const cudalua_layout *layout = &view->layout;
  cudalua_folding self = {.axes = axes, .results = 1, .count = 1, .is_across = is_closest_axis_kept(layout, axes)};
  for (int axis = 0; axis < layout->ndim; axis++)
    *(axes >> axis & 1 ? &self.count : &self.results) *= layout->shape[axis];
  if (cudalua_context_loops(view->buffer->context)) {
    self.is_across = self.results >= SHORTEST_LOOP && (self.is_across || self.count < SHORTEST_LOOP);
    plan_loops(&self);
  } else if (self.is_across) plan_across(&self, view->type->size);
  else {
    size_t size = view->type->size;
    self.items = size == 1 ? 8 : size < 16 ? 16 / (int)size : 1;
    plan_along(&self);
    self.is_of_rows = self.chunks == 1 && self.count > 1 && self.count == layout->shape[layout->ndim - 1] &&
                      axes >> (layout->ndim - 1) & 1 && is_row_major(layout);
  }
  self.outer_rank = list_axes(layout, axes, self.is_across, keeps_order, self.order);
  list_axes(layout, axes, !self.is_across, keeps_order, self.order + self.outer_rank);
  return self;
}

void cudalua_walk_add_results(cudalua_walk *walk, const cudalua_view *output, unsigned axes) {
  cudalua_walk_add(walk, output, true);
  int64_t stride = 1;
  for (int axis = walk->settings.rank - 1; axis >= 0; axis--) {
    walk->operands[0].strides[axis] = axes >> axis & 1 ? 0 : stride;
    if (!(axes >> axis & 1)) stride *= walk->shape[axis];
  }
}

void cudalua_walk_plan_reduction(cudalua_walk *walk, const cudalua_folding *folding, int64_t population) {
  static const cudalua_engine engines[2][2] = {{CUDALUA_REDUCE_ALONG, CUDALUA_REDUCE_ACROSS},
                                               {CUDALUA_LOOP_ALONG, CUDALUA_LOOP_ACROSS}};
  cudalua_axes_arrange(walk, folding->order, folding->outer_rank, true);
  cudalua_axes_classify(walk, engines[walk->is_looped][folding->is_across], folding->items);
  /* The fold knows the output's type, and it differs in the last pass. */
  walk->class.operands[0] = (struct cudalua_operand_class){CUDALUA_SPACED, true, CUDALUA_ELEMENT_VOID, 0, 0};
  walk->settings.chunks = folding->chunks;
  walk->settings.population = population;
  walk->settings.team = folding->team;
  walk->settings.rounds = folding->rounds;
  walk->blocks = folding->blocks;
}

/* The registers that a run of each input takes. A small value takes one as it is stored, and one as it is computed. */
static int64_t bytes_to_hold(const cudalua_walk *walk) {
  int64_t bytes = 0;
  for (const struct cudalua_operand_class *each = walk->class.operands + 1;
       each < walk->class.operands + walk->class.count; each++)
    if (each->lie != CUDALUA_REPEATED) bytes += each->size < 4 ? 8 : each->size;
  return bytes * walk->class.items;
}

void cudalua_walk_plan_rows(cudalua_walk *walk, int items, int passes) {
  static const int order[CUDALUA_ABI_MAX_DIMS] = {0, 1, 2, 3, 4, 5, 6, 7};
  cudalua_walk_settings *settings = &walk->settings;
  cudalua_axes_arrange(walk, order, settings->rank - 1, true);
  cudalua_axes_classify(walk, CUDALUA_FOLD_ROWS, items);
  cudalua_folding folding = {.items = items, .results = settings->outer, .count = settings->inner};
  plan_along(&folding);
  settings->chunks = 1;
  settings->population = folding.count;
  settings->team = folding.team;
  settings->rounds = folding.rounds;
  walk->blocks = folding.blocks;
  int64_t runs = cudalua_divide_up(folding.count / items, folding.team);
  if (passes > 1 && runs <= MOST_HELD_RUNS && runs * bytes_to_hold(walk) <= MOST_HELD_BYTES)
    walk->class.held_runs = (uint8_t)runs;
}
