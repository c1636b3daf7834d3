/* Thins a plot's series. Of the successive points of a line that share a column, only the first, lowest, highest and
   last can be seen, so no spike is lost. Of points that share a cell, one can be seen. */
#include "io/thin.h"

#include <math.h>
#include <stdlib.h>

enum { SPAN = CUDALUA_PLOT_SPAN, MOST_MARKS = 5000, FRACTION_BITS = 16 };

typedef struct point {
  int x, y;
} point;

/* Successive points of a line, in one column. */
typedef struct group {
  point first, lowest, highest, last;
  bool rises; /* whether `highest` came after `lowest` */
} group;

/* A byte for each cell, column by column. */
typedef struct canvas {
  int columns, rows;
  unsigned char *cells;
} canvas;

static bool read_value(const cudalua_plot_axis *axis, size_t index, double *value) {
  *value = axis->values.type ? cudalua_value_at(axis->values, index) : (double)index + 1;
  return isfinite(*value) && (!axis->is_log || *value > 0);
}

static int position(const cudalua_plot_axis *axis, double value) {
  double at = axis->is_log ? log10(value) : value, scale = isfinite(axis->high - axis->low) ? 1 : 0.5;
  double fraction = (at * scale - axis->low * scale) / (axis->high * scale - axis->low * scale);
  return fraction >= 1 ? SPAN : fraction > 0 ? (int)(fraction * SPAN + 0.5) : 0;
}

static bool read_point(const cudalua_series *series, size_t index, point *at) {
  double x, y;
  if (!read_value(&series->x, index, &x) || !read_value(&series->y, index, &y)) return false;
  *at = (point){position(&series->x, x), position(&series->y, y)};
  return true;
}

size_t cudalua_series_extent(const cudalua_series *series, double extent[4]) {
  size_t count = 0;
  extent[0] = extent[2] = INFINITY;
  extent[1] = extent[3] = -INFINITY;
  for (size_t i = 0; i < series->y.values.count; i++) {
    double x, y;
    if (!read_value(&series->x, i, &x) || !read_value(&series->y, i, &y)) continue;
    extent[0] = fmin(extent[0], x);
    extent[1] = fmax(extent[1], x);
    extent[2] = fmin(extent[2], y);
    extent[3] = fmax(extent[3], y);
    count++;
  }
  return count;
}

static int cell_of(int at, int cells) { return (int)((int64_t)at * cells / (SPAN + 1)); }
static int position_of(double cell, int cells) { return (int)(cell * SPAN / cells + 0.5); }
static bool is_same(point a, point b) { return a.x == b.x && a.y == b.y; }
static void add_point(cudalua_text *text, point at) { cudalua_text_format(text, "%d %d\n", at.x, at.y); }

static void add_upright(cudalua_text *text, int x, int low, int high) {
  cudalua_text_format(text, "%d %d\n%d %d\n\n", x, low, x, high);
}

static canvas new_canvas(const cudalua_series *series) {
  return (canvas){series->x.cells, series->y.cells, calloc((size_t)series->x.cells, (size_t)series->y.cells)};
}

static unsigned char *cell_at(canvas grid, point at) {
  return grid.cells + (ptrdiff_t)cell_of(at.x, grid.columns) * grid.rows + cell_of(at.y, grid.rows);
}

static void paint_segment(canvas grid, point from, point to) {
  int x = cell_of(from.x, grid.columns), y = cell_of(from.y, grid.rows), one = 1 << FRACTION_BITS;
  int across = cell_of(to.x, grid.columns) - x, up = cell_of(to.y, grid.rows) - y;
  int steps = abs(across) > abs(up) ? abs(across) : abs(up);
  *cell_at(grid, to) = 1;
  if (steps == 0) return;
  int x_step = across * one / steps, y_step = up * one / steps;
  x = x * one + one / 2;
  y = y * one + one / 2;
  for (; steps > 0; steps--, x += x_step, y += y_step)
    grid.cells[(ptrdiff_t)(x >> FRACTION_BITS) * grid.rows + (y >> FRACTION_BITS)] = 1;
}

