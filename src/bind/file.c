/* Files, pictures and the terminal, for the library's Lua modules. A failure that is the file's returns
   nil and the cause, so that the caller can name the file. */
#include "bind/file.h"

#include "bind/array.h"
#include "cpu/cpu.h"
#include "io/jpeg.h"
#include "io/png.h"
#include "io/shade.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

static int fail(lua_State *L, const char *cause) {
  lua_pushnil(L);
  lua_pushstring(L, cause);
  return 2;
}

int cudalua_file_result(lua_State *L, const char *cause) {
  if (cause) return fail(L, cause);
  lua_pushboolean(L, true);
  return 1;
}

static int core_file_size(lua_State *L) {
  struct stat status;
  if (stat(luaL_checkstring(L, 1), &status) != 0) return fail(L, strerror(errno));
  if (!S_ISREG(status.st_mode)) return fail(L, S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file");
  lua_pushinteger(L, status.st_size);
  return 1;
}

/* Returns the cause of a failure, or null. */
static const char *read_range(const char *path, off_t offset, char *to, size_t size) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return strerror(errno);
  const char *cause = NULL;
  for (size_t done = 0; !cause && done < size;) {
    ssize_t count = pread(descriptor, to + done, size - done, offset + (off_t)done);
    if (count > 0) done += (size_t)count;
    else if (count == 0) cause = "the file is cut short";
    else if (errno != EINTR) cause = strerror(errno);
  }
  close(descriptor);
  return cause;
}

static int core_read_file(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  off_t offset = luaL_checkinteger(L, 2);
  size_t size = (size_t)luaL_checkinteger(L, 3);
  luaL_Buffer buffer;
  const char *cause = read_range(path, offset, luaL_buffinitsize(L, &buffer, size), size);
  luaL_pushresultsize(&buffer, cause ? 0 : size);
  return cause ? fail(L, cause) : 1;
}

static int core_read_into(lua_State *L) {
  const char *cause = read_range(luaL_checkstring(L, 1), luaL_checkinteger(L, 2), cudalua_check_host_data(L, 3),
                                 cudalua_view_bytes(cudalua_check_view(L, 3)));
  return cudalua_file_result(L, cause);
}

const char *cudalua_find_replaceable(const char *path, char target[PATH_MAX]) {
  struct stat status;
  if (!cudalua_follow_links(path, target)) return strerror(errno);
  if (stat(target, &status) != 0) return NULL;
  if (!S_ISREG(status.st_mode)) return "it is not a regular file";
  return access(target, W_OK) == 0 ? NULL : strerror(errno);
}

/* Takes the path, a string, and optionally a host array whose bytes follow it. */
static int core_write_file(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  cudalua_span parts[2] = {{0}};
  parts[0].data = luaL_checklstring(L, 2, &parts[0].size);
  if (!lua_isnoneornil(L, 3))
    parts[1] = (cudalua_span){cudalua_check_host_data(L, 3), cudalua_view_bytes(cudalua_check_view(L, 3))};
  char target[PATH_MAX];
  const char *cause = cudalua_find_replaceable(path, target);
  if (!cause && !cudalua_file_replace(AT_FDCWD, target, CUDALUA_FILE_LASTING, parts, 2)) cause = strerror(errno);
  return cudalua_file_result(L, cause);
}

static int decode_with(lua_State *L, cudalua_decoder *decode) {
  cudalua_span file;
  file.data = luaL_checklstring(L, 1, &file.size);
  cudalua_picture picture = {0};
  cudalua_error error;
  if (!decode(file, &picture, &error)) return fail(L, error.message);
  cudalua_layout shape = {.ndim = picture.channels > 1 ? 3 : 2,
                          .shape = {picture.height, picture.width, picture.channels}};
  enum cudalua_element element = picture.sample_bytes == 1 ? CUDALUA_ELEMENT_UINT8 : CUDALUA_ELEMENT_UINT16;
  cudalua_push_new_array(L, cudalua_push_device(L, cudalua_cpu()), &cudalua_types[element], &shape);
  picture.samples = cudalua_check_host_data(L, lua_gettop(L));
  return decode(file, &picture, &error) ? 1 : fail(L, error.message);
}

