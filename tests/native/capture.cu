// Usage: capture CODE [keep]
// Runs the code in a Lua state of its own, twice, while the host captures a graph in CUDA's strictest mode. Each state
// is closed during the capture too, unless `keep` is given.
#include <lua.hpp>

#include <cudalua.h>
#include <stdio.h>

static bool run(lua_State *L, const char *code) {
  luaL_openlibs(L);
  luaL_requiref(L, "cuda", luaopen_cudalua, 1);
  bool ok = luaL_dostring(L, code) == LUA_OK;
  if (!ok) puts(lua_tostring(L, -1));
  return ok;
}

int main(int count, char **words) {
  cudaStream_t stream;
  cudaGraph_t graph;
  void *memory;
  cudaMalloc(&memory, 4);
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  cudaMemsetAsync(memory, 0, 4, stream);
  bool ok = count > 1, keeps = count > 2;
  lua_State *states[] = {luaL_newstate(), luaL_newstate()};
  for (lua_State *L : states) {
    ok = ok && run(L, words[1]);
    if (!keeps) lua_close(L);
  }
  puts(cudaGetErrorName(cudaStreamEndCapture(stream, &graph)));
  for (lua_State *L : states)
    if (keeps) lua_close(L);
  return !ok;
}
