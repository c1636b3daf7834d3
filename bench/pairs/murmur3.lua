-- Hashes every window of a text of 32-bit words with Murmur3.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
__device__ unsigned rotate(unsigned x, int by) { return x << by | x >> (32 - by); }
__global__ void murmur3(unsigned *hashes, const unsigned *text, int length, unsigned seed, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  unsigned hash = seed;
  for (int j = 0; j < length; j++) {
    hash ^= rotate(text[i + j] * 0xcc9e2d51u, 15) * 0x1b873593u;
    hash = rotate(hash, 13) * 5 + 0xe6546b64u;
  }
  hash ^= 4 * length;
  hash = (hash ^ hash >> 16) * 0x85ebca6bu;
  hash = (hash ^ hash >> 13) * 0xc2b2ae35u;
  hashes[i] = hash ^ hash >> 16;
}]]

local function rotate(x, by) return (x << by | x >> (32 - by)) & 0xffffffff end

local function multiply(x, y) return (x * y) & 0xffffffff end

local function murmur3(hashes, text, length, seed)
  local i = cuda.grid(1)
  if i > #hashes then return end
  local hash = seed
  for j = i, i + length - 1 do
    hash = hash ~ multiply(rotate(multiply(text[j], 0xcc9e2d51), 15), 0x1b873593)
    hash = (rotate(hash, 13) * 5 + 0xe6546b64) & 0xffffffff
  end
  hash = hash ~ (4 * length)
  hash = multiply(hash ~ (hash >> 16), 0x85ebca6b)
  hash = multiply(hash ~ (hash >> 13), 0xc2b2ae35)
  hashes[i] = hash ~ (hash >> 16)
end

local function prepare(is_small)
  local n, length, seed = is_small and 1000 or 1 << 26, 16, 0x9747b28c
  local text = common.words(n + length - 1)
  return {
    launch = common.line(n),
    outputs = common.zeros(n, "uint32"),
    c = { text, length, seed, n },
    lua = { text, length, seed },
  }
end

return { source = source, lua = murmur3, prepare = prepare, compare = common.exact }
