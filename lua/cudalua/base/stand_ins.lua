--- The Lua function that each `cuda.jit` or `cuda.vectorize` object stands for inside a kernel.
---@type table<any, function>
return setmetatable({}, { __mode = "k" })
