--- The seed, and the key that each launch that draws random numbers gets from it.

local seeds = {}

--- Until a seed is set, runs differ: a new Lua state's own generator is seeded at random.
local seed, launches = math.random(0), 0

--- SplitMix64's output function, which maps different integers to different ones.
---@param x integer
---@return integer
local function mix(x)
  x = (x ~ x >> 30) * 0xbf58476d1ce4e5b9
  x = (x ~ x >> 27) * 0x94d049bb133111eb
  return x ~ x >> 31
end

---@param value integer
function seeds.set(value)
  seed, launches = value, 0
end

---@return integer
function seeds.next_key()
  launches = launches + 1
  return mix(mix(seed) + launches * 0x9e3779b97f4a7c15)
end

return seeds
