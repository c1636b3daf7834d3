-- Inputs, comparisons and CUDA C that the pairs share. They use few distinct operations, since each costs a compile.

local cuda = require "cudalua"

local common = {}

function common.blocks(count, per_block) return (count + per_block - 1) // per_block end

-- A launch with a thread for each of `count` items.
function common.line(count, per_block)
  per_block = per_block or 256
  return { common.blocks(count, per_block), per_block }
end

-- A launch with a thread for each cell of a plane.
function common.plane(height, width) return { { common.blocks(width, 32), common.blocks(height, 8) }, { 32, 8 } } end

-- The `outputs` of a kernel that writes `count` arrays, or one.
function common.zeros(shape, dtype, count)
  return function()
    local outputs = {}
    for i = 1, count or 1 do
      outputs[i] = cuda.zeros(shape, dtype)
    end
    return outputs
  end
end

-- From `low` to `high`, or from 0 to 1.
function common.floats(shape, low, high)
  local values = cuda.random.uniform(shape, "float32")
  return low and values * (high - low) + low or values
end

function common.integers(shape, low, high) return cuda.random.integers(low, high, shape, "int32") end

function common.words(shape) return cuda.random.integers(0, 0xffffffff, shape, "uint32") end

-- Rising integers below 16 * count, with gaps of 1 to 31.
function common.rising(count) return cuda.range(0, 16 * (count - 1), 16, "int32") + common.integers(count, 0, 15) end

-- The row starts and the columns of a square sparse matrix, counted from 0.
function common.sparse(rows) return common.rising(rows + 1), common.integers(16 * (rows + 1), 0, rows - 1) end

common.philox = [[
__device__ uint4 philox(uint4 counter, uint2 key) {
#pragma unroll
  for (int round = 0; round < 10; round++) {
    unsigned high0 = __umulhi(0xd2511f53u, counter.x), low0 = 0xd2511f53u * counter.x;
    unsigned high1 = __umulhi(0xcd9e8d57u, counter.z), low1 = 0xcd9e8d57u * counter.z;
    counter = make_uint4(high1 ^ counter.y ^ key.x, low1, high0 ^ counter.w ^ key.y, low0);
    key.x += 0x9e3779b9u, key.y += 0xbb67ae85u;
  }
  return counter;
}
__device__ float uniform(unsigned bits) { return (bits >> 8) * (1.0f / 16777216); }
]]

-- In CUDA C, so that the Lua compiler does not judge its own results.
local TALLIES = [[
enum { DIFFERENT, NOT_FINITE, ANY_WRITTEN };
__global__ void tally_words(unsigned *tally, const void *got, const void *wanted, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned a = ((const unsigned *)got)[i], b = ((const unsigned *)wanted)[i];
  if (a != b) atomicAdd(&tally[DIFFERENT], 1u);
  if (b != 0 && !tally[ANY_WRITTEN]) atomicExch(&tally[ANY_WRITTEN], 1u);
}
__global__ void tally_floats(unsigned *tally, const float *got, const float *wanted, int n, float relative,
                             float absolute) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float a = got[i], b = wanted[i];
  if (!isfinite(a) || !isfinite(b)) atomicAdd(&tally[NOT_FINITE], 1u);
  if (fabsf(a - b) > absolute + relative * fabsf(b)) atomicAdd(&tally[DIFFERENT], 1u);
  if (b != 0 && !tally[ANY_WRITTEN]) atomicExch(&tally[ANY_WRITTEN], 1u);
}]]

local tallies
local function agree(kernel, outliers, got, wanted, ...)
  assert(got.dtype.size == 4 and got.dtype == wanted.dtype and got.size == wanted.size, "outputs must be 32-bit arrays")
  tallies = tallies or cuda.module(TALLIES)
  local tally = cuda.zeros(3, "uint32")
  tallies:kernel(kernel):forall(got.size)(tally, got, wanted, got.size, ...)
  local different, not_finite, any_written = table.unpack(tally:to_table())
  if not_finite > 0 then return false, ("%d of %d values are not finite"):format(not_finite, got.size) end
  if any_written == 0 then return false, "CUDA C wrote only zeros" end
  if different > outliers * got.size then return false, ("%d of %d values differ"):format(different, got.size) end
  return true
end

function common.exact(got, wanted) return agree("tally_words", 0, got, wanted) end

-- Floats may differ by `absolute` plus `relative` of the value. A share of `outliers` may differ by any finite amount.
function common.within(limits)
  return function(got, wanted)
    return agree("tally_floats", limits.outliers or 0, got, wanted, limits.relative or 0, limits.absolute or 0)
  end
end

local function moments(samples)
  local mean = samples:mean()
  local deviations = samples + -mean
  return mean, (deviations * deviations):mean()
end

-- For independent, roughly normal samples: their means and their variances must agree within five standard errors.
function common.same_distribution(got, wanted)
  local mean, variance = moments(got)
  local wanted_mean, wanted_variance = moments(wanted)
  local agrees = math.abs(mean - wanted_mean) < 5 * math.sqrt(2 * wanted_variance / got.size)
    and math.abs(variance / wanted_variance - 1) < 5 * math.sqrt(4 / got.size)
  if agrees then return true end
  return false, ("mean %g and variance %g, not %g and %g"):format(mean, variance, wanted_mean, wanted_variance)
end

return common
