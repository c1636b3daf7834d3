/* The strided copy, fill and convert loop. */
#include "core/strided.h"

#include <string.h>

typedef struct row {
  char *data;
  const cudalua_type *type;
  ptrdiff_t step; /* in bytes */
} row;

/* Inlined with a constant size, so that each memcpy is one move. */
static inline void move_row(row to, row from, int64_t count, size_t size) {
  for (int64_t i = 0; i < count; i++) memcpy(to.data + i * to.step, from.data + i * from.step, size);
}

static void copy_row(row to, row from, int64_t count) {
  size_t size = to.type->size;
  if (to.type != from.type) {
    for (int64_t i = 0; i < count; i++) {
      cudalua_scalar value = cudalua_scalar_load(from.type, from.data + i * from.step);
      cudalua_scalar_store(to.type, to.data + i * to.step, &value);
    }
  } else if (to.step == (ptrdiff_t)size && from.step == to.step) memcpy(to.data, from.data, (size_t)count * size);
  else if (to.step == 1 && from.step == 0) memset(to.data, *from.data, (size_t)count);
  else if (size == 1) move_row(to, from, count, 1);
  else if (size == 2) move_row(to, from, count, 2);
  else if (size == 4) move_row(to, from, count, 4);
  else if (size == 8) move_row(to, from, count, 8);
  else move_row(to, from, count, size);
}

static row row_at(const cudalua_strided *array, const int64_t *index) {
  const cudalua_layout *layout = &array->layout;
  int64_t offset = layout->offset, size = (int64_t)array->type->size;
  for (int axis = 0; axis < layout->ndim - 1; axis++) offset += index[axis] * layout->strides[axis];
  return (row){array->base + offset * size, array->type, layout->strides[layout->ndim - 1] * size};
}

void cudalua_strided_copy(const cudalua_strided *to, const cudalua_strided *from) {
  if (cudalua_layout_size(&to->layout) == 0) return;
  cudalua_strided target = *to, source = *from;
  cudalua_layout_merge((cudalua_layout *[]){&target.layout, &source.layout}, 2);
  const int64_t *shape = target.layout.shape;
  int64_t index[CUDALUA_ABI_MAX_DIMS] = {0};
  for (int last = target.layout.ndim - 1, axis = 0; axis >= 0;) {
    copy_row(row_at(&target, index), row_at(&source, index), shape[last]);
    for (axis = last - 1; axis >= 0 && ++index[axis] == shape[axis]; axis--) index[axis] = 0;
  }
}

void cudalua_strided_keep_type(cudalua_strided *to, cudalua_strided *from, cudalua_type *room) {
  if (to->type->kind != CUDALUA_KIND_STRUCT) return;
  *room = (cudalua_type){.size = to->type->size, .kind = CUDALUA_KIND_STRUCT};
  to->type = from->type = room;
}

void cudalua_swap_bytes(void *data, size_t word_size, size_t count) {
  for (char *word = data; count > 0; count--, word += word_size) {
    for (size_t low = 0, high = word_size - 1; low < high; low++, high--) {
      char kept = word[low];
      word[low] = word[high];
      word[high] = kept;
    }
  }
}
