--- Checks a struct dtype against the layout that the compiler gives a parameter or a variable, field by field.

local check = require "cudalua.base.check"
local codes = require "cudalua.toolchain.codes"
local dtypes = require "cudalua.base.dtypes"

local ADVICE = "\n  give cuda.struct the kernel's fields, with their types, in order, and any 'align'"

--- C++ that asks about a struct and those within it.
---@class cudalua.Inquiry
---@field lines string[]
---@field asked string[] constant expressions

--- The struct that a field holds or points to, if any.
---@param field cudalua.Field
---@return cudalua.DType?
local function inner_struct(field)
  local dtype = dtypes.facts[field.dtype].target or field.dtype
  return dtypes.facts[dtype].fields and dtype or nil
end

--- Asks for the type's code and whether it has more members, and then each field's code, offset and count.
---@param inquiry cudalua.Inquiry
---@param dtype cudalua.DType
---@param c_type string
local function ask(inquiry, dtype, c_type)
  local lines, asked, fields = inquiry.lines, inquiry.asked, dtypes.facts[dtype].fields or {}
  local own = "cudalua_probe_" .. #lines
  lines[#lines + 1] =
    string.format("using %s = %s; CUDALUA_TAKES(%s_more, %s)", own, c_type, own, string.rep("{}", #fields + 1, ", "))
  asked[#asked + 1] =
    string.format("cudalua::describe::cudalua_whole<%s>::cudalua_code, %s_more<%s>::cudalua_holds", own, own, own)
  for _, field in ipairs(fields) do
    local probe = "cudalua_probe_" .. #lines
    lines[#lines + 1] =
      string.format("CUDALUA_FIELD(%s, %s)", probe, string.match(field.name, "^[A-Za-z_][A-Za-z0-9_]*$") or probe)
    asked[#asked + 1] =
      string.gsub("@::cudalua_code, @::cudalua_offset, @::cudalua_count", "@", probe .. "<" .. own .. ">")
    local inner = inner_struct(field)
    if inner then ask(inquiry, inner, string.format("%s<%s>::cudalua_type", probe, own)) end
  end
end

---@param field cudalua.Field
---@param c cudalua.CType
---@param count integer
---@return boolean
local function has_type(field, c, count)
  local facts = dtypes.facts[field.dtype]
  if c.is_pointer ~= (facts.target ~= nil) then return false end
  if facts.target and c.is_void then return count == (field.count or 1) end
  local each = inner_struct(field) and (c.is_struct or c.lanes > 0) and 1
    or codes.count_of(c, facts.target or field.dtype)
  return each ~= nil and count * (facts.target and 1 or each) == (field.count or 1)
end

--- Passes over the answers about a struct that the kernel sees only as void.
---@param answer fun(): integer
---@param dtype cudalua.DType
local function skip(answer, dtype)
  local _, _ = answer(), answer()
  for _, field in ipairs(dtypes.facts[dtype].fields) do
    local inner, _, _, _ = inner_struct(field), answer(), answer(), answer()
    if inner then skip(answer, inner) end
  end
end

--- Takes the answers in the order of `ask`. Returns what differs, or nil and a bit for each pointer to const.
---@param answer fun(): integer
---@param dtype cudalua.DType
---@return string? problem
---@return integer const_pointers
local function compare(answer, dtype)
  local facts, whole, has_more, mask = dtypes.facts[dtype], codes.decode(answer()), answer() == 1, 0
  for _, field in ipairs(facts.fields) do
    local c, offset, count = codes.decode(answer()), answer(), answer()
    local title, inner = string.format("field '%s' of %s", field.name, dtype), inner_struct(field)
    if count == 0 then return string.format("%s is not in the kernel's struct", title), 0 end
    if not has_type(field, c, count) then
      local own = (field.count and field.count .. " x " or "") .. field.dtype.name
      return string.format("%s is %s in Lua, and %s in the kernel", title, own, codes.show(c, count)), 0
    end
    if offset ~= field.offset then
      return string.format("%s is at byte %d in Lua, and at byte %d in the kernel", title, field.offset, offset), 0
    end
    local problem, bits = nil, 0
    if inner and c.is_void then
      skip(answer, inner)
    elseif inner then
      problem, bits = compare(answer, inner)
    end
    if problem then return problem, 0 end
    for i = 0, math.min(field.count or 1, 64) - 1 do
      mask = mask | (c.is_pointer and (c.is_const and 1 or 0) or bits) << (offset + i * field.dtype.size) // 8
    end
  end
  if has_more then return string.format("the kernel's struct has more fields than %s", dtype), 0 end
  if whole.size == dtype.size and whole.alignment == facts.alignment then return nil, mask end
  return string.format(
    "%s has size %d and alignment %d in Lua, and %d and %d in the kernel",
    dtype,
    dtype.size,
    facts.alignment,
    whole.size,
    whole.alignment
  ),
    0
end

---@param program cudalua.Program
---@param goal cudalua.Goal
---@param dtype cudalua.DType
---@param c_type string
---@return string? problem
---@return integer const_pointers
local function examine(program, goal, dtype, c_type)
  local inquiry = { lines = {}, asked = {} }
  ask(inquiry, dtype, c_type)
  local list = string.format("cudalua::describe::codes<%s>", table.concat(inquiry.asked, ", "))
  local answers, at = program:probe(goal, table.concat(inquiry.lines, "\n"), list), 0
  if not answers then return string.format("the fields of %s cannot all be those of a C struct", dtype), 0 end
  return compare(function()
    at = at + 1
    return answers[at]
  end, dtype)
end

local verify = {}

--- Makes an entry's verifier; see src/bind/code.h.
---@param program cudalua.Program
---@param goal cudalua.Goal
---@param name string the kernel's
---@return fun(position: integer, dtype: cudalua.DType): integer
function verify.parameters(program, goal, name)
  local known = {}
  return function(position, dtype)
    local key = position .. dtypes.facts[dtype].key
    if known[key] then return known[key] end
    local c_type = string.format("decltype(cudalua::describe::cudalua_parameter<%d>(%s))::cudalua_type", position, name)
    local problem, mask = examine(program, goal, dtype, c_type)
    if problem then check.fail("bad argument #%d to kernel '%s' (%s)%s", position, name, problem, ADVICE) end
    known[key] = mask
    return mask
  end
end

--- Raises unless a variable, or each of its elements, has the struct's layout.
---@param program cudalua.Program
---@param goal cudalua.Goal
---@param name string
---@param dtype cudalua.DType
function verify.variable(program, goal, name, dtype)
  local c_type = string.format("cudalua::describe::cudalua_items<decltype(%s)>::cudalua_type", name)
  local problem = examine(program, goal, dtype, c_type)
  if problem then check.fail("global '%s' does not hold %s (%s)%s", name, dtype, problem, ADVICE) end
end

return verify
