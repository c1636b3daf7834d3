-- Sums the Rusanov fluxes of a gas out of each cell of an unstructured mesh. A face with no neighbour is a wall.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
constexpr float GAMMA = 1.4f;
constexpr int FACES = 4;
struct Gas {
  float density, energy, pressure, sound;
  float3 momentum;
};
__device__ float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ Gas gas_in(const float *state, int i, int n) {
  Gas gas;
  gas.density = state[i], gas.energy = state[4 * n + i];
  gas.momentum = make_float3(state[n + i], state[2 * n + i], state[3 * n + i]);
  gas.pressure = (GAMMA - 1) * (gas.energy - 0.5f * dot(gas.momentum, gas.momentum) / gas.density);
  gas.sound = sqrtf(GAMMA * gas.pressure / gas.density);
  return gas;
}
__global__ void euler_flux(float *fluxes, const float *state, const int *neighbours, const float *normals, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  Gas a = gas_in(state, i, n);
  float mass = 0, px = 0, py = 0, pz = 0, energy = 0;
  for (int face = 0; face < FACES; face++) {
    int j = neighbours[face * n + i];
    const float *parts = normals + 3 * face * n + i;
    float3 normal = make_float3(parts[0], parts[n], parts[2 * n]);
    float pressure = a.pressure;
    if (j >= 0) {
      Gas b = gas_in(state, j, n);
      float area = sqrtf(dot(normal, normal));
      float ua = dot(a.momentum, normal) / a.density, ub = dot(b.momentum, normal) / b.density;
      float wave = fmaxf(fabsf(ua) + a.sound * area, fabsf(ub) + b.sound * area);
      float leaving = 0.5f * (ua + wave), entering = 0.5f * (ub - wave);
      mass += leaving * a.density + entering * b.density;
      px += leaving * a.momentum.x + entering * b.momentum.x;
      py += leaving * a.momentum.y + entering * b.momentum.y;
      pz += leaving * a.momentum.z + entering * b.momentum.z;
      energy += leaving * a.energy + entering * b.energy + 0.5f * (ua * a.pressure + ub * b.pressure);
      pressure = 0.5f * (a.pressure + b.pressure);
    }
    px += pressure * normal.x, py += pressure * normal.y, pz += pressure * normal.z;
  }
  fluxes[i] = mass, fluxes[n + i] = px, fluxes[2 * n + i] = py, fluxes[3 * n + i] = pz, fluxes[4 * n + i] = energy;
}]]

local GAMMA, FACES = 1.4, 4

local function dot(a, b) return a.x * b.x + a.y * b.y + a.z * b.z end

local function gas_in(state, i)
  local density, energy = state[1][i], state[5][i]
  local momentum = { x = state[2][i], y = state[3][i], z = state[4][i] }
  local pressure = (GAMMA - 1) * (energy - 0.5 * dot(momentum, momentum) / density)
  local sound = math.sqrt(GAMMA * pressure / density)
  return { density = density, momentum = momentum, energy = energy, pressure = pressure, sound = sound }
end

local function euler_flux(fluxes, state, neighbours, normals)
  local i = cuda.grid(1)
  if i > state.shape[2] then return end
  local a = gas_in(state, i)
  local mass, px, py, pz, energy = 0.0, 0.0, 0.0, 0.0, 0.0
  for face = 1, FACES do
    local j, parts = neighbours[face][i], normals[face]
    local normal = { x = parts[1][i], y = parts[2][i], z = parts[3][i] }
    local pressure = a.pressure
    if j > 0 then
      local b = gas_in(state, j)
      local area = math.sqrt(dot(normal, normal))
      local ua, ub = dot(a.momentum, normal) / a.density, dot(b.momentum, normal) / b.density
      local wave = math.max(math.abs(ua) + a.sound * area, math.abs(ub) + b.sound * area)
      local leaving, entering = 0.5 * (ua + wave), 0.5 * (ub - wave)
      mass = mass + (leaving * a.density + entering * b.density)
      px = px + (leaving * a.momentum.x + entering * b.momentum.x)
      py = py + (leaving * a.momentum.y + entering * b.momentum.y)
      pz = pz + (leaving * a.momentum.z + entering * b.momentum.z)
      energy = energy + (leaving * a.energy + entering * b.energy + 0.5 * (ua * a.pressure + ub * b.pressure))
      pressure = 0.5 * (a.pressure + b.pressure)
    end
    px, py, pz = px + pressure * normal.x, py + pressure * normal.y, pz + pressure * normal.z
  end
  fluxes[1][i], fluxes[2][i], fluxes[3][i], fluxes[4][i], fluxes[5][i] = mass, px, py, pz, energy
end

-- Neighbours have nearby numbers, as in a mesh that has been reordered. A wall is 0; about one face in 30 is one.
local function mesh(n)
  local neighbours = common.integers({ FACES, n }, -100, 100)
  cuda.parallel_for(neighbours.shape, function(face, i)
    local j = i + neighbours[face][i]
    neighbours[face][i] = (j >= 1 and j <= n and math.abs(j - i) > 3) and j or 0
  end)
  return neighbours
end

local function prepare(is_small)
  local n = is_small and 500 or 8000000
  local means = cuda.to_device({ { 1.5 }, { 0.3 }, { 0 }, { 0 }, { 3.5 } }, "float32")
  local state = common.floats({ 5, n }, -0.5, 0.5) + means
  local neighbours, normals = mesh(n), common.floats({ FACES, 3, n }, -1, 1)
  return {
    launch = common.line(n, 192),
    outputs = common.zeros(state.shape, "float32"),
    c = { state, neighbours - 1, normals, n },
    lua = { state, neighbours, normals },
  }
end

return {
  source = source,
  lua = euler_flux,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within { relative = 1e-5, absolute = 1e-4 },
}
