-- Ordinary Lua in kernels: a class beside plain numbers, growing lists and recursion beside CUDA C, and what a captured
-- list adds to a launch. The CPU device runs fewer threads.

local cuda, measure = require "cudalua", require "measure"

local ON_GPU = cuda.device().kind == "cuda"
local THREADS, BLOCK, ROUNDS = ON_GPU and 1 << 20 or 1 << 13, 256, 7
local STEPS, LENGTH, FIBONACCI = 1000, 32, 12

local c = cuda.module [[
__global__ void sort(long long *out, int length) {
  long long i = blockIdx.x * blockDim.x + threadIdx.x, state = i + 1, list[32], sum = 0;
  for (int k = 0; k < length; k++) list[k] = state = (state * 1103515245 + 12345) & 0x7fffffff;
  for (int k = 1; k < length; k++) {
    long long item = list[k];
    int j = k - 1;
    for (; j >= 0 && list[j] > item; j--) list[j + 1] = list[j];
    list[j + 1] = item;
  }
  for (int k = 0; k < length; k++) sum += (k + 1) * list[k];
  out[i] = sum;
}
__device__ long long fibonacci(long long n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__global__ void recurse(long long *out, int n) {
  long long i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = fibonacci(n + ((i + 1) & 3));
}]]

-- Times two kernels that take an output and a count, and must give equal outputs.
local function compare(work, kernel, baseline_name, baseline, dtype, count)
  local got <close> = cuda.zeros(THREADS, dtype)
  local wanted <close> = cuda.ones(THREADS, dtype)
  local configuration = { THREADS // BLOCK, BLOCK }
  local seconds, baseline_seconds = measure.each(
    ROUNDS,
    ON_GPU and 5 or 1,
    function() kernel[configuration](got, count) end,
    function() baseline[configuration](wanted, count) end
  )
  assert(got:to_bytes() == wanted:to_bytes(), work .. " gives another result")
  measure.row(work, seconds, baseline_name, baseline_seconds)
end

-- A class ------------------------------------------------------------------------------------------------------------

local Vector = {}
Vector.__index = Vector
setmetatable(Vector, { __call = function(class, ...) return setmetatable({}, class):set(...) end })

function Vector:set(x, y, z)
  self.x, self.y, self.z = x, y, z
  return self
end
function Vector:add(other) return self:set(self.x + other.x, self.y + other.y, self.z + other.z) end
function Vector:scale(factor) return self:set(self.x * factor, self.y * factor, self.z * factor) end
function Vector:clone() return Vector(self.x, self.y, self.z) end
function Vector:dot(other) return self.x * other.x + self.y * other.y + self.z * other.z end

local function swing_vectors(out, steps)
  local i = cuda.grid(1)
  local at, speed = Vector(i / THREADS, 0.5, -1.0), Vector(0.0, 1 / i, 0.25)
  for _ = 1, steps do
    speed:add(at:clone():scale(-0.01 * at:dot(at)))
    at:add(speed:clone():scale(0.01))
  end
  out[i] = at:dot(speed)
end

local function swing_numbers(out, steps)
  local i = cuda.grid(1)
  local x, y, z, vx, vy, vz = i / THREADS, 0.5, -1.0, 0.0, 1 / i, 0.25
  for _ = 1, steps do
    local pull = -0.01 * (x * x + y * y + z * z)
    vx, vy, vz = vx + x * pull, vy + y * pull, vz + z * pull
    x, y, z = x + vx * 0.01, y + vy * 0.01, z + vz * 0.01
  end
  out[i] = x * vx + y * vy + z * vz
end

-- The two could be fused differently, and then their bits would differ.
local with_class, with_numbers = cuda.jit(swing_vectors, { fma = false }), cuda.jit(swing_numbers, { fma = false })
compare("a vector class", with_class, "scalars", with_numbers, "float64", STEPS)

-- A captured list ----------------------------------------------------------------------------------------------------

local LAUNCHES = 2000
local weights, total = {}, cuda.zeros(1, "int64")
for k = 1, 256 do
  weights[k] = k * k
end

local plain = cuda.jit(function(sum, k) sum[1] = sum[1] + k * k end)
local capturing = cuda.jit(function(sum, k) sum[1] = sum[1] + weights[k] end)

local expected = 0
local function launching(kernel, change)
  return function()
    for launch = 1, LAUNCHES do
      local k = launch % 256 + 1
      weights[k] = weights[k] + change
      expected = expected + (kernel == plain and k * k or weights[k])
      kernel[{ 1, 1 }](total, k)
    end
  end
end

-- The list is timed unchanged first, since a kernel may treat a list that has once changed differently.
for _, case in ipairs { { "unchanged", 0 }, { "changed", 1 } } do
  local without, with = measure.medians(ROUNDS, launching(plain, 0), launching(capturing, case[2]))
  assert(total[1] == expected, "a launch saw an outdated list")
  measure.row("launch adds: 256 numbers, " .. case[1], (with - without) / LAUNCHES, "a launch", without / LAUNCHES)
end

-- Lists --------------------------------------------------------------------------------------------------------------

local function insertion_sort(list)
  for k = 2, #list do
    local item, j = list[k], k - 1
    while j >= 1 and list[j] > item do
      list[j + 1], j = list[j], j - 1
    end
    list[j + 1] = item
  end
end

local function sorting_with(sort)
  return cuda.jit(function(out, length)
    local i = cuda.grid(1)
    local list, state, sum = {}, i, 0
    for _ = 1, length do
      state = (state * 1103515245 + 12345) & 0x7fffffff
      list[#list + 1] = state
    end
    sort(list)
    for k, item in ipairs(list) do
      sum = sum + k * item
    end
    out[i] = sum
  end)
end

compare("a grown list, insertion sort", sorting_with(insertion_sort), "CUDA C", c:kernel "sort", "int64", LENGTH)
compare("a grown list, table.sort", sorting_with(table.sort), "CUDA C", c:kernel "sort", "int64", LENGTH)

-- Recursion ----------------------------------------------------------------------------------------------------------

local function fibonacci(n)
  if n < 2 then return n end
  return fibonacci(n - 1) + fibonacci(n - 2)
end

local recurse = cuda.jit(function(out, n)
  local i = cuda.grid(1)
  out[i] = fibonacci(n + (i & 3))
end)

compare("recursive Fibonacci", recurse, "CUDA C", c:kernel "recurse", "int64", FIBONACCI)
