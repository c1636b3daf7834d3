-- Fits a damped oscillation to noisy samples by the Gauss-Newton method, and gives each parameter's standard error.
-- Usage: scripts/run examples/fit.lua [plot.png]

local cuda = require "cudalua"
local linalg, exp, cos, sin = cuda.linalg, cuda.math.exp, cuda.math.cos, cuda.math.sin

local count, names = 100000, { "height", "damping", "frequency", "phase" }
local t = cuda.linspace(0, 10, count)

-- The curve, and a matrix with its derivative by each parameter in a column.
local function model(parameters)
  local height, damping, frequency, phase = table.unpack(parameters:to_table())
  local envelope, angle = exp(-damping * t), frequency * t + phase
  local even, odd = (envelope * cos(angle)):copy(), (envelope * sin(angle)):copy()
  local slopes = cuda.empty { 4, count }
  for i, slope in ipairs { even, -height * t * even, -height * t * odd, -height * odd } do
    slopes[i]:assign(slope)
  end
  return height * even, slopes.T
end

cuda.random.seed(1)
local samples = model(cuda.to_device { 2, 0.3, 3, 0.5 }) + 0.1 * cuda.random.normal(count)

local parameters = cuda.to_device { 1, 0.2, 2.9, 0 }
for _ = 1, 50 do
  local curve, slopes = model(parameters)
  local change = linalg.lstsq(slopes, samples - curve)
  parameters = parameters + change
  if linalg.norm(change) < 1e-10 then break end
end

local curve, slopes = model(parameters)
local noise = linalg.norm(samples - curve) / math.sqrt(count - #parameters)
local variances = linalg.inv(cuda.matmul(slopes.T, slopes)):diagonal()
for i, name in ipairs(names) do
  print(("%-9s %.5f +- %.5f"):format(name, parameters[i], noise * math.sqrt(variances[i])))
end
print(("%-9s %.5f"):format("noise", noise))

if arg[1] then
  local points = { x = t, y = samples, style = "points", label = "samples" }
  cuda.plot({ points, { x = t, y = curve, label = "fit" } }, { path = arg[1], xlabel = "time" })
end
