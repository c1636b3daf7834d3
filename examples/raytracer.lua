-- Traces rays through a scene of spheres, with shadows, reflections and haze.
-- Usage: scripts/run examples/raytracer.lua [out.png [WIDTH HEIGHT]]

local cuda = require "cudalua"

local Vec3 = {}
Vec3.__index = Vec3

local function vec(x, y, z) return setmetatable({ x = x, y = y, z = z }, Vec3) end

function Vec3.__add(a, b) return vec(a.x + b.x, a.y + b.y, a.z + b.z) end
function Vec3.__sub(a, b) return vec(a.x - b.x, a.y - b.y, a.z - b.z) end
function Vec3.__mul(a, scale) return vec(a.x * scale, a.y * scale, a.z * scale) end
function Vec3:dot(other) return self.x * other.x + self.y * other.y + self.z * other.z end
function Vec3:unit() return self * (1 / math.sqrt(self:dot(self))) end
function Vec3:mix(other, part) return self + (other - self) * part end

local spheres = {
  { centre = vec(0.0, -1000.0, 0.0), radius = 1000.0, colour = vec(0.9, 0.8, 0.7), mirror = 0.15, tiled = true },
  { centre = vec(0.0, 1.7, 9.0), radius = 1.7, colour = vec(0.9, 0.9, 0.9), mirror = 0.9 },
}
-- A ring of small spheres, in the colours of the rainbow.
for i = 1, 12 do
  local angle = i * math.pi / 6
  local function channel(turn) return (0.51 + 0.49 * math.cos(angle + turn * 2 * math.pi / 3 - 0.5)) ^ 2 end
  local centre = vec(-5.0 * math.cos(angle + 0.78), 0.62, 9.0 - 3.6 * math.sin(angle + 0.78))
  local colour = vec(channel(0), channel(1), channel(2))
  table.insert(spheres, { centre = centre, radius = 0.65, colour = colour, mirror = 0.12 })
end
local EYE, SUN = vec(0.3, 2.4, -1.0), vec(-1.0, 1.1, -0.6):unit()
local HAZE, SKY = vec(1.0, 0.72, 0.5), vec(0.05, 0.2, 0.65)
local AMBIENT, BOUNCES, SAMPLES = 0.12, 4, 3

-- The first sphere that a ray meets, or nil, and how far away it is.
local function nearest(origin, direction)
  local found, distance = nil, math.huge
  for _, sphere in ipairs(spheres) do
    local offset = sphere.centre - origin
    local along = offset:dot(direction)
    local square = along * along - offset:dot(offset) + sphere.radius * sphere.radius
    if square > 0 then
      local entry = along - math.sqrt(square)
      if entry > 1e-6 and entry < distance then
        found, distance = sphere, entry
      end
    end
  end
  return found, distance
end

local function sky(direction)
  local glare = math.max(0, direction:dot(SUN)) ^ 100
  return SKY:mix(HAZE, math.exp(-7 * math.max(0, direction.y + 0.02))) + vec(12, 11, 9) * glare
end

local function trace(origin, direction)
  local colour, weight = vec(0, 0, 0), 1
  for _ = 1, BOUNCES do
    local sphere, distance = nearest(origin, direction)
    if not sphere then return colour + sky(direction) * weight end
    local clarity = math.exp(-(distance / 27) ^ 4)
    colour, weight = colour + HAZE * (weight * (1 - clarity)), weight * clarity
    origin = origin + direction * distance
    local normal = (origin - sphere.centre):unit()
    local light = AMBIENT + (nearest(origin, SUN) and 0 or math.max(0, normal:dot(SUN)))
    if sphere.tiled and (origin.x // 2 + origin.z // 2) % 2 == 0 then light = light * 0.1 end
    colour = colour + sphere.colour * (weight * (1 - sphere.mirror) * light)
    direction, weight = direction - normal * (2 * direction:dot(normal)), weight * sphere.mirror
  end
  return colour
end

local render = cuda.jit(function(image)
  local x, y = cuda.grid(2)
  local height, width = image.shape[1], image.shape[2]
  if y > height or x > width then return end
  local sum = vec(0, 0, 0)
  for i = 0, SAMPLES * SAMPLES - 1 do
    local across, down = x - i % SAMPLES / SAMPLES, y - i // SAMPLES / SAMPLES
    sum = sum + trace(EYE, vec(across - width / 2, height * 0.27 - down, height * 1.6):unit())
  end
  -- A square root is near enough to a screen's gamma.
  local pixel, mean = image[y][x], sum * (1 / SAMPLES ^ 2)
  pixel[1], pixel[2], pixel[3] = math.sqrt(mean.x), math.sqrt(mean.y), math.sqrt(mean.z)
end)

local path, width, height = arg[1] or "spheres.png", tonumber(arg[2] or 640), tonumber(arg[3] or 400)
local image = cuda.empty({ height, width, 3 }, "float32")
render:forall { height, width }(image)
image:save(path)
print(("wrote %s (%d x %d) on %s"):format(path, width, height, cuda.device().name))
