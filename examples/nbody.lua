-- Moves bodies one step under each other's gravity, with a thread for each body.
-- Usage: scripts/run examples/nbody.lua [out.npy]

local cuda = require "cudalua"

local COUNT, SOFTENING, DT = 300, 0.05, 0.01

-- A body is a row: x, y, z, then its velocity, then its mass. Every thread reads every body, so the step
-- writes to a second array.
local step = cuda.jit(function(bodies, moved)
  local i = cuda.grid(1)
  if i > #bodies then return end
  local body, ax, ay, az = bodies[i], 0, 0, 0
  for _, other in ipairs(bodies) do
    local dx, dy, dz = other[1] - body[1], other[2] - body[2], other[3] - body[3]
    local inverse = cuda.math.rsqrt(dx * dx + dy * dy + dz * dz + SOFTENING * SOFTENING)
    local pull = other[7] * inverse * inverse * inverse
    ax, ay, az = ax + pull * dx, ay + pull * dy, az + pull * dz
  end
  for axis, acceleration in ipairs { ax, ay, az } do
    local velocity = body[axis + 3] + DT * acceleration
    moved[i][axis], moved[i][axis + 3] = body[axis] + DT * velocity, velocity
  end
  moved[i][7] = body[7]
end)

-- Equal masses, evenly spaced on a tilted ring of radius 1, start at rest.
local ring = {}
for i = 1, COUNT do
  local angle = 2 * math.pi * i / COUNT
  ring[i] = { math.cos(angle), 0.8 * math.sin(angle), 0.6 * math.sin(angle), 0, 0, 0, 1 / COUNT }
end

local path, bodies = arg[1] or "bodies.npy", cuda.to_device(ring)
local moved = cuda.empty_like(bodies)
step:forall(#bodies)(bodies, moved)
moved:save(path)
print(("wrote %s (%d bodies) on %s"):format(path, #moved, cuda.device().name))
