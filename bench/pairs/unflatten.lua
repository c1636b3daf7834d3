-- Swaps the middle two of four axes, by splitting each flat index with extents known only at run time.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
__global__ void unflatten(float *out, const float *in, int batch, int length, int heads, int width) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= batch * length * heads * width) return;
  int x = i % width, rest = i / width;
  int position = rest % length;
  rest /= length;
  int head = rest % heads, item = rest / heads;
  out[i] = in[((item * length + position) * heads + head) * width + x];
}]]

local function unflatten(out, input)
  local i = cuda.grid(1)
  if i > #out then return end
  local length, heads, width = input.shape[2], input.shape[3], input.shape[4]
  local x, rest = (i - 1) % width, (i - 1) // width
  local position = rest % length
  rest = rest // length
  local head, item = rest % heads, rest // heads
  out[i] = input[item + 1][position + 1][head + 1][x + 1]
end

local function prepare(is_small)
  local shape = is_small and { 3, 7, 5, 12 } or { 60, 1000, 12, 96 }
  local input = common.floats(shape)
  return {
    launch = common.line(input.size),
    outputs = common.zeros(input.size, "float32"),
    c = { input, table.unpack(shape) },
    lua = { input },
  }
end

return {
  source = source,
  lua = unflatten,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within {},
}
