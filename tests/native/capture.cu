// Usage: capture CODE
// Runs the code in a Lua state of its own, twice, while the host captures a graph in CUDA's strictest mode.
#include <lua.hpp>

#include <cudalua.h>
#include <stdio.h>

static bool run(const char *code) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  luaL_requiref(L, "cuda", luaopen_cudalua, 1);
  bool ok = luaL_dostring(L, code) == LUA_OK;
  if (!ok) puts(lua_tostring(L, -1));
  lua_close(L);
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
  bool ok = count == 2 && run(words[1]) && run(words[1]);
  puts(cudaGetErrorName(cudaStreamEndCapture(stream, &graph)));
  return !ok;
}
