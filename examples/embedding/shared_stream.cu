// A CUDA runtime program shares its device memory and its stream with a Lua script. Nothing is copied, and the
// script's kernel runs between the program's own two.
// nvcc shared_stream.cu -o shared_stream $(pkg-config --cflags --libs cudalua | sed 's/-Wl,/-Xlinker /g')
#include <cstdio>
#include <cudalua.h>
#include <lua.hpp>

constexpr int COUNT = 1 << 20, THREADS = 256;

static const char script[] = R"(
  local values, stream = ...
  local cuda = require "cudalua"
  local _ <close> = cuda.use(stream)
  cuda.parallel_for(#values, function(i) values[i] = values[i] * 3 end)
)";

__global__ void count_up(int *values) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  values[i] = i;
}

__global__ void add_one(int *values) { values[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

// It runs in a protected call, since cudalua's functions raise Lua errors.
static int run_script(lua_State *L) {
  const cudalua_array *values = static_cast<const cudalua_array *>(lua_touserdata(L, 1));
  luaL_openlibs(L);
  luaL_requiref(L, "cudalua", luaopen_cudalua, 0);
  if (luaL_loadstring(L, script) != LUA_OK) return lua_error(L);
  cudalua_push_array(L, values, nullptr, nullptr);
  cudalua_push_stream(L, values->device, values->stream);
  lua_call(L, 2, 0);
  return 0;
}

int main() {
  int *data, last = 0;
  cudaStream_t stream;
  if (cudaMalloc(&data, COUNT * sizeof *data) != cudaSuccess) return puts("this example needs a GPU"), 1;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  count_up<<<COUNT / THREADS, THREADS, 0, stream>>>(data);

  cudalua_array values = {data, CUDALUA_INT32, 0, 1, {COUNT}, {}, 0, stream};
  lua_State *L = luaL_newstate();
  lua_pushcfunction(L, run_script);
  lua_pushlightuserdata(L, &values);
  if (lua_pcall(L, 1, 0, 0) != LUA_OK) return fprintf(stderr, "%s\n", lua_tostring(L, -1)), 1;

  add_one<<<COUNT / THREADS, THREADS, 0, stream>>>(data);
  cudaMemcpyAsync(&last, data + COUNT - 1, sizeof last, cudaMemcpyDeviceToHost, stream);
  const cudaError_t status = cudaStreamSynchronize(stream);
  printf("the last value is %d\n", last);
  cudaStreamDestroy(stream);
  lua_close(L);
  cudaFree(data);
  return status != cudaSuccess;
}
