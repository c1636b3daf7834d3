-- A gate stalls a stream until the test opens it. Its kernel gets a bare address, so no ordering applies to it.

local cuda = require "cudalua"
local t, watch = require "support", require "watch"

local wait = cuda.kernel [[
__global__ void wait_at_gate(unsigned long long address, int rounds) {
  for (int i = 0; i < rounds && !*(volatile int *)address; i++) {
#ifdef __CUDA_ARCH__
    __nanosleep(10000);
#else
    for (volatile int k = 0; k < 5000; k = k + 1) {}
#endif
  }
}]]
local open = cuda.kernel("__global__ void open_gate(unsigned long long address) { *(volatile int *)address = 1; }", {
  target = "cpu",
})

-- The kernel gives up after some seconds, so a test that is wrong fails and does not hang.
return function(stream)
  if watch.is_on then t.skip "compute-sanitizer runs one kernel at a time" end
  -- Freeing pinned memory, such as an earlier gate's, waits for the whole GPU.
  collectgarbage()
  local flag = cuda.pinned(1, "int32"):fill(0)
  local opener
  do
    local _ <close> = cuda.use "cpu"
    cuda.synchronize()
    opener = cuda.stream()
  end
  wait[{ 1, 1, stream = stream }](flag.ptr, 1000000)
  local function release()
    open[{ 1, 1, stream = opener }](flag.ptr)
    opener:synchronize()
  end
  return setmetatable({ open = release }, {
    __close = function()
      release()
      stream:synchronize()
    end,
  })
end
