-- The CPU device beside C with OpenMP, and Lua tables to and from the current device beside bare loops in C.

local cuda, bare, measure = require "cudalua", require "bare", require "measure"

local COUNT, SIDE = 10000000, 2048

do
  local _ <close> = cuda.use "cpu"
  local ours, theirs = cuda.zeros({ SIDE, SIDE }, "int32"), cuda.zeros({ SIDE, SIDE }, "int32")
  local function mandelbrot(y, x)
    local re, im, cx, cy, i = 0.0, 0.0, (x - 1) * (3 / SIDE) - 2, (y - 1) * (3 / SIDE) - 1.5, 0
    while i < 256 and re * re + im * im < 4 do
      re, im, i = re * re - im * im + cx, 2 * re * im + cy, i + 1
    end
    ours[y][x] = i
  end
  local native, lua = measure.medians(
    5,
    function() bare.mandelbrot(theirs.ptr, SIDE) end,
    function() cuda.parallel_for(ours.shape, mandelbrot) end
  )
  assert(ours:eq(theirs):all() and ours:max() == 256)
  measure.row("Mandelbrot on the CPU device", lua, "C with OpenMP", native)
end

local list = {}
for i = 1, COUNT do
  list[i] = math.random()
end
local array, scratch = cuda.to_device(list), cuda.zeros(COUNT):to_host()
local reading, uploading = measure.medians(
  7,
  function() bare.read_list(list, scratch.ptr) end,
  function() cuda.to_device(list):free() end
)
measure.row("to_device, 10^7 numbers", uploading, "a C loop", reading)

-- A collection would have to walk the list, in whichever contender's turn it came.
local last = list[COUNT]
collectgarbage "stop"
local function checked(result) assert(result[COUNT] == last) end
local writing, downloading = measure.medians(
  7,
  function() checked(bare.make_list(scratch.ptr, COUNT)) end,
  function() checked(array:to_table()) end
)
measure.row("to_table, 10^7 numbers", downloading, "a C loop", writing)
