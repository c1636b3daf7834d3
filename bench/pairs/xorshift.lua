-- Seeds xorshift128 from xorshift32 in each thread, and adds up its draws.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
__device__ unsigned xorshift32(unsigned x) {
  x ^= x << 13;
  x ^= x >> 17;
  return x ^ x << 5;
}
__global__ void xorshift(unsigned *sums, const unsigned *seeds, int draws, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned x = xorshift32(seeds[i]), y = xorshift32(x), z = xorshift32(y), w = xorshift32(z), sum = 0;
  for (int draw = 0; draw < draws; draw++) {
    unsigned t = x ^ x << 11;
    x = y, y = z, z = w, w ^= w >> 19 ^ t ^ t >> 8;
    sum += w;
  }
  sums[i] = sum;
}]]

local function xorshift32(x)
  x = (x ~ (x << 13)) & 0xffffffff
  x = x ~ (x >> 17)
  return (x ~ (x << 5)) & 0xffffffff
end

local function xorshift(sums, seeds, draws)
  local i = cuda.grid(1)
  if i > #sums then return end
  local x = xorshift32(seeds[i])
  local y = xorshift32(x)
  local z = xorshift32(y)
  local w, sum = xorshift32(z), 0
  for _ = 1, draws do
    local t = (x ~ (x << 11)) & 0xffffffff
    x, y, z, w = y, z, w, w ~ (w >> 19) ~ t ~ (t >> 8)
    sum = (sum + w) & 0xffffffff
  end
  sums[i] = sum
end

local function prepare(is_small)
  local n, draws = is_small and 300 or 1 << 21, 1000
  local seeds = common.words(n)
  return {
    launch = common.line(n),
    outputs = common.zeros(n, "uint32"),
    c = { seeds, draws, n },
    lua = { seeds, draws },
  }
end

return { source = source, lua = xorshift, prepare = prepare, compare = common.exact }
