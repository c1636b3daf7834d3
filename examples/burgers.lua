-- Solves Burgers' equation, u_t + u u_x = viscosity u_xx, on a ring, by a spectral method: a sine wave steepens into a
-- front, which viscosity holds open.
-- Usage: scripts/run examples/burgers.lua [out.npy]

local cuda = require "cudalua"
local fft = cuda.fft

local points, viscosity, dt, steps = 256, 0.1, 0.002, 500
local x = cuda.range(0, points - 1) * (2 * math.pi / points)
local waves = fft.rfftfreq(points, 1 / points)

-- A derivative is a product with i k. The top third of the waves is dropped, since squaring would alias them.
local derivative = cuda.where(waves:lt(points / 3), waves, 0) * cuda.complex(0, 1)
-- Viscosity alone makes each wave decay, which needs no approximation.
local decay = cuda.math.exp(-viscosity * dt * waves * waves)

local function steepening(spectrum)
  local u = fft.irfft(spectrum)
  return -dt / 2 * derivative * fft.rfft(u * u)
end

-- One step of Heun's method is recorded once, and launched many times.
local spectrum = fft.rfft(cuda.math.sin(x))
local step <close> = cuda.graph(function()
  local first = steepening(spectrum)
  local second = steepening(decay * (spectrum + first))
  spectrum:assign(decay * (spectrum + first / 2) + second / 2)
end)

for turn = 1, steps do
  step:launch()
  if turn % 100 == 0 then
    print(("t = %.1f: steepest slope %.4f"):format(turn * dt, fft.irfft(derivative * spectrum):min()))
  end
end

if arg[1] then fft.irfft(spectrum):save(arg[1]) end