static int core_decode_png(lua_State *L) { return decode_with(L, cudalua_png_decode); }
static int core_decode_jpeg(lua_State *L) { return decode_with(L, cudalua_jpeg_decode); }

/* A host array of shape {height, width, channels}. */
static cudalua_picture check_picture(lua_State *L, int index) {
  void *samples = cudalua_check_host_data(L, index);
  const cudalua_view *view = cudalua_check_view(L, index);
  const int64_t *shape = view->layout.shape;
  return (cudalua_picture){(uint32_t)shape[1], (uint32_t)shape[0], (int)shape[2], (int)view->type->size, samples};
}

static int core_encode_png(lua_State *L) {
  cudalua_text *file = cudalua_push_scratch(L, 1);
  cudalua_picture picture = check_picture(L, 1);
  cudalua_error error;
  if (!cudalua_png_encode(&picture, file, &error)) return fail(L, error.message);
  lua_pushlstring(L, file->data, file->size);
  return 1;
}

static int core_encode_jpeg(lua_State *L) {
  int quality = (int)luaL_checkinteger(L, 2);
  cudalua_text *file = cudalua_push_scratch(L, 1);
  cudalua_picture picture = check_picture(L, 1);
  cudalua_error error;
  if (!cudalua_jpeg_encode(&picture, quality, file, &error)) return fail(L, error.message);
  lua_pushlstring(L, file->data, file->size);
  return 1;
}

cudalua_values cudalua_check_values(lua_State *L, int index) {
  const cudalua_view *view = cudalua_check_view(L, index);
  return (cudalua_values){view->type, cudalua_check_host_data(L, index), (size_t)cudalua_layout_size(&view->layout)};
}

static int core_finite_range(lua_State *L) {
  double least, greatest;
  cudalua_finite_range(cudalua_check_values(L, 1), &least, &greatest);
  lua_pushnumber(L, least);
  lua_pushnumber(L, greatest);
  return 2;
}

/* Takes the array to fill, the values, the low and the high value, and a palette of 256 entries. */
static int core_shade(lua_State *L) {
  size_t size;
  const char *palette = luaL_checklstring(L, 5, &size);
  char *pixels = cudalua_check_host_data(L, 1);
  cudalua_values values = cudalua_check_values(L, 2);
  luaL_argcheck(L, cudalua_view_bytes(cudalua_check_view(L, 1)) == values.count * (size / 256), 1, "wrong size");
  cudalua_shade(values, luaL_checknumber(L, 3), luaL_checknumber(L, 4), palette, size / 256, pixels);
  return 0;
}

static int core_terminal_size(lua_State *L) {
  struct winsize size;
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0) return 0;
  lua_pushinteger(L, size.ws_col);
  lua_pushinteger(L, size.ws_row);
  return 2;
}

static int core_output(lua_State *L) {
  fputs(luaL_checkstring(L, 1), stdout);
  fflush(stdout);
  return 0;
}

void cudalua_open_files(lua_State *L) {
  static const luaL_Reg functions[] = {{"file_size", core_file_size},
                                       {"read_file", core_read_file},
                                       {"read_into", core_read_into},
                                       {"write_file", core_write_file},
                                       {"decode_png", core_decode_png},
                                       {"encode_png", core_encode_png},
                                       {"decode_jpeg", core_decode_jpeg},
                                       {"encode_jpeg", core_encode_jpeg},
                                       {"finite_range", core_finite_range},
                                       {"shade", core_shade},
                                       {"terminal_size", core_terminal_size},
                                       {"output", core_output},
                                       {0}};
  luaL_setfuncs(L, functions, 0);
}
