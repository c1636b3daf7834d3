-- Encrypts 16 bytes in each thread with the ten rounds of AES-128, by four tables in shared memory.

local cuda, common = require "cudalua", require "pairs.common"

local source = [=[
constexpr int ROUNDS = 10;
typedef unsigned Tables[4][256];
__device__ unsigned mix(const Tables &t, unsigned a, unsigned b, unsigned c, unsigned d) {
  return t[0][a >> 24] ^ t[1][b >> 16 & 255] ^ t[2][c >> 8 & 255] ^ t[3][d & 255];
}
__device__ unsigned substitute(const unsigned *box, unsigned a, unsigned b, unsigned c, unsigned d) {
  return box[a >> 24] << 24 | box[b >> 16 & 255] << 16 | box[c >> 8 & 255] << 8 | box[d & 255];
}
__global__ void aes(uint4 *cipher, const uint4 *plain, const uint4 *keys, const unsigned *all_tables,
                    const unsigned *sbox, int n) {
  __shared__ Tables tables;
  __shared__ unsigned box[256];
  for (int j = threadIdx.x; j < 256; j += blockDim.x) {
    box[j] = sbox[j];
    for (int t = 0; t < 4; t++) tables[t][j] = all_tables[t * 256 + j];
  }
  __syncthreads();
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  uint4 text = plain[i], key = keys[0];
  unsigned a = text.x ^ key.x, b = text.y ^ key.y, c = text.z ^ key.z, d = text.w ^ key.w;
  for (int round = 1; round < ROUNDS; round++) {
    key = keys[round];
    unsigned e = mix(tables, a, b, c, d), f = mix(tables, b, c, d, a);
    unsigned g = mix(tables, c, d, a, b), h = mix(tables, d, a, b, c);
    a = e ^ key.x, b = f ^ key.y, c = g ^ key.z, d = h ^ key.w;
  }
  key = keys[ROUNDS];
  cipher[i] = make_uint4(substitute(box, a, b, c, d) ^ key.x, substitute(box, b, c, d, a) ^ key.y,
                         substitute(box, c, d, a, b) ^ key.z, substitute(box, d, a, b, c) ^ key.w);
}]=]

local ROUNDS = 10

local function look_up(list, word, shift) return list[(word >> shift & 255) + 1] end

local function mix(t, a, b, c, d)
  return look_up(t[1], a, 24) ~ look_up(t[2], b, 16) ~ look_up(t[3], c, 8) ~ look_up(t[4], d, 0)
end

local function substitute(box, a, b, c, d)
  return look_up(box, a, 24) << 24 | look_up(box, b, 16) << 16 | look_up(box, c, 8) << 8 | look_up(box, d, 0)
end

local function add_key(key, a, b, c, d) return a ~ key[1], b ~ key[2], c ~ key[3], d ~ key[4] end

local function aes(cipher, plain, keys, all_tables, sbox)
  local tables, box = cuda.shared_array({ 4, 256 }, "uint32"), cuda.shared_array(256, "uint32")
  for j = cuda.threadIdx.x, 256, cuda.blockDim.x do
    box[j] = sbox[j]
    for t = 1, 4 do
      tables[t][j] = all_tables[t][j]
    end
  end
  cuda.syncthreads()
  local i = cuda.grid(1)
  if i > #plain then return end
  local text, out = plain[i], cipher[i]
  local a, b, c, d = add_key(keys[1], text[1], text[2], text[3], text[4])
  for round = 2, ROUNDS do
    local e, f = mix(tables, a, b, c, d), mix(tables, b, c, d, a)
    local g, h = mix(tables, c, d, a, b), mix(tables, d, a, b, c)
    a, b, c, d = add_key(keys[round], e, f, g, h)
  end
  local e, f = substitute(box, a, b, c, d), substitute(box, b, c, d, a)
  local g, h = substitute(box, c, d, a, b), substitute(box, d, a, b, c)
  out[1], out[2], out[3], out[4] = add_key(keys[ROUNDS + 1], e, f, g, h)
end

local function twice(byte) return byte << 1 ~ (byte >> 7) * 0x11b end

-- The S-box is an affine map of each byte's inverse in the field, whose nonzero members are the powers of 3.
local function make_tables()
  local powers, sbox, tables = { [0] = 1 }, { 0x63 }, { {}, {}, {}, {} }
  for k = 1, 255 do
    powers[k] = powers[k - 1] ~ twice(powers[k - 1])
  end
  for k = 0, 254 do
    local inverse = powers[255 - k]
    local spread = inverse ~ inverse << 1 ~ inverse << 2 ~ inverse << 3 ~ inverse << 4
    sbox[powers[k] + 1] = (spread ~ spread >> 8 ~ 0x63) & 255
  end
  for j, s in ipairs(sbox) do
    local word = twice(s) << 24 | s << 16 | s << 8 | twice(s) ~ s
    for t = 1, 4 do
      tables[t][j], word = word, word >> 8 | (word & 255) << 24
    end
  end
  return cuda.to_device(tables, "uint32"), cuda.to_device(sbox, "uint32")
end

local function prepare(is_small)
  local n = is_small and 300 or 10000000
  local plain, keys = common.words { n, 4 }, common.words { ROUNDS + 1, 4 }
  local tables, sbox = make_tables()
  return {
    launch = common.line(n),
    outputs = common.zeros(plain.shape, "uint32"),
    c = { plain, keys, tables, sbox, n },
    lua = { plain, keys, tables, sbox },
  }
end

return { source = source, lua = aes, prepare = prepare, compare = common.exact }
