--- `cuda.atomic` inside kernels.

local accesses = require "cudalua.compiler.infer.accesses"
local arguments = require "cudalua.compiler.intrinsics.arguments"
local arrays = require "cudalua.compiler.infer.arrays"
local rules = require "cudalua.base.atomic_rules"
local tables = require "cudalua.compiler.infer.tables"
local values = require "cudalua.compiler.infer.values"

---@type table<string, cudalua.Intrinsic>
local functions = {}

---@param b cudalua.Builder
---@param index cudalua.Value
---@return cudalua.Value[]
local function entries_of(b, index)
  if not values.is_table(index) then return { index } end
  local entries = {}
  for i = 1, b.captures:fixed_integer(tables.length(b, index), "the length of an index") do
    entries[i] = tables.index(b, index, b:constant(i), {})
  end
  return entries
end

for operation, rule in pairs(rules.of) do
  local is_indexed = rule.operands[1] == "index"
  functions["cuda.atomic." .. operation] = function(b, given, title)
    local name = arguments.name(b, 1)
    local array = values.present(b, given[1] or values.NIL, name)
    local entries = is_indexed and given[2] and entries_of(b, values.present(b, given[2], arguments.name(b, 2))) or nil
    local is_array = array.kind == "array"
    local mention = string.format(
      "%s is %s",
      name and "'" .. name .. "'" or "its first argument",
      is_array and values.array_type(array) or values.describe(array)
    )
    local problem = rules.problem(
      operation,
      #given,
      is_array and { dtype = array.dtype, ndim = #array.shape } or nil,
      mention,
      entries and #entries
    )
    if problem then b:fail("%s", problem) end
    if array.space == "local" then
      b:fail(
        "%s needs a global or shared array, but %s in local memory\n  only this thread sees it: assign to it plainly",
        title,
        mention
      )
    end
    if operation ~= "load" then arrays.check_writable(b, array, name) end
    local node, place = { detail = { name = rule.kernel or operation, in_loop = b:is_in_loop() } }, array
    for at = is_indexed and 3 or 2, #given do
      node[#node + 1] = arrays.storable(
        b,
        array.dtype,
        given[at],
        arguments.name(b, at),
        string.format("the value for %s on %s", title, arrays.mention(array, name))
      )
    end
    for axis = 1, #array.shape do
      place = arrays.row(
        b,
        place,
        entries and values.integer(b, entries[axis], #entries == 1 and arguments.name(b, 2), "the index for " .. title)
          or b:constant(1),
        name
      )
    end
    table.insert(node, 1, place.offset)
    table.insert(node, 1, place.pointer)
    accesses.mark(b, b:add("atomic", arrays.element_type(array.dtype), node), "atomic", place)
    return { arrays.bounded(node, array.dtype) }
  end
end

return { functions = functions }
