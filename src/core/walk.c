/* Gathers a walk's arrays, plans a map of them, and packs a plan for its kernel. */
#include "core/axes.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { WIDEST_LOAD = 16, SHORTEST_TILED = 16, MOST_TRANSPOSED = 2, LOOP_ELEMENTS = 1 << 15 };

void cudalua_walk_begin(cudalua_walk *walk, const cudalua_context *context, const cudalua_layout *shape) {
  walk->class.count = 0;
  walk->settings = (cudalua_walk_settings){.rank = shape->ndim};
  walk->is_looped = cudalua_context_loops(context);
  memcpy(walk->shape, shape->shape, sizeof shape->shape);
}

void cudalua_walk_add(cudalua_walk *walk, const cudalua_view *view, bool writes) {
  const cudalua_type *type = view->type;
  struct cudalua_walked *array = &walk->operands[walk->class.count];
  cudalua_view_set_access(view, writes, &array->access);
  array->data = cudalua_view_data(view);
  memcpy(array->strides, view->layout.strides, sizeof view->layout.strides);
  uint16_t element = type->kind == CUDALUA_KIND_STRUCT ? CUDALUA_ELEMENT_OTHER : type->element;
  walk->class.operands[walk->class.count++] =
      (struct cudalua_operand_class){0, writes, element, (uint32_t)type->size, (uint32_t)type->alignment};
}

void cudalua_walk_add_counter(cudalua_walk *walk) {
  struct cudalua_walked *counter = &walk->operands[walk->class.count];
  *counter = (struct cudalua_walked){0};
  int64_t stride = 1;
  for (int axis = walk->settings.rank - 1; axis >= 0; stride *= walk->shape[axis--]) counter->strides[axis] = stride;
  walk->class.operands[walk->class.count++] =
      (struct cudalua_operand_class){.lie = CUDALUA_COUNTER, .element = CUDALUA_ELEMENT_INT64};
}

static int first_output(const cudalua_walk *walk) {
  int i = 0;
  while (i < walk->class.count - 1 && !walk->class.operands[i].writes) i++;
  return i;
}

/* A struct counts as at least a whole load. */
static uint32_t widest(const cudalua_walk *walk) {
  uint32_t most = 1;
  for (int i = 0; i < walk->class.count; i++) {
    const struct cudalua_operand_class *each = &walk->class.operands[i];
    uint32_t size = each->element == CUDALUA_ELEMENT_OTHER && each->size < WIDEST_LOAD ? WIDEST_LOAD : each->size;
    if (size > most) most = size;
  }
  return most;
}

static bool runs_down(const cudalua_walk *walk, int operand, int axis) {
  const int64_t *strides = walk->operands[operand].strides;
  const struct cudalua_operand_class *class = &walk->class.operands[operand];
  return !class->writes && class->lie != CUDALUA_COUNTER && strides[axis] == 1 &&
         llabs(strides[walk->settings.rank - 1]) > 1;
}

/* A long axis along which an input has no gaps, though it has along the last; or -1. */
static int find_cross_axis(const cudalua_walk *walk) {
  int last = walk->settings.rank - 1;
  if (walk->shape[last] < SHORTEST_TILED || widest(walk) > WIDEST_LOAD) return -1;
  for (int i = 0; i < walk->class.count; i++)
    for (int axis = 0; axis < last; axis++)
      if (walk->shape[axis] >= SHORTEST_TILED && runs_down(walk, i, axis)) return axis;
  return -1;
}

/* The tiles' two axes come last, and at least one before them. */
static void move_cross_axis(cudalua_walk *walk, int cross) {
  int rank = walk->settings.rank, added = rank == 2;
  for (int i = -1; i < walk->class.count; i++) {
    int64_t *list = i < 0 ? walk->shape : walk->operands[i].strides, down = list[cross], along = list[rank - 1];
    memmove(list + cross, list + cross + 1, (size_t)(rank - 2 - cross) * sizeof *list);
    if (added) list[0] = 1;
    list[rank + added - 2] = down;
    list[rank + added - 1] = along;
  }
  walk->settings.rank += added;
}

static void plan_tiles(cudalua_walk *walk, int cross, bool is_light) {
  move_cross_axis(walk, cross);
  int down = walk->settings.rank - 2;
  int64_t height = walk->shape[down], width = walk->shape[down + 1];
  bool suits_large = is_light && walk->class.count <= 3 && widest(walk) <= 4 && height >= 64 && width >= 64;
  int side = walk->is_looped ? CUDALUA_LOOP_TILE : suits_large ? 64 : 32;
  walk->settings.has_tiles = true;
  walk->blocks =
      walk->settings.inner / (height * width) * cudalua_divide_up(height, side) * cudalua_divide_up(width, side);
  if (walk->is_looped) return cudalua_axes_classify(walk, CUDALUA_MAP_LOOPS, 1);
  cudalua_axes_classify(walk, CUDALUA_MAP_TILES, side);
  for (int i = 0, transposed = 0; i < walk->class.count && transposed < MOST_TRANSPOSED; i++) {
    if (!runs_down(walk, i, down)) continue;
    walk->class.operands[i].lie = CUDALUA_TRANSPOSED;
    transposed++;
  }
}

