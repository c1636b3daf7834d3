/* Shapes and strides, and the views that can be taken of them. */
#include "core/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bool cudalua_layout_pack(cudalua_layout *layout, size_t element_size) {
  int64_t stride = 1, bytes;
  for (int axis = layout->ndim - 1; axis >= 0; axis--) {
    layout->strides[axis] = stride;
    if (layout->shape[axis] > 1 && __builtin_mul_overflow(stride, layout->shape[axis], &stride)) return false;
  }
  layout->offset = 0;
  return !__builtin_mul_overflow(stride, (int64_t)element_size, &bytes);
}

int64_t cudalua_layout_size(const cudalua_layout *layout) {
  int64_t size = 1;
  for (int axis = 0; axis < layout->ndim; axis++) size *= layout->shape[axis];
  return size;
}

bool cudalua_layout_is_contiguous(const cudalua_layout *layout) {
  int64_t expected = 1;
  bool contiguous = true;
  for (int axis = layout->ndim - 1; axis >= 0; axis--) {
    if (layout->shape[axis] != 1 && layout->strides[axis] != expected) contiguous = false;
    expected *= layout->shape[axis];
  }
  return contiguous || expected == 0;
}

bool cudalua_layout_is_small(const cudalua_layout *layout) {
  int64_t span = 0;
  for (int axis = 0; axis < layout->ndim; axis++) {
    int64_t extent = layout->shape[axis], stride = layout->strides[axis];
    if (extent >= CUDALUA_SMALL || stride >= CUDALUA_SMALL || stride <= -CUDALUA_SMALL) return false;
    span += extent * (stride < 0 ? -stride : stride) * (extent > 1);
  }
  return span <= INT32_MAX && cudalua_layout_size(layout) <= INT32_MAX;
}

bool cudalua_layout_same_shape(const cudalua_layout *a, const cudalua_layout *b) {
  return a->ndim == b->ndim && memcmp(a->shape, b->shape, (size_t)a->ndim * sizeof *a->shape) == 0;
}

void cudalua_layout_slice(cudalua_layout *layout, int axis, int64_t first, int64_t last, int64_t step) {
  int64_t extent = layout->shape[axis];
  if (first < 0) first += extent + 1;
  if (last < 0) last += extent + 1;
  int64_t low = step > 0 ? first : last, high = step > 0 ? last : first;
  if (low < 1) low = 1;
  if (high > extent) high = extent;
  uint64_t distance = step > 0 ? (uint64_t)step : 0 - (uint64_t)step;
  layout->shape[axis] = low > high ? 0 : (int64_t)((uint64_t)(high - low) / distance) + 1;
  if (layout->shape[axis] > 0) layout->offset += ((step > 0 ? low : high) - 1) * layout->strides[axis];
  if (layout->shape[axis] > 1) layout->strides[axis] *= step;
}

void cudalua_layout_drop(cudalua_layout *layout, int axis, int64_t index) {
  layout->offset += index * layout->strides[axis];
  layout->ndim--;
  for (; axis < layout->ndim; axis++) {
    layout->shape[axis] = layout->shape[axis + 1];
    layout->strides[axis] = layout->strides[axis + 1];
  }
}

void cudalua_layout_diagonal(cudalua_layout *layout, int64_t offset) {
  int last = --layout->ndim;
  int64_t rows = layout->shape[last - 1], columns = layout->shape[last];
  if (offset >= columns || offset <= -rows) {
    layout->shape[last - 1] = 0;
    return;
  }
  int64_t row = offset < 0 ? -offset : 0, column = offset > 0 ? offset : 0;
  layout->offset += row * layout->strides[last - 1] + column * layout->strides[last];
  layout->shape[last - 1] = rows - row < columns - column ? rows - row : columns - column;
  if (layout->shape[last - 1] > 1) layout->strides[last - 1] += layout->strides[last];
}

