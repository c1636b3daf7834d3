--- Signatures such as "void(float64, uint8[:,:], uint32)".

local core = require "cudalua.core"
local check = require "cudalua.check"
local dtypes = require "cudalua.dtypes"

local MOST_AXES = 8

---@class cudalua.Declared
---@field dtype cudalua.DType
---@field ndim integer 0 for a scalar
---@field text string

---@class cudalua.Signature
---@field [integer] cudalua.Declared
---@field result? cudalua.DType

local signature = {}

---@param text string
local function refuse(text)
  check.fail('the signature %s is malformed\n  write it like "void(float64, uint8[:,:], uint32)"', core.describe(text))
end

---@param text string
---@param proto cudalua.Prototype the function that it describes
---@return cudalua.Signature
function signature.parse(text, proto)
  local result, rest = text:gsub("%s", ""):match "^([%w_]+)%((.*)%)$"
  if not result then refuse(text) end
  local parsed = { result = result ~= "void" and dtypes.check(result) or nil }
  while rest ~= "" do
    local name, axes, after = rest:match "^([%w_]+)(%b[])(.*)"
    if not name then
      name, axes, after = rest:match "^([%w_]+)()(.*)"
    end
    local ndim = type(axes) == "string" and #axes // 2 or 0
    local spelled = ndim > 0 and ("[%s]"):format((":"):rep(ndim, ",")) or ""
    if not name or ndim > MOST_AXES or ndim > 0 and axes ~= spelled or not (after == "" or after:find "^,.") then
      refuse(text)
    end
    parsed[#parsed + 1], rest = { dtype = dtypes.check(name), ndim = ndim, text = name .. spelled }, after:sub(2)
  end
  if #parsed ~= proto.parameters then
    check.fail(
      "the signature and the function differ in their counts of parameters: %d and %d",
      #parsed,
      proto.parameters
    )
  end
  return parsed
end

--- Arguments of the declared types.
---@param declared cudalua.Signature
---@return any[]
function signature.samples(declared)
  local samples = {}
  for i, parameter in ipairs(declared) do
    local shape = {}
    for axis = 1, parameter.ndim do
      shape[axis] = 0
    end
    samples[i] = parameter.ndim > 0 and core.empty(core.cpu(), shape, parameter.dtype) or parameter.dtype(0)
  end
  return samples
end

--- Checks the arguments, and returns them with each scalar converted to its dtype.
---@param declared cudalua.Signature
---@param name string the kernel's
---@param ... any
---@return any ...
function signature.conform(declared, name, ...)
  local arguments = table.pack(...)
  if arguments.n ~= #declared then
    check.fail("kernel '%s' takes %s, got %d", name, check.counted(#declared, "argument"), arguments.n)
  end
  for i, parameter in ipairs(declared) do
    local value = arguments[i]
    local matches
    if parameter.ndim == 0 then
      matches = core.fits(parameter.dtype, value)
    else
      matches = check.kind(value) == "array" and value.dtype == parameter.dtype and value.ndim == parameter.ndim
    end
    if not matches then
      check.fail(
        "bad argument #%d to kernel '%s' (%s expected, got %s)\n  that is what its signature says",
        i,
        name,
        parameter.text,
        core.describe(value)
      )
    end
    if parameter.ndim == 0 then arguments[i] = parameter.dtype(value) end
  end
  return table.unpack(arguments, 1, arguments.n)
end

return signature
