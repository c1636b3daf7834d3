-- The toolkit's headers on a GPU, and their stand-ins on the CPU device, give the same answers.
local t, cuda = require "support", require "cudalua"
local tests = {}

local function need_headers()
  if t.on_gpu then return t.need_toolkit() end
  local found, identity = t.private("cudalua.core").toolchain "cuda"
  t.is_cpu_only = not (found and identity:find "with toolkit headers")
end

local GROUPS = [[
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;
]]

local function sum(list, first, last)
  local total = 0
  for i = first, last do
    total = total + list[i]
  end
  return total
end

tests["blocks and tiles"] = function()
  need_headers()
  local kernel = cuda.kernel(GROUPS .. [[
__device__ int from_next(cg::thread_group group, int *held, int value) {
  held[group.thread_rank()] = value;
  group.sync();
  value = held[(group.thread_rank() + 1) % group.size()];
  group.sync();
  return value;
}
struct Wide { int n[5]; };
__global__ void k(const int *in, int *out) {
  __shared__ int copy[64], held[64];
  cg::thread_block block = cg::this_thread_block();
  cg::memcpy_async(block, copy, in + 64 * block.group_index().y, sizeof copy);
  cg::wait(block);
  cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
  auto tile = cg::tiled_partition<8>(warp);
  const int rank = block.thread_rank(), v = copy[rank];
  out += 16 * cg::this_grid().thread_rank();
  *out++ = from_next(block, held, v);
  *out++ = from_next(cg::tiled_partition(block, 4), held + rank / 4 * 4, v);
  *out++ = 100 * tile.meta_group_size() + 10 * tile.meta_group_rank() + tile.thread_rank();
  *out++ = tile.shfl(v, 3);
  *out++ = tile.shfl_up(v, 2);
  *out++ = tile.shfl_down(Wide{{0, 0, 0, 0, v} }, 3).n[4];
  *out++ = tile.shfl_xor(v, 5);
  *out++ = tile.ballot(v % 2);
  *out++ = tile.match_any(v % 3);
  *out++ = 2 * tile.any(v > 95) + tile.all(v > 5);
  *out++ = cg::reduce(warp, (float)v, cg::plus<float>());
  *out++ = cg::reduce(tile, v, cg::less<int>());
  *out++ = cg::reduce(tile, v, cg::greater<int>());
  *out++ = cg::reduce(tile, v, [](int a, int b) { return a ^ b; });
  *out++ = cg::inclusive_scan(tile, v);
  *out++ = cg::exclusive_scan(warp, v);
}]])
  local v, out = t.list(128, function(i) return i * 37 % 101 end), cuda.zeros({ 128, 16 }, "int32")
  kernel[{ { 1, 2 }, { 8, 4, 2 } }](cuda.to_device(v, "int32"), out)
  local function expected(i)
    local function start(size) return (i - 1) // size * size + 1 end
    local first, rank, odd, alike, mixed = start(8), (i - 1) % 8, 0, 0, 0
    for k = 0, 7 do
      odd, mixed = odd | v[first + k] % 2 << k, mixed ~ v[first + k]
      alike = alike | (v[first + k] % 3 == v[i] % 3 and 1 << k or 0)
    end
    local least, most = math.min(table.unpack(v, first, first + 7)), math.max(table.unpack(v, first, first + 7))
    return {
      v[start(64) + i % 64],
      v[start(4) + i % 4],
      400 + 10 * ((i - 1) % 32 // 8) + rank,
      v[first + 3],
      v[rank >= 2 and i - 2 or i],
      v[rank < 5 and i + 3 or i],
      v[first + (rank ~ 5)],
      odd,
      alike,
      (most > 95 and 2 or 0) + (least > 5 and 1 or 0),
      sum(v, start(32), start(32) + 31),
      least,
      most,
      mixed,
      sum(v, first, i),
      sum(v, start(32), i - 1),
    }
  end
  t.same(out, t.list(128, expected))
end

tests["coalesced groups and partitions"] = function()
  need_headers()
  local out, count, slots = cuda.zeros({ 64, 4 }, "int32"), cuda.zeros(1, "int32"), cuda.zeros(22, "int32")
  cuda.kernel(GROUPS .. [[
__global__ void k(int *out, int *count, int *slots) {
  const int i = threadIdx.x;
  auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  cg::coalesced_group alike = cg::labeled_partition(warp, i % 3);
  out[4 * i] = 100 * alike.size() + alike.thread_rank();
  out[4 * i + 1] = cg::reduce(alike, i, cg::plus<int>());
  out[4 * i + 2] = cg::tiled_partition(alike, 4).shfl(i, 0);
  out[4 * i + 3] = cg::binary_partition(warp, i % 32 < 5).size();
  if (i % 3 != 0) return;
  // Which threads are coalesced is open, but each gets a slot of its own.
  auto active = cg::coalesced_threads();
  int first = active.thread_rank() == 0 ? atomicAdd(count, active.size()) : 0;
  slots[active.shfl(first, 0) + active.thread_rank()] = i;
}]])[{ 1, 64 }](out, count, slots)
  local function expected(thread)
    local i, alike, rank = thread - 1, {}, nil
    for other = i // 32 * 32, i // 32 * 32 + 31 do
      if other == i then rank = #alike end
      if other % 3 == i % 3 then alike[#alike + 1] = other end
    end
    return { 100 * #alike + rank, sum(alike, 1, #alike), alike[rank // 4 * 4 + 1], i % 32 < 5 and 5 or 27 }
  end
  t.same(out, t.list(64, expected))
  local taken = slots:to_table()
  table.sort(taken)
  t.same(taken, t.list(22, function(i) return 3 * (i - 1) end))
end

tests["a kernel that only counts its grid's threads may have any number of blocks"] = function()
  need_headers()
  local last = cuda.zeros(1, "int32")
  cuda.kernel(GROUPS .. [[
__global__ void k(int *last) {
  auto grid = cg::this_grid();
  cg::this_thread_block().sync();
  if (grid.thread_rank() == grid.size() - 1) *last = grid.thread_rank();
}]])[{ 20000, 2 }](last)
  t.equal(last[1], 39999)
end

tests["the grid is a group"] = function()
  need_headers()
  local a, b = cuda.zeros(192, "int32"), cuda.zeros(192, "int32")
  cuda.kernel(GROUPS .. [[
__global__ void k(int *a, int *b) {
  cg::grid_group grid = cg::this_grid();
  a[grid.thread_rank()] = 1000 * grid.block_rank() + threadIdx.x;
  cg::sync(grid);
  b[grid.thread_rank()] = a[grid.size() - 1 - grid.thread_rank()];
}]])[{ { 3, 2 }, 32 }](a, b)
  t.same(b, t.list(192, function(i) return 1000 * ((192 - i) // 32) + (192 - i) % 32 end))
end


local function nearest(x)
  local below = math.floor(x)
  return (x - below > 0.5 or x - below == 0.5 and below % 2 == 1) and below + 1 or below
end
local function toward_zero(x) return x < 0 and math.ceil(x) or math.floor(x) end
local function bit(holds) return holds and 1 or 0 end

-- Each value is rounded to the format. `T` and `T2` are its types, and `a` and `b` are the halves of `pair`.
local HALF_CASES = {
  { "a + b", function(a, b) return a + b end },
  { "__hsub(a, b)", function(a, b) return a - b end },
  { "[](T x, T y) { return x *= y; }(a, b)", function(a, b) return a * b end },
  { "-__habs(a)", function(a) return -math.abs(a) end },
  { "__hfma(a, b, a)", function(a, b) return a * b + a end },
  { "__hadd_sat(a, b)", function(a, b) return math.max(0, math.min(1, a + b)) end },
  { "__hmax(a, b)", math.max },
  { "__hmin(T(NAN), b)", function(_, b) return b end },
  { "hfloor(a)", math.floor },
  { "T(int(a < b) + 2 * __hge(a, b))", function(a, b) return a < b and 1 or 2 end },
  { "T(__hne(a, T(NAN)) + 2 * __hneu(a, T(NAN)) + 4 * __hisinf(T(-INFINITY)))", function() return -2 end },
  { "__float2NAME(__NAME2float(a) * 1.0009765625f)", function(a) return a * 1.0009765625 end },
  { "__float2NAME_rz((float)a * (float)b)", function(a, b) return a * b end, toward_zero },
  { "__float2NAME_ru((float)a * (float)b)", function(a, b) return a * b end, math.ceil },
  { "__float2NAME_rd((float)a * (float)b)", function(a, b) return a * b end, math.floor },
  { "__int2NAME_rn(__NAME2int_rz(a) * 301)", function(a) return toward_zero(a) * 301 end },
  { "__ushort_as_NAME(__NAME_as_ushort(a) ^ 0x8000)", function(a) return -a end },
  { "__hmul2(pair, __lowhigh2highlow(pair)).y", function(a, b) return a * b end },
  { "__high2NAME(pair - __NAME2NAME2(a))", function(a, b) return b - a end },
  { "__hfma2(pair, __floats2NAME2_rn(2, 3), pair).y", function(_, b) return 4 * b end },
  { "T(__NAME22float2(pair).x - __high2float(pair))", function(a, b) return a - b end },
  { "__hgt2(pair, __float2NAME2_rn(1)).x", function(a) return bit(a > 1) end },
  { "__shfl_xor_sync(~0U, __shfl_xor_sync(~0U, pair, 1).x, 1)", function(a) return a end },
  { "a / b", function(a, b) return a / b end, nearest, "inexact" },
  { "hsqrt(__habs(a))", function(a) return math.sqrt(math.abs(a)) end, nearest, "inexact" },
  { "h2exp(pair).y", function(_, b) return math.exp(b) end, nearest, "inexact" },
}

for _, format in ipairs {
  { dtype = "float16", header = "cuda_fp16.h", type = "half", name = "half", bits = 11 },
  { dtype = "bfloat16", header = "cuda_bf16.h", type = "__nv_bfloat16", name = "bfloat16", bits = 8 },
} do
  local function round(x, whole)
    if x == 0 then return x end
    local step = 2 ^ (math.floor(math.log(math.abs(x), 2)) + 1 - format.bits)
    return (whole or nearest)(x / step) * step
  end

  tests[format.header] = function()
    need_headers()
    if t.on_gpu and cuda.device().compute_capability[1] < 8 then t.skip "some of these functions need sm_80" end
    local lines = t.list(#HALF_CASES, function(i) return "*out++ = " .. HALF_CASES[i][1] .. ";" end)
    local source = [[
__global__ void k(const T2 *in, T *out, T *total, T2 *totals, T step) {
  const T2 pair = in[threadIdx.x];
  const T a = pair.x, b = pair.y;
  atomicAdd(total, step);
  atomicAdd(totals, __halves2NAME2(step, -step));
  out += COUNT * threadIdx.x;
]] .. table.concat(lines, "\n") .. "}"
    local kernel = cuda.kernel(
      ("#include <math.h>\n#include <%s>\n"):format(format.header)
        .. ("using T = %s;\nusing T2 = %s2;\n"):format(format.type, format.type)
        .. source:gsub("NAME", format.name),
      { defines = { COUNT = #HALF_CASES } }
    )
    local values = t.list(64, function(i) return round(7 * math.sin(i * i)) end)
    local out = cuda.zeros({ 32, #lines }, format.dtype)
    local total, totals = cuda.zeros(2, format.dtype), cuda.zeros(2, format.dtype)
    kernel[{ 1, 32 }](cuda.to_device(values, format.dtype), out, total, totals, 1.5)
    t.same({ total[1], totals[1], totals[2] }, { 48, 48, -48 })
    for i, row in ipairs(out:to_table()) do
      for k, case in ipairs(HALF_CASES) do
        local want = round(case[2](values[2 * i - 1], values[2 * i]), case[3])
        t.same(row[k], want, case[4] and 2 ^ (2 - format.bits), case[1])
      end
    end
  end
end

tests["constants, complex numbers, and the standard headers beside the toolkit's"] = function()
  need_headers()
  local out = cuda.zeros(6)
  local kernel = cuda.kernel(GROUPS .. [[
#include <limits>
#include <utility>
#include <cuComplex.h>
#include <cuda/std/limits>
#include <math_constants.h>
__global__ void k(double *p) {
  p[0] = CUDART_PI, p[1] = -CUDART_INF_F, p[2] = std::is_same_v<half, __half>;
  p[3] = cuda::std::numeric_limits<uint32_t>::max();
  const cuDoubleComplex z = make_cuDoubleComplex(3, 4);
  p[4] = cuCabs(cuCmul(z, cuConj(z))), p[5] = cuCimag(cuCdiv(make_cuDoubleComplex(25, 0), z));
}]])
  kernel[{ 1, 1 }](out)
  t.same(out, { math.pi, -math.huge, 1, 2 ^ 32 - 1, 25, -4 }, 1e-14)
end

tests["a warp multiplies matrices"] = function()
  need_headers()
  if t.on_gpu and cuda.device().compute_capability[1] < 7 then t.skip "mma.h needs sm_70" end
  local kernel = cuda.kernel [[
#include <mma.h>
using namespace nvcuda::wmma;
__global__ void k(const half *a, const half *b, float *c) {
  fragment<matrix_a, 16, 16, 16, half, row_major> left;
  fragment<matrix_b, 16, 16, 16, half, col_major> right;
  fragment<accumulator, 16, 16, 16, float> sum, old;
  fill_fragment(sum, 0.0f);
  for (int k = 0; k < 32; k += 16) {
    load_matrix_sync(left, a + k, 32);
    load_matrix_sync(right, b + k, 32);
    mma_sync(sum, left, right, sum);
  }
  load_matrix_sync(old, c, 16, mem_col_major);
  for (int i = 0; i < sum.num_elements; i++) sum.x[i] += 2 * old.x[i];
  store_matrix_sync(c, sum, 16, mem_row_major);
}]]
  local function matrix(columns, element)
    return t.list(16, function(i)
      return t.list(columns, function(j) return element(i, j) end)
    end)
  end
  local a = matrix(32, function(i, j) return i * j % 7 - 3 end)
  local b = matrix(32, function(i, j) return (i + j * j) % 5 end)
  local c = cuda.to_device(matrix(16, function(i, j) return 100 * i + j end), "float32")
  kernel[{ 1, 32 }](cuda.to_device(a, "float16"), cuda.to_device(b, "float16"), c)
  local function expected(i, j)
    return sum(t.list(32, function(k) return a[i][k] * b[j][k] end), 1, 32) + 2 * (100 * j + i)
  end
  t.same(c, matrix(16, expected))
end

return tests
