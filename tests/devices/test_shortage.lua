-- The driver allocates too, and must get the memory that the pool and the garbage are holding.

local t, cuda = require "support", require "cudalua"
local tests = {}

-- `hog` leaves the device full of memory that nothing uses: pooled the first time, then garbage, and so on in turn.
local WORK = [[
  local turn = 0
  local function hog()
    turn = turn + 1
    collectgarbage "stop"
    local held = fill()
    for _, array in ipairs(turn % 2 == 1 and held or {}) do array:free() end
  end
  local a = cuda.ones({ 8, 8 }, "float32")
  hog(); local stream = cuda.stream()
  hog(); local kernel = cuda.kernel [=[__global__ void deep(float *a, int n) {
    volatile float scratch[512];
    for (int i = 0; i < 512; i++) scratch[i] = i;
    a[0] = scratch[n];
  }]=]
  hog(); kernel[{ 1, 1 }](a, 1)
  hog(); local product = cuda.matmul(a, a)
  hog(); local graph = cuda.graph(function() a:fill(2) end)
  hog(); graph:launch()
  hog(); stream:record()
  hog(); a:fill(0)
  hog(); print(product[1][1], a[1][1])]]

tests["the driver's own allocations come before the pool and the garbage"] = function()
  local fill = "local function fill() return { cuda.empty(12 << 20, 'uint8') } end "
  local variables = { FAKE_MEMORY = tostring(16 << 20), FAKE_ROOM = tostring(8 << 20) }
  t.equal(t.run_faked_with_nvrtc(fill .. WORK, variables), "0.0\t0.0\n")
  variables.FAKE_ROOM = tostring(32 << 20)
  t.contains(t.run_faked_with_nvrtc(fill .. WORK, variables), "creating a stream failed")
end

tests["a GPU whose memory the pool holds goes on working"] = function()
  if not t.on_gpu or not os.getenv "TEST_WHOLE_GPU" then t.skip "it fills a GPU, so it needs TEST_WHOLE_GPU=1" end
  local fill = [[local function fill()
    local held, size = {}, 1 << 32
    cuda.device():trim()
    while size >= 1 << 20 do
      local fits, array = pcall(cuda.empty, size, "uint8")
      if fits then held[#held + 1] = array else size = size // 2 end
    end
    return held
  end ]]
  t.equal(t.run(fill .. WORK), "8.0\t0.0\n")
  assert(cuda.device():memory().free > 1 << 20)
end

return tests
