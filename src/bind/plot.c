/* What `cuda.plot` needs of C: passes over its series, and running gnuplot. */
#include "bind/file.h"
#include "core/child.h"
#include "io/thin.h"

enum { MOST_CELLS = 4096 };

static double number_field(lua_State *L, int index, const char *key) {
  lua_getfield(L, index, key);
  double value = lua_tonumber(L, -1);
  lua_pop(L, 1);
  return value;
}

static cudalua_plot_axis check_axis(lua_State *L, int index) {
  luaL_checktype(L, index, LUA_TTABLE);
  cudalua_plot_axis axis = {.low = number_field(L, index, "low"), .high = number_field(L, index, "high")};
  lua_getfield(L, index, "is_log");
  axis.is_log = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return axis;
}

/* The first four arguments: the host arrays x (or nil) and y, and their axes. */
static cudalua_series check_series(lua_State *L) {
  cudalua_series series = {check_axis(L, 3), check_axis(L, 4)};
  if (!lua_isnil(L, 1)) series.x.values = cudalua_check_values(L, 1);
  series.y.values = cudalua_check_values(L, 2);
  luaL_argcheck(L, lua_isnil(L, 1) || series.x.values.count == series.y.values.count, 1, "wrong size");
  return series;
}

static int check_cells(lua_State *L, int index) {
  lua_Integer cells = luaL_checkinteger(L, index);
  luaL_argcheck(L, cells >= 1 && cells <= MOST_CELLS, index, "wrong size");
  return (int)cells;
}

static int core_series_extent(lua_State *L) {
  cudalua_series series = check_series(L);
  double extent[4];
  lua_pushinteger(L, (lua_Integer)cudalua_series_extent(&series, extent));
  for (int i = 0; i < 4; i++) lua_pushnumber(L, extent[i]);
  return 5;
}

/* After the series come its style, and the grid's columns and rows. */
static int core_thin_series(lua_State *L) {
  static const char *const styles[] = {"lines", "points", "bars", NULL};
  static bool (*const thinners[])(const cudalua_series *, cudalua_marks *) = {cudalua_thin_lines, cudalua_thin_points,
                                                                              cudalua_thin_bars};
  int style = luaL_checkoption(L, 5, NULL, styles);
  cudalua_text *texts = cudalua_push_scratch(L, 2);
  cudalua_series series = check_series(L);
  series.x.cells = check_cells(L, 6);
  series.y.cells = check_cells(L, 7);
  cudalua_marks marks = {&texts[0], &texts[1], false};
  cudalua_error error;
  bool ok = (thinners[style](&series, &marks) && !texts[0].failed && !texts[1].failed) || cudalua_fail_memory(&error);
  cudalua_succeed(L, ok, &error);
  for (int i = 0; i < 2; i++) lua_pushstring(L, cudalua_text_string(&texts[i]));
  lua_pushboolean(L, marks.is_dense);
  return 3;
}

static int core_find_gnuplot(lua_State *L) {
  char path[PATH_MAX];
  if (!cudalua_program_find("gnuplot", path)) return 0;
  lua_pushstring(L, path);
  return 1;
}

/* Takes its path and a script. Returns what it printed, its messages, and why it failed, if it did. Neither the user's
   start-up files nor gnuplot's variables are read. */
static int core_run_gnuplot(lua_State *L) {
  static const char *const dropped[] = {"GNUTERM=", "GNUPLOT_", NULL};
  const char *path = luaL_checkstring(L, 1);
  cudalua_span script;
  script.data = luaL_checklstring(L, 2, &script.size);
  cudalua_text *texts = cudalua_push_scratch(L, 3);
  cudalua_text_format(&texts[0], "%s%c--default-settings%c", path, 0, 0);
  cudalua_child child = {"gnuplot", &texts[0], dropped, script, &texts[1], &texts[2]};
  cudalua_error error;
  bool ok = cudalua_child_run(&child, &error);
  for (int i = 1; i < 3; i++) lua_pushlstring(L, texts[i].data, texts[i].size);
  lua_pushstring(L, ok ? NULL : error.message);
  return 3;
}

void cudalua_open_plots(lua_State *L) {
  static const luaL_Reg functions[] = {{"series_extent", core_series_extent},
                                       {"thin_series", core_thin_series},
                                       {"find_gnuplot", core_find_gnuplot},
                                       {"run_gnuplot", core_run_gnuplot},
                                       {0}};
  luaL_setfuncs(L, functions, 0);
}