/* Replaces the marks with the canvas's. A stroke crosses holes of up to `bridge` cells, which the pen would cover. */
static void trace_canvas(canvas grid, int bridge, cudalua_marks *marks) {
  cudalua_text_free(marks->strokes);
  cudalua_text_free(marks->dots);
  marks->is_dense = true;
  for (int column = 0; column < grid.columns; column++) {
    const unsigned char *cells = grid.cells + (ptrdiff_t)column * grid.rows;
    for (int low = 0; low < grid.rows; low++) {
      if (!cells[low]) continue;
      int high = low;
      for (int row = low + 1; row < grid.rows && row <= high + 1 + bridge; row++)
        if (cells[row]) high = row;
      add_upright(marks->strokes, position_of(column + 0.5, grid.columns), position_of(low + 0.25, grid.rows),
                  position_of(high + 0.75, grid.rows));
      low = high;
    }
  }
}

/* Reads the group that starts at `*index`, and moves past it. False at a gap, or at the end. */
static bool read_group(const cudalua_series *series, size_t *index, group *found) {
  point at;
  if (*index >= series->y.values.count || !read_point(series, *index, &at)) return false;
  *found = (group){at, at, at, at, true};
  int column = cell_of(at.x, series->x.cells);
  while (++*index < series->y.values.count && read_point(series, *index, &at) &&
         cell_of(at.x, series->x.cells) == column) {
    if (at.y < found->lowest.y) found->lowest = at, found->rises = false;
    if (at.y > found->highest.y) found->highest = at, found->rises = true;
    found->last = at;
  }
  return true;
}

/* Paints the line from `*index` to the next gap, and adds its marks while there is room for them. */
static void thin_line(const cudalua_series *series, size_t *index, canvas grid, cudalua_marks *marks, size_t *count) {
  group next;
  if (!read_group(series, index, &next)) return;
  point pen = next.first;
  bool has_moved = false;
  *cell_at(grid, pen) = 1;
  do {
    point corners[] = {next.first, next.rises ? next.lowest : next.highest, next.rises ? next.highest : next.lowest,
                       next.last};
    for (int i = 0; i < 4; i++) {
      if (is_same(pen, corners[i])) continue;
      paint_segment(grid, pen, corners[i]);
      if (++*count <= MOST_MARKS) add_point(marks->strokes, pen);
      pen = corners[i];
      has_moved = true;
    }
  } while (read_group(series, index, &next));
  if (++*count > MOST_MARKS) return;
  add_point(has_moved ? marks->strokes : marks->dots, pen);
  if (has_moved) cudalua_text_add(marks->strokes, "\n", 1);
}

bool cudalua_thin_lines(const cudalua_series *series, cudalua_marks *marks) {
  canvas grid = new_canvas(series);
  if (!grid.cells) return false;
  size_t count = 0;
  for (size_t i = 0; i < series->y.values.count; i++) thin_line(series, &i, grid, marks, &count);
  if (count > MOST_MARKS) trace_canvas(grid, 1, marks);
  free(grid.cells);
  return true;
}

bool cudalua_thin_points(const cudalua_series *series, cudalua_marks *marks) {
  canvas grid = new_canvas(series);
  if (!grid.cells) return false;
  size_t count = 0;
  for (size_t i = 0; i < series->y.values.count; i++) {
    point at;
    if (!read_point(series, i, &at) || *cell_at(grid, at)) continue;
    *cell_at(grid, at) = 1;
    if (++count <= MOST_MARKS) add_point(marks->dots, at);
  }
  if (count > MOST_MARKS) trace_canvas(grid, 0, marks);
  free(grid.cells);
  return true;
}

bool cudalua_thin_bars(const cudalua_series *series, cudalua_marks *marks) {
  struct bar {
    int x, low, high;
    bool exists;
  } *bars = calloc((size_t)series->x.cells, sizeof *bars);
  if (!bars) return false;
  int base = position(&series->y, 0);
  for (size_t i = 0; i < series->y.values.count; i++) {
    point at;
    if (!read_point(series, i, &at)) continue;
    struct bar *bar = &bars[cell_of(at.x, series->x.cells)];
    if (!bar->exists) *bar = (struct bar){at.x, base, base, true};
    if (at.y < bar->low) bar->low = at.y;
    if (at.y > bar->high) bar->high = at.y;
  }
  for (int column = 0; column < series->x.cells; column++)
    if (bars[column].exists) add_upright(marks->strokes, bars[column].x, bars[column].low, bars[column].high);
  free(bars);
  return true;
}
