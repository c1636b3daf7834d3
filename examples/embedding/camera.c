/* A C program lends each camera frame to a Lua script, which finds the brightest spot in it.
   cc camera.c -o camera $(pkg-config --cflags --libs cudalua) */
#include <cudalua.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <string.h>

/* A camera's rows are often padded, so PITCH is more than WIDTH. */
enum { HEIGHT = 480, WIDTH = 640, PITCH = 704, FRAMES = 3 };

static const char script[] = "return function(frame)\n"
                             "  local at = cuda.to_device(frame):argmax() - 1\n"
                             "  return at // frame.shape[2] + 1, at % frame.shape[2] + 1\n"
                             "end";

static void capture(unsigned char pixels[HEIGHT][PITCH], size_t number) {
  memset(pixels, 255, (size_t)HEIGHT * PITCH);
  for (int y = 0; y < HEIGHT; y++) memset(pixels[y], 16, WIDTH);
  pixels[100 * number - 1][200 * number - 1] = 240;
}

/* It runs in a protected call, since cudalua's functions raise Lua errors. */
static int run(lua_State *L) {
  static unsigned char pixels[HEIGHT][PITCH];
  const cudalua_array frame = {.data = pixels,
                               .dtype = CUDALUA_UINT8,
                               .device = CUDALUA_CPU,
                               .ndim = 2,
                               .shape = {HEIGHT, WIDTH},
                               .strides = {PITCH, 1},
                               .flags = CUDALUA_READONLY};
  luaL_openlibs(L);
  luaL_requiref(L, "cudalua", luaopen_cudalua, 0);
  lua_setglobal(L, "cuda");
  if (luaL_dostring(L, script)) return lua_error(L);
  for (int number = 1; number <= FRAMES; number++) {
    capture(pixels, (size_t)number);
    cudalua_push_array(L, &frame, NULL, NULL);
    lua_pushvalue(L, 1);
    lua_pushvalue(L, 2);
    int status = lua_pcall(L, 1, 2, 0);
    /* The next frame overwrites this one, so the script must not keep it, even if it has failed. */
    cudalua_revoke_array(L, 2);
    if (status != LUA_OK) return lua_error(L);
    printf("frame %d: brightest at row %lld, column %lld\n", number, lua_tointeger(L, 3), lua_tointeger(L, 4));
    lua_settop(L, 1);
  }
  return 0;
}

int main(void) {
  lua_State *L = luaL_newstate();
  lua_pushcfunction(L, run);
  int status = lua_pcall(L, 0, 0, 0);
  if (status != LUA_OK) fprintf(stderr, "%s\n", lua_tostring(L, -1));
  lua_close(L);
  return status != LUA_OK;
}
