-- Runs MD5 on one 64-byte block in each thread. A column of the input is a block; one of the output is its digest.

local cuda, common = require "cudalua", require "pairs.common"

local SHIFTS = { { 7, 12, 17, 22 }, { 5, 9, 14, 20 }, { 4, 11, 16, 23 }, { 6, 10, 15, 21 } }
local SINES = {}
for i = 1, 64 do
  SINES[i] = math.floor(math.abs(math.sin(i)) * 2 ^ 32)
end

local source = "#define SINES " .. table.concat(SINES, "u, ") .. "u\n" .. [[
__device__ unsigned rotate(unsigned x, int by) { return x << by | x >> (32 - by); }
__global__ void md5(unsigned *digests, const unsigned *blocks, int n) {
  const unsigned sines[64] = {SINES};
  const int shifts[4][4] = {{7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
  int id = blockIdx.x * blockDim.x + threadIdx.x;
  if (id >= n) return;
  unsigned words[16], a = 0x67452301, b = 0xefcdab89, c = 0x98badcfe, d = 0x10325476;
#pragma unroll
  for (int i = 0; i < 16; i++) words[i] = blocks[i * n + id];
#pragma unroll
  for (int i = 0; i < 64; i++) {
    unsigned mixed, word;
    if (i < 16) mixed = (b & c) | (~b & d), word = i;
    else if (i < 32) mixed = (d & b) | (~d & c), word = (5 * i + 1) % 16;
    else if (i < 48) mixed = b ^ c ^ d, word = (3 * i + 5) % 16;
    else mixed = c ^ (b | ~d), word = 7 * i % 16;
    unsigned sum = a + mixed + sines[i] + words[word];
    a = d, d = c, c = b, b += rotate(sum, shifts[i / 16][i % 4]);
  }
  digests[id] = a + 0x67452301, digests[n + id] = b + 0xefcdab89;
  digests[2 * n + id] = c + 0x98badcfe, digests[3 * n + id] = d + 0x10325476;
}]]

local function rotate(x, by) return (x << by | x >> (32 - by)) & 0xffffffff end

local function md5(digests, blocks)
  local id = cuda.grid(1)
  if id > blocks.shape[2] then return end
  local words = cuda.local_array(16, "uint32")
  for i = 1, 16 do
    words[i] = blocks[i][id]
  end
  local a, b, c, d = 0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476
  for i = 0, 63 do
    local mixed, word
    if i < 16 then
      mixed, word = (b & c) | (~b & d), i
    elseif i < 32 then
      mixed, word = (d & b) | (~d & c), (5 * i + 1) % 16
    elseif i < 48 then
      mixed, word = b ~ c ~ d, (3 * i + 5) % 16
    else
      mixed, word = c ~ (b | ~d), 7 * i % 16
    end
    local sum = (a + mixed + SINES[i + 1] + words[word + 1]) & 0xffffffff
    a, d, c, b = d, c, b, (b + rotate(sum, SHIFTS[i // 16 + 1][i % 4 + 1])) & 0xffffffff
  end
  digests[1][id], digests[2][id] = a + 0x67452301, b + 0xefcdab89
  digests[3][id], digests[4][id] = c + 0x98badcfe, d + 0x10325476
end

local function prepare(is_small)
  local n = is_small and 300 or 12000000
  local blocks = common.words { 16, n }
  return { launch = common.line(n), outputs = common.zeros({ 4, n }, "uint32"), c = { blocks, n }, lua = { blocks } }
end

return { source = source, lua = md5, prepare = prepare, compare = common.exact }
