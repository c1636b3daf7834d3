-- Streams and collides a fluid's nine populations on a periodic plane. Solid cells send each back the way it came.

local cuda, common = require "cudalua", require "pairs.common"

local source = [=[
__global__ void lattice_boltzmann(float *out, const float *cells, const int *terrain, float omega, int height,
                                  int width) {
  const int DX[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, DY[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
  const int OPPOSITE[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6}, SOLID = 0;
  const float WEIGHTS[9] = {4.f / 9, 1.f / 9, 1.f / 9, 1.f / 9, 1.f / 9, 1.f / 36, 1.f / 36, 1.f / 36, 1.f / 36};
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float f[9], density = 0, ux = 0, uy = 0;
#pragma unroll
  for (int q = 0; q < 9; q++) {
    f[q] = cells[(q * height + (y - DY[q] + height) % height) * width + (x - DX[q] + width) % width];
    density += f[q], ux += DX[q] * f[q], uy += DY[q] * f[q];
  }
  ux /= density, uy /= density;
  bool is_solid = terrain[y * width + x] == SOLID;
#pragma unroll
  for (int q = 0; q < 9; q++) {
    float along = DX[q] * ux + DY[q] * uy;
    float settled = WEIGHTS[q] * density * (1 + 3 * along + 4.5f * along * along - 1.5f * (ux * ux + uy * uy));
    out[(q * height + y) * width + x] = is_solid ? f[OPPOSITE[q]] : f[q] + omega * (settled - f[q]);
  }
}]=]

local DX, DY = { 0, 1, 0, -1, 0, 1, -1, -1, 1 }, { 0, 0, 1, 0, -1, 1, 1, -1, -1 }
local OPPOSITE, SOLID = { 1, 4, 5, 2, 3, 8, 9, 6, 7 }, 0
local WEIGHTS = { 4 / 9, 1 / 9, 1 / 9, 1 / 9, 1 / 9, 1 / 36, 1 / 36, 1 / 36, 1 / 36 }

local function lattice_boltzmann(out, cells, terrain, omega)
  local x, y = cuda.grid(2)
  local height, width = terrain.shape[1], terrain.shape[2]
  if x > width or y > height then return end
  local f, density, ux, uy = {}, 0.0, 0.0, 0.0
  for q = 1, 9 do
    f[q] = cells[q][(y - DY[q] - 1) % height + 1][(x - DX[q] - 1) % width + 1]
    density, ux, uy = density + f[q], ux + DX[q] * f[q], uy + DY[q] * f[q]
  end
  ux, uy = ux / density, uy / density
  local is_solid = terrain[y][x] == SOLID
  for q = 1, 9 do
    local along = DX[q] * ux + DY[q] * uy
    local settled = WEIGHTS[q] * density * (1 + 3 * along + 4.5 * along ^ 2 - 1.5 * (ux ^ 2 + uy ^ 2))
    out[q][y][x] = is_solid and f[OPPOSITE[q]] or f[q] + omega * (settled - f[q])
  end
end

local function prepare(is_small)
  local height, width = is_small and 20 or 3000, is_small and 50 or 4000
  local cells, terrain = common.floats { 9, height, width }, common.integers({ height, width }, 0, 15)
  return {
    launch = common.plane(height, width),
    outputs = common.zeros(cells.shape, "float32"),
    c = { cells, terrain, 1.2, height, width },
    lua = { cells, terrain, 1.2 },
  }
end

return {
  source = source,
  lua = lattice_boltzmann,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within { relative = 1e-5, absolute = 1e-5 },
}
