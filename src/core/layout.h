/* Shapes and strides, and the views that can be taken of them. Axes and indices here start at 0. */
#ifndef CUDALUA_LAYOUT_H
#define CUDALUA_LAYOUT_H

#include "abi.h"
#include "core/error.h"

#include <stddef.h>
#include <stdint.h>

/* Lua kernels use 32-bit integers for sizes below this, since the sum of two still fits. */
#define CUDALUA_SMALL (1 << 30)

typedef struct cudalua_layout {
  int ndim;
  int64_t offset; /* in elements, as are the strides */
  int64_t shape[CUDALUA_ABI_MAX_DIMS];
  int64_t strides[CUDALUA_ABI_MAX_DIMS];
} cudalua_layout;

/* Gives a shape row-major strides. False if its bytes would not fit in 63 bits. */
bool cudalua_layout_pack(cudalua_layout *layout, size_t element_size);
int64_t cudalua_layout_size(const cudalua_layout *layout);
bool cudalua_layout_is_contiguous(const cudalua_layout *layout);
/* Are the extents and strides below CUDALUA_SMALL, and the elements fewer than 2^31 and as near one another? */
bool cudalua_layout_is_small(const cudalua_layout *layout);
bool cudalua_layout_same_shape(const cudalua_layout *a, const cudalua_layout *b);

/* `first` and `last` count from 1 and clamp as in string.sub. `step` is not 0. */
void cudalua_layout_slice(cudalua_layout *layout, int axis, int64_t first, int64_t last, int64_t step);
void cudalua_layout_drop(cudalua_layout *layout, int axis, int64_t index);
/* Replaces the last two axes with their diagonal, or with the one `offset` above it. */
void cudalua_layout_diagonal(cudalua_layout *layout, int64_t offset);
/* Divides the last axis's bytes into elements of another size. False if no layout gives those. */
bool cudalua_layout_rescale(cudalua_layout *layout, int64_t old_size, int64_t size);
/* Finds strides for `to`, whose shape has as many elements as `from`. False if none exist. */
bool cudalua_layout_reshape(const cudalua_layout *from, cudalua_layout *to);
/* Repeats `layout` to the shape of `target`, with strides of 0. False if it does not broadcast. */
bool cudalua_layout_broadcast(cudalua_layout *layout, const cudalua_layout *target);
/* Widens `shape` to the one that it and `other` both broadcast to. False if there is none. */
bool cudalua_layout_unite(cudalua_layout *shape, const cudalua_layout *other);
/* Rewrites layouts of one shape with as few axes as they can all be walked with, at least one. */
void cudalua_layout_merge(cudalua_layout *const *layouts, int count);

/* The extents with commas between them. */
typedef struct cudalua_shape_text {
  char text[CUDALUA_ABI_MAX_DIMS * 23];
} cudalua_shape_text;
cudalua_shape_text cudalua_format_shape(const cudalua_layout *layout, const char *separator);

#endif
