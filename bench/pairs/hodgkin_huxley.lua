-- Follows the voltage of a nerve cell in each thread under a steady current, by Euler's method in doubles.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
__device__ double relax(double gate, double opening, double closing, double dt) {
  return gate + dt * (opening * (1 - gate) - closing * gate);
}
__device__ double ramp(double x) { return fabs(x) < 1e-6 ? 1 : x / (1 - exp(-x)); }
__global__ void hodgkin_huxley(float *voltages, const double *currents, double dt, int steps, int cells) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= cells) return;
  double current = currents[i], v = -65, m = 0.053, h = 0.596, n = 0.318;
  for (int step = 0; step < steps; step++) {
    double sodium = 120 * m * m * m * h * (v - 50), potassium = 36 * n * n * n * n * (v + 77), leak = 0.3 * (v + 54.4);
    m = relax(m, ramp(0.1 * (v + 40)), 4 * exp(-(v + 65) / 18), dt);
    h = relax(h, 0.07 * exp(-0.05 * (v + 65)), 1 / (1 + exp(-0.1 * (v + 35))), dt);
    n = relax(n, 0.1 * ramp(0.1 * (v + 55)), 0.125 * exp(-0.0125 * (v + 65)), dt);
    v += dt * (current - sodium - potassium - leak);
  }
  voltages[i] = v;
}]]

local exp = math.exp

local function relax(gate, opening, closing, dt) return gate + dt * (opening * (1 - gate) - closing * gate) end

local function ramp(x) return math.abs(x) < 1e-6 and 1.0 or x / (1 - exp(-x)) end

local function hodgkin_huxley(voltages, currents, dt, steps)
  local i = cuda.grid(1)
  if i > #voltages then return end
  local current, v, m, h, n = currents[i], -65.0, 0.053, 0.596, 0.318
  for _ = 1, steps do
    local sodium, potassium, leak = 120 * m ^ 3 * h * (v - 50), 36 * n ^ 4 * (v + 77), 0.3 * (v + 54.4)
    m = relax(m, ramp(0.1 * (v + 40)), 4 * exp(-(v + 65) / 18), dt)
    h = relax(h, 0.07 * exp(-0.05 * (v + 65)), 1 / (1 + exp(-0.1 * (v + 35))), dt)
    n = relax(n, 0.1 * ramp(0.1 * (v + 55)), 0.125 * exp(-0.0125 * (v + 65)), dt)
    v = v + dt * (current - sodium - potassium - leak)
  end
  voltages[i] = v
end

local function prepare(is_small)
  local cells, dt, steps = is_small and 200 or 200000, 0.01, 400
  local currents = cuda.random.uniform(cells) * 20
  return {
    launch = common.line(cells, 128),
    outputs = common.zeros(cells, "float32"),
    c = { currents, dt, steps, cells },
    lua = { currents, dt, steps },
  }
end

return { source = source, lua = hodgkin_huxley, prepare = prepare, compare = common.within { absolute = 1e-3 } }
