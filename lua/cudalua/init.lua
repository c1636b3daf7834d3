--- The public table. Each module behind it is loaded at the first call of one of its functions.

local core = require "cudalua.core"

---@param target table
---@param module string
---@param names string the functions' names, with spaces between them
local function export(target, module, names)
  for name in names:gmatch "%S+" do
    target[name] = core.export("cudalua." .. module, name)
  end
end

---@type table<string, any>
local cuda = { version = core.version, null = core.null, complex = core.complex, clock = core.clock }
for _, facts in ipairs(core.dtypes) do
  cuda[facts.dtype.name] = facts.dtype
end

export(cuda, "devices", "devices device use is_available synchronize")
export(cuda, "doctor", "doctor")
export(cuda, "arrays.create", "to_device empty zeros ones full empty_like zeros_like range linspace from_bytes")
export(cuda, "io.files", "load")
export(cuda, "cuda_c", "kernel module")
export(cuda, "compile", "compile")

local classes = core.classes
export(classes.array.methods, "arrays.copy", "copy astype fill assign to_table to_bytes to to_host")
export(classes.array.methods, "io.files", "save")
export(classes.array.methods, "io.terminal", "show")
export(classes.array.metatable, "io.listing", "__tostring")
export(classes.complex.metatable, "complex", "__add __sub __mul __div __unm __eq __tostring")
export(classes.kernel.methods, "kernel", "inspect free")
export(classes.kernel.metatable, "kernel", "__call __close __tostring")
export(classes.module.methods, "module", "kernel global free")
export(classes.module.metatable, "module", "__close __tostring")
export(core.report_metatable, "format", "__tostring")

return setmetatable(cuda, { __tostring = function() return "cudalua " .. core.version end })
