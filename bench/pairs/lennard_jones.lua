-- Sums the Lennard-Jones force on each atom from all the others.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
__global__ void lennard_jones(float *forces, const float *atoms, float sigma, float epsilon, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float x = atoms[3 * i], y = atoms[3 * i + 1], z = atoms[3 * i + 2], fx = 0, fy = 0, fz = 0;
  for (int j = 0; j < n; j++) {
    if (j == i) continue;
    float dx = x - atoms[3 * j], dy = y - atoms[3 * j + 1], dz = z - atoms[3 * j + 2];
    float inverse = 1 / (dx * dx + dy * dy + dz * dz), s2 = sigma * sigma * inverse, s6 = s2 * s2 * s2;
    float push = 24 * epsilon * (2 * s6 * s6 - s6) * inverse;
    fx += push * dx, fy += push * dy, fz += push * dz;
  }
  forces[3 * i] = fx, forces[3 * i + 1] = fy, forces[3 * i + 2] = fz;
}]]

local function lennard_jones(forces, atoms, sigma, epsilon)
  local i = cuda.grid(1)
  if i > #atoms then return end
  local x, y, z, fx, fy, fz = atoms[i][1], atoms[i][2], atoms[i][3], 0.0, 0.0, 0.0
  for j = 1, #atoms do
    if j ~= i then
      local dx, dy, dz = x - atoms[j][1], y - atoms[j][2], z - atoms[j][3]
      local inverse = 1 / (dx ^ 2 + dy ^ 2 + dz ^ 2)
      local s2 = sigma ^ 2 * inverse
      local push = 24 * epsilon * (2 * s2 ^ 6 - s2 ^ 3) * inverse
      fx, fy, fz = fx + push * dx, fy + push * dy, fz + push * dz
    end
  end
  forces[i][1], forces[i][2], forces[i][3] = fx, fy, fz
end

-- Atoms near the points of a cubic lattice, so that no two are close enough for a huge force.
local function crystal(side)
  local atoms = common.floats({ side, side, side, 3 }, -0.1, 0.1)
  cuda.parallel_for({ side, side, side }, function(z, y, x)
    local atom = atoms[z][y][x]
    atom[1], atom[2], atom[3] = atom[1] + x, atom[2] + y, atom[3] + z
  end)
  return atoms:reshape { -1, 3 }
end

local function prepare(is_small)
  local atoms = crystal(is_small and 6 or 28)
  return {
    launch = common.line(#atoms, 64),
    outputs = common.zeros(atoms.shape, "float32"),
    c = { atoms, 0.9, 0.25, #atoms },
    lua = { atoms, 0.9, 0.25 },
  }
end

return {
  source = source,
  lua = lennard_jones,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within { relative = 1e-4, absolute = 1e-3 },
}