bool cudalua_layout_rescale(cudalua_layout *layout, int64_t old_size, int64_t size) {
  if (old_size == size) return true;
  int last = layout->ndim - 1;
  bool has_gaps = layout->shape[last] > 1 && layout->strides[last] != 1, is_empty = cudalua_layout_size(layout) == 0;
  if (layout->shape[last] * old_size % size != 0) return false;
  layout->shape[last] = layout->shape[last] * old_size / size;
  if (is_empty) return cudalua_layout_pack(layout, (size_t)size);
  if (has_gaps || layout->offset * old_size % size != 0) return false;
  layout->offset = layout->offset * old_size / size;
  layout->strides[last] = 1;
  for (int axis = 0; axis < last; axis++) {
    if (layout->shape[axis] > 1 && layout->strides[axis] * old_size % size != 0) return false;
    layout->strides[axis] = layout->strides[axis] * old_size / size;
  }
  return true;
}

/* Once merged, each axis of the source is an even run, and a new axis must lie within one run. */
bool cudalua_layout_reshape(const cudalua_layout *from, cudalua_layout *to) {
  if (cudalua_layout_size(from) == 0) return cudalua_layout_pack(to, 1);
  cudalua_layout runs = *from;
  cudalua_layout_merge(&(cudalua_layout *){&runs}, 1);
  to->offset = from->offset;
  int run = runs.ndim - 1;
  for (int axis = to->ndim - 1; axis >= 0; axis--) {
    if (runs.shape[run] == 1 && run > 0) run--;
    if (runs.shape[run] % to->shape[axis] != 0) return false;
    to->strides[axis] = runs.strides[run];
    runs.shape[run] /= to->shape[axis];
    runs.strides[run] *= to->shape[axis];
  }
  return true;
}

bool cudalua_layout_broadcast(cudalua_layout *layout, const cudalua_layout *target) {
  cudalua_layout result = *target;
  int added = target->ndim - layout->ndim;
  if (added < 0) return false;
  for (int axis = 0; axis < target->ndim; axis++) {
    int64_t extent = axis < added ? 1 : layout->shape[axis - added];
    if (extent != 1 && extent != target->shape[axis]) return false;
    result.strides[axis] = extent == 1 ? 0 : layout->strides[axis - added];
  }
  result.offset = layout->offset;
  *layout = result;
  return true;
}

bool cudalua_layout_unite(cudalua_layout *shape, const cudalua_layout *other) {
  if (cudalua_layout_same_shape(shape, other)) return true;
  const cudalua_layout shorter = shape->ndim < other->ndim ? *shape : *other;
  if (shape->ndim < other->ndim) *shape = *other;
  for (int axis = 0; axis < shorter.ndim; axis++) {
    int64_t *extent = &shape->shape[shape->ndim - shorter.ndim + axis];
    if (*extent == 1) *extent = shorter.shape[axis];
    else if (shorter.shape[axis] != 1 && shorter.shape[axis] != *extent) return false;
  }
  return true;
}

void cudalua_layout_merge(cudalua_layout *const *layouts, int count) {
  int kept = 0;
  for (int axis = 0; axis < layouts[0]->ndim; axis++) {
    int64_t extent = layouts[0]->shape[axis];
    if (extent == 1) continue;
    bool joins = kept > 0;
    for (int i = 0; joins && i < count; i++)
      joins = layouts[i]->strides[kept - 1] == layouts[i]->strides[axis] * extent;
    if (!joins) kept++;
    for (int i = 0; i < count; i++) {
      layouts[i]->shape[kept - 1] = joins ? layouts[i]->shape[kept - 1] * extent : extent;
      layouts[i]->strides[kept - 1] = layouts[i]->strides[axis];
    }
  }
  for (int i = 0; i < count; i++) {
    layouts[i]->ndim = kept > 0 ? kept : 1;
    if (kept == 0) layouts[i]->shape[0] = layouts[i]->strides[0] = 1;
  }
}

cudalua_shape_text cudalua_format_shape(const cudalua_layout *layout, const char *separator) {
  cudalua_shape_text result = {""};
  for (int axis = 0; axis < layout->ndim; axis++) {
    size_t used = strlen(result.text);
    snprintf(result.text + used, sizeof result.text - used, "%s%" PRId64, axis ? separator : "", layout->shape[axis]);
  }
  return result;
}
