-- Finds greatest common divisors by Euclid's algorithm.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
__global__ void gcd(unsigned *out, const unsigned *first, const unsigned *second, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned a = first[i], b = second[i];
  while (b != 0) {
    unsigned rest = a % b;
    a = b, b = rest;
  }
  out[i] = a;
}]]

local function gcd(out, first, second)
  local i = cuda.grid(1)
  if i > #out then return end
  local a, b = first[i], second[i]
  while b ~= 0 do
    a, b = b, a % b
  end
  out[i] = a
end

local function prepare(is_small)
  local n = is_small and 1000 or 1 << 24
  local first, second = common.words(n), common.words(n)
  return {
    launch = common.line(n),
    outputs = common.zeros(n, "uint32"),
    c = { first, second, n },
    lua = { first, second },
  }
end

return { source = source, lua = gcd, prepare = prepare, compare = common.exact }
