-- Traces rays through a scene of spheres, with shadows and reflections.
-- Usage: scripts/run examples/raytracer.lua [out.png]

local cuda = require "cudalua"

local Vec3 = {}
Vec3.__index = Vec3

local function vec(x, y, z) return setmetatable({ x = x, y = y, z = z }, Vec3) end

function Vec3.__add(a, b) return vec(a.x + b.x, a.y + b.y, a.z + b.z) end
function Vec3.__sub(a, b) return vec(a.x - b.x, a.y - b.y, a.z - b.z) end
function Vec3.__mul(a, scale) return vec(a.x * scale, a.y * scale, a.z * scale) end
function Vec3:dot(other) return self.x * other.x + self.y * other.y + self.z * other.z end
function Vec3:unit() return self * (1 / math.sqrt(self:dot(self))) end

local spheres = {
  { centre = vec(0.0, -1001.0, 5.0), radius = 1000.0, colour = vec(0.8, 0.8, 0.7), mirror = 0.1 },
  { centre = vec(-2.1, 0.0, 6.0), radius = 1.0, colour = vec(1.0, 0.2, 0.2), mirror = 0.2 },
  { centre = vec(0.2, 0.5, 8.0), radius = 1.5, colour = vec(0.9, 0.9, 0.9), mirror = 0.8 },
  { centre = vec(1.8, -0.3, 5.0), radius = 0.7, colour = vec(0.2, 0.4, 1.0), mirror = 0.2 },
}
local SUN, AMBIENT, BOUNCES = vec(-1.0, 2.0, -1.5):unit(), 0.2, 4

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

local function trace(origin, direction)
  local colour, weight = vec(0, 0, 0), 1
  for _ = 1, BOUNCES do
    local sphere, distance = nearest(origin, direction)
    if not sphere then return colour + (vec(0.7, 0.8, 1.0) - vec(0.6, 0.4, 0.0) * direction.y) * weight end
    origin = origin + direction * distance
    local normal = (origin - sphere.centre):unit()
    local sunlight = nearest(origin, SUN) and 0 or math.max(0, normal:dot(SUN))
    colour = colour + sphere.colour * (weight * (1 - sphere.mirror) * (AMBIENT + (1 - AMBIENT) * sunlight))
    direction, weight = direction - normal * (2 * direction:dot(normal)), weight * sphere.mirror
  end
  return colour
end

local render = cuda.jit(function(image)
  local x, y = cuda.grid(2)
  local height, width = image.shape[1], image.shape[2]
  if y > height or x > width then return end
  local colour = trace(vec(0, 0, 0), vec(x - (width + 1) / 2, (height + 1) / 2 - y, height):unit())
  local pixel = image[y][x]
  pixel[1], pixel[2], pixel[3] = colour.x, colour.y, colour.z
end)

local path, width, height = arg[1] or "spheres.png", 640, 400
local image = cuda.empty({ height, width, 3 }, "float32")
render:forall { height, width }(image)
image:save(path)
print(("wrote %s (%d x %d) on %s"):format(path, width, height, cuda.device().name))
