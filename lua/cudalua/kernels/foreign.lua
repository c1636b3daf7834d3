--- `cuda.declare_device`: device functions from other code, for Lua kernels to call.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"
local kernel = require "cudalua.kernels.kernel"
local options = require "cudalua.base.options"
local signature = require "cudalua.kernels.signature"

---@class cudalua.Declaration
---@field name string
---@field text string its signature, as it was given
---@field signature cudalua.Signature
---@field abi "c"|"numba"
---@field link cudalua.Link[]
---@field prototype cudalua.Declared[] the C function's result, and then its parameters
---@field symbol string the wrapper's
---@field wrapper string C++ that declares the function, and wraps it as `int symbol(void *result, void *parameter...)`

local foreign = {}

---@param declared cudalua.Declared
---@return string
local function c_type(declared)
  local element = declared.dtype and dtypes.facts[declared.dtype].c_name or "void"
  return (declared.is_const and "const " or "") .. element .. (declared.is_pointer and " *" or "")
end

--- Under Numba's convention even a function with no result takes a place for one.
---@param parsed cudalua.Signature
---@param abi string
---@return cudalua.Declared[]
local function prototype_of(parsed, abi)
  if abi == "c" then return { { dtype = parsed.result }, table.unpack(parsed) } end
  return { { dtype = dtypes.named.int32 }, { dtype = parsed.result, is_pointer = true }, table.unpack(parsed) }
end

---@param self cudalua.Declaration
---@return string
local function write_wrapper(self)
  local types, parameters, passed = {}, {}, {}
  local result = string.format("(%s *)result", c_type { dtype = self.signature.result })
  passed[1] = self.abi == "numba" and result or nil
  for i = 2, #self.prototype do
    types[i - 1] = c_type(self.prototype[i])
  end
  for i, parameter in ipairs(self.signature) do
    parameters[i] = ", void *a" .. i
    passed[#passed + 1] =
      string.format("%s(%s *)a%d", parameter.is_pointer and "" or "*", c_type { dtype = parameter.dtype }, i)
  end
  local body = self.abi == "numba" and "return %s;"
    or self.signature.result and "*" .. result .. " = %s; return 0;"
    or "%s; return 0;"
  local call = string.format("%s_scope::%s(%s)", self.symbol, self.name, table.concat(passed, ", "))
  return string.format(
    'namespace %s_scope { extern "C" __device__ %s %s(%s); }\n',
    self.symbol,
    c_type(self.prototype[1]),
    self.name,
    table.concat(types, ", ")
  ) .. string.format(
    "static __forceinline__ int %s(void *result%s) { %s }\n",
    self.symbol,
    table.concat(parameters),
    string.format(body, call)
  )
end

---@param name string
---@param text string such as "float32(float32, int32)"
---@param given? cudalua.Options
---@return cudalua.DeviceFunction
function foreign.declare_device(name, text, given)
  if type(name) ~= "string" or not string.find(name, "^[A-Za-z_][A-Za-z0-9_]*$") then
    check.refuse(1, "declare_device", "C function's name", name)
  end
  check.argument(2, "declare_device", "string", text)
  local chosen, parsed = options.read(given, kernel.LINK, "abi"), signature.parse_foreign(text)
  for _, declared in ipairs(prototype_of(parsed, chosen.abi or "c")) do
    if declared.dtype and dtypes.facts[declared.dtype].fields and not declared.is_pointer then
      check.fail("a device function takes a struct through a pointer only, as in %s*", declared.dtype)
    end
  end
  local self = { name = name, text = text, signature = parsed, abi = chosen.abi or "c", link = chosen.link or {} }
  self.prototype, self.symbol = prototype_of(parsed, self.abi), "cudalua_call_" .. name
  self.wrapper = write_wrapper(self)
  return core.wrap("device function", self)
end

---@param self cudalua.DeviceFunction
function foreign.__call(self)
  check.fail(
    "'%s' is a device function, so only a kernel can call it\n"
      .. "  call it in a function given to cuda.jit or cuda.vectorize",
    core.unwrap("device function", self).name
  )
end

---@param self cudalua.DeviceFunction
---@return string
function foreign.__tostring(self)
  local declared = core.unwrap("device function", self)
  return string.format("device function '%s': %s", declared.name, declared.text)
end

return foreign
