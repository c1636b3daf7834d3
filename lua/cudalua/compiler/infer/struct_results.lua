--- The structs that a function on elements returns. A struct value is a table here, so its dtype has to be found again.

local arrays = require "cudalua.compiler.infer.arrays"
local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"
local moves = require "cudalua.compiler.infer.moves"
local store = require "cudalua.compiler.infer.store"
local structs = require "cudalua.compiler.infer.structs"
local tables = require "cudalua.compiler.infer.tables"
local values = require "cudalua.compiler.infer.values"

local facts = dtypes.facts

local results = {}

--- The structs that the function has made or taken values of, and those within them.
---@param b cudalua.Builder
---@return cudalua.DType[]
local function structs_met(b)
  local met = {}
  local function add(dtype)
    if not facts[dtype].fields or check.contains(met, dtype) then return end
    table.insert(met, dtype)
    for _, field in ipairs(facts[dtype].fields) do
      add(field.dtype)
    end
  end
  for _, dtype in ipairs(b.constructed or {}) do
    add(dtype)
  end
  for _, source in ipairs(b.captures.sources) do
    if source.test == "struct" then add(source.expected) end
  end
  return met
end

---@param b cudalua.Builder
---@param value cudalua.Value a table
---@param dtype cudalua.DType
---@return boolean
local function has_fields_of(b, value, dtype)
  for key in pairs(value.kind == "record" and store.read(b, value).fields or {}) do
    if not facts[dtype].by_name[key] then return false end
  end
  for _, field in ipairs(facts[dtype].fields) do
    if tables.index(b, value, values.literal(b, field.name), {}).kind == "nil" then return false end
  end
  return true
end

--- The struct that a value is, if it is one. Values that have met at a branch are known by their fields.
---@param b cudalua.Builder
---@param value cudalua.Value
---@return cudalua.DType?
function results.dtype_of(b, value)
  if value.kind == "element" or value.struct then return value.struct or value.dtype end
  local found
  for _, dtype in ipairs(values.is_table(value) and structs_met(b) or {}) do
    if has_fields_of(b, value, dtype) then
      if found then b:fail("the result could be %s or %s\n  give one of them as the option 'dtype'", found, dtype) end
      found = dtype
    end
  end
  return found
end

--- Writes a result, with zeros for padding as on the host.
---@param b cudalua.Builder
---@param variable string the C++ one that takes it
---@param dtype cudalua.DType
---@param value cudalua.Value
function results.store(b, variable, dtype, value)
  if facts[dtype].has_pointers then b:fail("%s holds a pointer, so it cannot be an array's element", dtype) end
  local write = structs.writer(b, dtype, value, "the result")
  local pointer = b:node("input", "pointer", { input = "&" .. variable, dtype = dtype })
  local place = arrays.with(arrays.packed(b, pointer, { b:constant(1) }, "local"), { shape = {}, strides = {} })
  if value.kind ~= "element" then
    b:add("effect", nil, { moves.address(b, place), detail = "cudalua::lua::clear_record" })
  end
  write(place)
end

return results