/* A function that may be slow is spread over the cores even if there are few elements. */
static void plan_loops(cudalua_walk *walk, bool is_light) {
  enum { FEWEST_ELEMENTS = 256, FEWEST_BLOCKS = 128 };
  int64_t count = walk->settings.inner;
  int64_t each = is_light ? LOOP_ELEMENTS : cudalua_clamp(count / FEWEST_BLOCKS, FEWEST_ELEMENTS, LOOP_ELEMENTS);
  walk->settings.rounds = (int)each;
  walk->blocks = cudalua_divide_up(count, each);
  cudalua_axes_classify(walk, CUDALUA_MAP_LOOPS, 1);
}

/* Runs serve if the output's are aligned, which a dense one's are after a short first run. */
static void plan_threads(cudalua_walk *walk, int output) {
  uint32_t size = widest(walk);
  int items = size < WIDEST_LOAD ? WIDEST_LOAD / (int)size : 1;
  if (cudalua_axes_are_dense(walk, output))
    walk->settings.lead =
        (int)((uintptr_t)walk->operands[output].data / walk->class.operands[output].size % (size_t)items);
  cudalua_axes_classify(walk, CUDALUA_MAP_RUNS, items);
  uint8_t lie = walk->class.operands[output].lie;
  if (items > 1 && lie != CUDALUA_DENSE && lie != CUDALUA_ROWS) {
    items = size < 4 ? 8 : 4;
    walk->settings.lead = 0;
    cudalua_axes_classify(walk, CUDALUA_MAP_SPREAD, items);
  }
  walk->blocks = cudalua_divide_up(walk->settings.inner + walk->settings.lead, (int64_t)items * CUDALUA_WALK_THREADS);
}

void cudalua_walk_plan_map(cudalua_walk *walk, bool is_light) {
  int order[CUDALUA_ABI_MAX_DIMS] = {0, 1, 2, 3, 4, 5, 6, 7}, output = first_output(walk);
  cudalua_axes_sort(order, walk->settings.rank, walk->operands[output].strides);
  cudalua_axes_arrange(walk, order, 0, false);
  int cross = find_cross_axis(walk);
  if (cross >= 0) plan_tiles(walk, cross, is_light);
  else if (walk->is_looped) plan_loops(walk, is_light);
  else plan_threads(walk, output);
}

uint64_t cudalua_walk_hash(const cudalua_walk_class *class, uint64_t seed) {
  return XXH3_64bits_withSeed(class, (size_t)((const char *)&class->operands[class->count] - (const char *)class),
                              seed);
}

/* Granlund and Montgomery's division by a constant. */
static cudalua_walk_axis axis_of(int64_t extent) {
  if (extent == 1 || extent > INT32_MAX) return (cudalua_walk_axis){extent, 0, 0};
  unsigned shift = 64U - (unsigned)__builtin_clzll((uint64_t)extent - 1);
  uint64_t magic = (((1ULL << shift) - (uint64_t)extent) << 32) / (uint64_t)extent + 1;
  return (cudalua_walk_axis){extent, (unsigned)magic, shift};
}

bool cudalua_walk_pack(const cudalua_walk *walk, cudalua_entry *entry, cudalua_configuration *configuration,
                       cudalua_error *error) {
  int rank = walk->settings.rank, room = walk->class.rank;
  cudalua_walk_settings *settings = entry->slots[entry->count - 1];
  cudalua_walk_axis *axes = (cudalua_walk_axis *)(settings + 1);
  int64_t *words = (int64_t *)(axes + room);
  *settings = walk->settings;
  for (int axis = 0; axis < rank; axis++) axes[axis] = axis_of(walk->shape[axis]);
  for (int i = 0; i < walk->class.count; i++, words += 1 + room) {
    memcpy(words, (const void *)&walk->operands[i].data, sizeof(char *));
    memcpy(words + 1, walk->operands[i].strides, (size_t)rank * sizeof *words);
    if (walk->operands[i].access.buffer && !cudalua_accesses_add(&entry->accesses, walk->operands[i].access, error))
      return false;
  }
  *configuration = (cudalua_configuration){.grid = {walk->blocks, 1, 1},
                                           .block = {walk->is_looped ? 1 : CUDALUA_WALK_THREADS, 1, 1}};
  return true;
}
