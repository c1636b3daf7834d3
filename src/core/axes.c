/* Orders and merges a walk's axes, and finds how each array lies along them. */
#include "core/axes.h"

#include <stdlib.h>
#include <string.h>

static uint64_t reach(int64_t stride) { return stride ? (uint64_t)llabs(stride) : UINT64_MAX; }

void cudalua_axes_sort(int *order, int count, const int64_t *strides) {
  for (int i = 1; i < count; i++) {
    int axis = order[i], at = i;
    for (; at > 0 && reach(strides[order[at - 1]]) < reach(strides[axis]); at--) order[at] = order[at - 1];
    order[at] = axis;
  }
}

static bool continues(const cudalua_walk *walk, int above, int axis) {
  for (int i = 0; i < walk->class.count; i++)
    if (walk->operands[i].strides[above] != walk->operands[i].strides[axis] * walk->shape[axis]) return false;
  return true;
}

/* The new axes: the extent of each, and the old axis whose strides it has, or -1 for one that is added. */
typedef struct arrangement {
  int rank, source[CUDALUA_WALK_AXES];
  int64_t shape[CUDALUA_WALK_AXES];
} arrangement;

/* Adds at least one axis. Returns the product of their extents. */
static int64_t merge_group(const cudalua_walk *walk, const int *order, int count, arrangement *made) {
  int first = made->rank;
  int64_t size = 1;
  for (const int *axis = order; axis < order + count; axis++) {
    if (walk->shape[*axis] == 1) continue;
    if (made->rank == first || !continues(walk, made->source[made->rank - 1], *axis)) made->shape[made->rank++] = 1;
    made->shape[made->rank - 1] *= walk->shape[*axis];
    made->source[made->rank - 1] = *axis;
    size *= walk->shape[*axis];
  }
  if (made->rank == first) {
    made->shape[first] = 1;
    made->source[made->rank++] = -1;
  }
  return size;
}

void cudalua_axes_arrange(cudalua_walk *walk, const int *order, int outer_rank, bool has_outer) {
  cudalua_walk_settings *settings = &walk->settings;
  arrangement made = {0};
  settings->outer = has_outer ? merge_group(walk, order, outer_rank, &made) : 1;
  settings->outer_rank = made.rank;
  settings->inner = merge_group(walk, order + outer_rank, settings->rank - outer_rank, &made);
  settings->rank = made.rank;
  memcpy(walk->shape, made.shape, sizeof made.shape);
  for (int i = 0; i < walk->class.count; i++) {
    int64_t *strides = walk->operands[i].strides, former[CUDALUA_WALK_AXES];
    memcpy(former, strides, sizeof former);
    for (int axis = 0; axis < made.rank; axis++) strides[axis] = made.source[axis] < 0 ? 1 : former[made.source[axis]];
  }
}

bool cudalua_axes_are_dense(const cudalua_walk *walk, int operand) {
  int64_t expected = 1;
  for (int axis = walk->settings.rank - 1; axis >= walk->settings.outer_rank; expected *= walk->shape[axis--])
    if (walk->operands[operand].strides[axis] != expected) return false;
  return true;
}

/* Does each run start at a multiple of what loads it, if the strides of the axes below `end` are all that moves it? */
static bool is_aligned(const cudalua_walk *walk, int operand, int end) {
  const struct cudalua_walked *array = &walk->operands[operand];
  uintptr_t size = walk->class.operands[operand].size, bytes = size * walk->class.items;
  uintptr_t bits = (uintptr_t)array->data - size * (uintptr_t)walk->settings.lead;
  for (int axis = 0; axis < end; axis++)
    if (walk->shape[axis] > 1) bits |= size * (uintptr_t)array->strides[axis];
  return walk->class.items == 1 || bits % (bytes < 16 ? bytes : 16) == 0;
}

static enum cudalua_lie lie_of(const cudalua_walk *walk, int operand, bool has_runs) {
  int last = walk->settings.rank - 1;
  int64_t stride = walk->operands[operand].strides[last];
  if (stride != 1) return stride == 0 ? CUDALUA_REPEATED : CUDALUA_SPACED;
  if (!has_runs) return CUDALUA_ROWS_SHIFTED;
  if (cudalua_axes_are_dense(walk, operand))
    return is_aligned(walk, operand, walk->settings.outer_rank) ? CUDALUA_DENSE : CUDALUA_DENSE_SHIFTED;
  bool are_whole = walk->settings.lead == 0 && walk->shape[last] % walk->class.items == 0;
  return are_whole && is_aligned(walk, operand, last) ? CUDALUA_ROWS : CUDALUA_ROWS_SHIFTED;
}

/* A thread may count some blocks past the end. */
static bool is_wide(const cudalua_walk *walk) {
  const int64_t limit = INT32_MAX - (1 << 20);
  if (walk->settings.inner * walk->settings.outer > limit) return true;
  for (int i = 0; i < walk->class.count; i++) {
    int64_t span = 0;
    for (int axis = 0; axis < walk->settings.rank; axis++)
      span += (walk->shape[axis] - 1) * llabs(walk->operands[i].strides[axis]);
    if (span > limit) return true;
  }
  return false;
}

void cudalua_axes_classify(cudalua_walk *walk, cudalua_engine engine, int items) {
  cudalua_walk_class *class = &walk->class;
  bool has_runs = engine == CUDALUA_MAP_RUNS || engine == CUDALUA_REDUCE_ALONG || engine == CUDALUA_REDUCE_ACROSS ||
                  engine == CUDALUA_FOLD_ROWS;
  class->engine = (uint8_t)engine;
  class->items = (uint8_t)items;
  class->held_runs = 0;
  class->is_wide = !walk->is_looped && is_wide(walk);
  class->rank = (uint8_t)(walk->is_looped ? CUDALUA_WALK_AXES : walk->settings.rank);
  class->outer_rank = (uint8_t)(walk->is_looped ? 0 : walk->settings.outer_rank);
  for (int i = 0; i < class->count; i++)
    if (class->operands[i].lie != CUDALUA_COUNTER) class->operands[i].lie = (uint8_t)lie_of(walk, i, has_runs);
}
