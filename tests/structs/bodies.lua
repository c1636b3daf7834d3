-- Nested structs with padding and an array field, and numbered values of them.

local t, cuda = require "support", require "cudalua"

local Vec = cuda.struct("Vec", { { "x", "float32" }, { "y", "float32" }, { "z", "float32" } })
local Body = cuda.struct("Body", { { "id", "int8" }, { "at", Vec }, { "mass", "float64" }, { "tags", "uint16", 3 } })

local function body(i) return { id = i, at = { x = i, y = 2 * i, z = 0.5 }, mass = i / 4, tags = { i, 0, 7 } } end
local function bodies(n) return cuda.to_device(t.list(n, body), Body) end

return { Vec = Vec, Body = Body, body = body, bodies = bodies }
