/* Thins a plot's series to what a grid of pixels can show, so that drawing it takes no longer for having more points.
 */
#ifndef CUDALUA_THIN_H
#define CUDALUA_THIN_H

#include "core/text.h"
#include "io/values.h"

/* Positions along an axis are written as whole numbers from 0 to this. */
#define CUDALUA_PLOT_SPAN 100000

typedef struct cudalua_plot_axis {
  cudalua_values values; /* with no type, they count from 1 */
  bool is_log;
  double low, high; /* the ends, as logarithms if `is_log` */
  int cells;
} cudalua_plot_axis;

/* A point is a gap unless both its values are finite, and positive on a log axis. */
typedef struct cudalua_series {
  cudalua_plot_axis x, y;
} cudalua_series;

/* Lines of "x y". In `strokes`, an empty line lifts the pen. A series with too many marks is dense: it is painted on
   the grid, and its strokes are the painted parts of each column. */
typedef struct cudalua_marks {
  cudalua_text *strokes, *dots;
  bool is_dense;
} cudalua_marks;

/* Counts the points that are not gaps, and gives their least and greatest x, and then y. */
size_t cudalua_series_extent(const cudalua_series *series, double extent[4]);
/* Each returns false if there is no memory. A point between two gaps in a line is a dot. Bars are one stroke for each
   column that has any, from left to right; they start at 0, or at the foot of a log axis. */
bool cudalua_thin_lines(const cudalua_series *series, cudalua_marks *marks);
bool cudalua_thin_points(const cudalua_series *series, cudalua_marks *marks);
bool cudalua_thin_bars(const cudalua_series *series, cudalua_marks *marks);

#endif
