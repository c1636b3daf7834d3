-- Finds how far each ray goes to its nearest triangle, with a class of vectors. One at an edge may hit or miss.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
constexpr float FAR = 100;
struct Vector {
  float x, y, z;
  __device__ Vector operator-(Vector b) const { return {x - b.x, y - b.y, z - b.z}; }
  __device__ float dot(Vector b) const { return x * b.x + y * b.y + z * b.z; }
  __device__ Vector cross(Vector b) const { return {y * b.z - z * b.y, z * b.x - x * b.z, x * b.y - y * b.x}; }
};
__device__ Vector vector_at(const float *row) { return {row[0], row[1], row[2]}; }
__device__ bool intersect(Vector origin, Vector direction, Vector a, Vector b, Vector c, float &distance) {
  Vector ab = b - a, ac = c - a, p = direction.cross(ac);
  float determinant = ab.dot(p);
  if (fabsf(determinant) < 1e-6f) return false;
  Vector offset = origin - a;
  float inverse = 1 / determinant, u = offset.dot(p) * inverse;
  if (u < 0 || u > 1) return false;
  Vector q = offset.cross(ab);
  float v = direction.dot(q) * inverse;
  if (v < 0 || u + v > 1) return false;
  distance = ac.dot(q) * inverse;
  return distance > 0;
}
__global__ void ray_triangle(float *distances, const float *rays, const float *triangles, int count, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  Vector origin = vector_at(rays + 6 * i), direction = vector_at(rays + 6 * i + 3);
  float nearest = FAR, distance;
  for (int j = 0; j < count; j++) {
    const float *corners = triangles + 9 * j;
    if (intersect(origin, direction, vector_at(corners), vector_at(corners + 3), vector_at(corners + 6), distance))
      nearest = fminf(nearest, distance);
  }
  distances[i] = nearest;
}]]

local FAR = 100.0

local Vector = {}
Vector.__index = Vector

local function vector(x, y, z) return setmetatable({ x = x, y = y, z = z }, Vector) end

local function vector_at(row) return vector(row[1], row[2], row[3]) end

function Vector.__sub(a, b) return vector(a.x - b.x, a.y - b.y, a.z - b.z) end

function Vector.dot(a, b) return a.x * b.x + a.y * b.y + a.z * b.z end

function Vector.cross(a, b) return vector(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x) end

local function intersect(origin, direction, a, b, c)
  local ab, ac = b - a, c - a
  local p = direction:cross(ac)
  local determinant = ab:dot(p)
  if math.abs(determinant) < 1e-6 then return nil end
  local offset, inverse = origin - a, 1 / determinant
  local u = offset:dot(p) * inverse
  if u < 0 or u > 1 then return nil end
  local q = offset:cross(ab)
  local v = direction:dot(q) * inverse
  if v < 0 or u + v > 1 then return nil end
  local distance = ac:dot(q) * inverse
  return distance > 0 and distance or nil
end

local function ray_triangle(distances, rays, triangles)
  local i = cuda.grid(1)
  if i > #rays then return end
  local origin, direction, nearest = vector_at(rays[i][1]), vector_at(rays[i][2]), FAR
  for _, corners in ipairs(triangles) do
    local distance = intersect(origin, direction, vector_at(corners[1]), vector_at(corners[2]), vector_at(corners[3]))
    if distance then nearest = math.min(nearest, distance) end
  end
  distances[i] = nearest
end

local function prepare(is_small)
  local count, n = is_small and 40 or 256, is_small and 1000 or 1000000
  local rays, triangles = common.floats({ n, 2, 3 }, -1, 1), common.floats({ count, 3, 3 }, -1, 1)
  return {
    launch = common.line(n),
    outputs = common.zeros(n, "float32"),
    c = { rays, triangles, count, n },
    lua = { rays, triangles },
  }
end

return {
  source = source,
  lua = ray_triangle,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within { relative = 1e-4, absolute = 1e-4, outliers = 1e-3 },
}
