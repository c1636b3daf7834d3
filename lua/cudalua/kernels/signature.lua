--- Signatures such as "void(float64, uint8[:,:], uint32)".

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"

local MOST_AXES = core.most_axes

---@class cudalua.Declared
---@field dtype cudalua.DType nil for void*
---@field ndim? integer 0 for a scalar or a pointer
---@field is_pointer? boolean
---@field is_const? boolean
---@field text? string

---@class cudalua.Signature
---@field [integer] cudalua.Declared
---@field result? cudalua.DType

local signature = {}

---@param text string
---@param example string
---@return cudalua.Signature
local function parse(text, example)
  local function refuse()
    check.fail('the signature %s is malformed\n  write it like "%s"', core.describe(text), example)
  end
  local result, rest =
    string.match(string.gsub(string.gsub(text, "%f[%w_]const%s+", "&"), "%s", ""), "^([%w_]+)%((.*)%)$")
  if not result then refuse() end
  local parsed, at = { result = result ~= "void" and dtypes.check(result) or nil }, 1
  while at <= #rest do
    local const, name, after = string.match(rest, "^(&?)([%w_]+)()", at)
    local suffix = name and (string.match(rest, "^%b[]", after) or string.match(rest, "^%*?", after)) or refuse()
    local ndim, is_foreign = #suffix // 2, string.find(example, "%*") ~= nil
    local spelled = is_foreign and (suffix == "" and "" or "*")
      or ndim > 0 and string.format("[%s]", string.rep(":", ndim, ","))
      or ""
    at = after + #suffix
    if
      ndim > MOST_AXES
      or suffix ~= spelled
      or const ~= "" and suffix ~= "*"
      or at <= #rest and not string.find(rest, "^,.", at)
    then
      refuse()
    end
    local read = suffix == "" and not is_foreign and dtypes.check_any or dtypes.check
    local dtype = name .. suffix ~= "void*" and read(name) or nil
    parsed[#parsed + 1] =
      { dtype = dtype, ndim = ndim, is_pointer = suffix == "*", is_const = const ~= "", text = name .. suffix }
    at = at + 1
  end
  return parsed
end

---@param text string
---@param proto cudalua.Prototype the function that it describes
---@return cudalua.Signature
function signature.parse(text, proto)
  local parsed = parse(text, "void(float64, uint8[:,:], uint32)")
  if #parsed ~= proto.parameters then
    check.fail(
      "the signature and the function differ in their counts of parameters: %d and %d",
      #parsed,
      proto.parameters
    )
  end
  return parsed
end

--- For a C function, which takes pointers where a Lua function takes arrays.
---@param text string
---@return cudalua.Signature
function signature.parse_foreign(text) return parse(text, "float32(const float32*, int32)") end

---@param dtype cudalua.DType
---@return any
local function zero(dtype)
  local facts, fields = dtypes.facts[dtype], {}
  if facts.target then return core.empty(core.cpu(), 0, facts.target) end
  for _, field in ipairs(facts.fields or {}) do
    fields[field.name] = field.count and {} or zero(field.dtype)
    for i = 1, field.count or 0 do
      fields[field.name][i] = zero(field.dtype)
    end
  end
  return dtype(facts.fields and fields or 0)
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
    samples[i] = parameter.ndim > 0 and core.empty(core.cpu(), shape, parameter.dtype) or zero(parameter.dtype)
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
    local is_element = check.kind(value) == "element"
    local matches
    if is_element then
      matches = parameter.ndim == 0 and core.unwrap("element", value).dtype == parameter.dtype
    elseif parameter.ndim == 0 then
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
    if parameter.ndim == 0 and not is_element then arguments[i] = parameter.dtype(value) end
  end
  return table.unpack(arguments, 1, arguments.n)
end

return signature
