--- Writes the guard of a compiled function: Lua code that reads every argument and capture again, and
--- returns false if the compiled code no longer fits them, or else true and the kernel's parameters.
--- No text of the user's goes into it: keys and values are reached through a table of constants.
---
--- For `function(a) a[1] = rate end`, where `rate` has been seen to change, it is in effect:
---
---     function(fn, a)
---       if code_of[fn] ~= K[1] or traits(a) ~= K[2] then return false end
---       local _, rate = getupvalue(fn, 1)
---       if number_type(rate) ~= "float" then return false end
---       return true, a, rate
---     end

local core = require "cudalua.core"
local arrays = require "cudalua.compiler.infer.arrays"
local bytecode = require "cudalua.compiler.front.bytecode"
local check = require "cudalua.base.check"
local host_elements = require "cudalua.compiler.infer.host_elements"
local ir = require "cudalua.compiler.ir"
local stand_ins = require "cudalua.base.stand_ins"
local uploads = require "cudalua.compiler.back.uploads"

local MOST_LOCALS = 100

local READS = {
  upvalue = "_, $v = getupvalue($p, $k)",
  field = "$v = $p[$k]",
  raw = "$v = rawget($p, $k)",
  metatable = "$v = metatable($p)",
  length = "$v = rawlen($p)",
  count = "$v = count($p)",
  census = "$v = census($p)",
  numbers = "$v = pack_numbers($p, $e)",
  variable = "$v = upvalueid($p, $k)",
  constant = "$v = $k",
  stand_in = "$v = stand_ins[$p]",
  fields = "_, $v = struct_of($p)",
  bytes = "$v = element_bytes($p)",
}

--- Each is true if the value does not fit.
local MISFITS = {
  none = "false",
  string = 'type($v) ~= "string"',
  equal = "$v ~= $e",
  table = 'type($v) ~= "table"',
  complex = 'class($v) ~= "cudalua.complex"',
  struct = "struct_of($v) ~= $e",
  element = "element_dtype($v) ~= $e",
  code = "code_of[$v] ~= $e",
  rows = "traits($v) ~= $e",
  array = string.format("(traits($v) or -1) & %d ~= $e", ~arrays.WIDTH_BITS),
  alias = "not rawequal($v, $a)",
  stand_in = "not stand_ins[$v]",
  type = "number_type($v) ~= $e",
  small = string.format('number_type($v) ~= "integer" or $v <= -%d or $v >= %d', ir.SMALL, ir.SMALL),
}

local helpers = {
  getupvalue = debug.getupvalue,
  rawget = rawget,
  metatable = debug.getmetatable,
  rawlen = rawlen,
  count = check.count_keys,
  census = check.census,
  pack_numbers = core.pack_numbers,
  upvalueid = debug.upvalueid,
  stand_ins = stand_ins,
  type = type,
  class = getmetatable,
  code_of = bytecode.of,
  traits = core.traits,
  struct_of = core.struct_of,
  element_dtype = host_elements.dtype_of,
  element_bytes = host_elements.bytes_of,
  rawequal = rawequal,
  select = select,
  number_type = math.type,
}

---@param objects any[]
---@return boolean
function helpers.are_distinct(objects)
  local seen = {}
  for _, object in ipairs(objects) do
    if seen[object] then return false end
    seen[object] = true
  end
  return true
end

local helper_names = check.sorted_keys(helpers)
local PREAMBLE = string.format(
  "local K, H, spill, pack = ...\nlocal %s = H.%s\n",
  table.concat(helper_names, ", "),
  table.concat(helper_names, ", H.")
)

---@param source cudalua.Source
---@return string
local function variable(source)
  return string.format(source.number <= MOST_LOCALS and "v%d" or "more[%d]", source.number)
end

---@param source cudalua.Source
---@return string
local function misfit(source)
  local kind = math.type(source.expected)
  if source.test == "type" and source.expected == "boolean" then return "$v ~= true and $v ~= false" end
  if source.test ~= "equal" or not kind or source.how == "length" or source.how == "count" then
    return MISFITS[source.test]
  end
  return string.format(
    '$v ~= $e or number_type($v) ~= "%s"%s',
    kind,
    kind == "float" and source.expected == 0 and " or 1 / $v ~= 1 / $e" or ""
  )
end

---@param sources {source: cudalua.Source}[]|cudalua.Source[]
---@return string
local function variables(sources)
  local names = {}
  for i, item in ipairs(sources) do
    names[i] = variable(item.source or item)
  end
  return table.concat(names, ", ")
end

--- The guard takes the function and the arguments that were imported, in their order.
---@param captures cudalua.Captures
---@param body cudalua.Body
---@param upload fun(bytes: string): cudalua.Array
---@return function
return function(captures, body, upload)
  local constants, lines, roots, locals = {}, {}, {}, { "_" }
  local function constant(value)
    if math.type(value) == "integer" and value >= 0 or value == nil or type(value) == "boolean" then
      return tostring(value)
    end
    constants[#constants + 1] = value
    return string.format("K[%d]", #constants)
  end
  for _, source in ipairs(captures.sources) do
    local words = { v = variable(source), p = source.parent and variable(source.parent), k = constant(source.key) }
    if source.test == "alias" then
      words.a = variable(source.expected)
    else
      words.e = constant(source.expected)
    end
    if not source.parent and source.how ~= "constant" then roots[#roots + 1] = "a" .. #roots end
    if source.number <= MOST_LOCALS then locals[#locals + 1] = words.v end
    local read = READS[source.how] or ("$v = " .. roots[#roots])
    lines[#lines + 1] =
      string.gsub(string.format("%s; if %s then return false end", read, misfit(source)), "%$(%a)", words)
  end
  for _, group in ipairs(captures.distinct) do
    lines[#lines + 1] = string.format("if not are_distinct { %s } then return false end", variables(group))
  end
  for _, decision in ipairs(captures.decisions) do
    local test = string.format("%s { %s }", constant(decision.holds), variables(decision.sources))
    lines[#lines + 1] = string.format("if not %s then return false end", test)
  end
  local parameters = table.concat(roots, ", ")
  if captures.argument_count then
    local opening = 'if select("#", ...) ~= %d then return false end; local %s = ...'
    table.insert(lines, 1, string.format(opening, captures.argument_count + 1, parameters))
    parameters = "..."
  else
    parameters, lines[#lines + 1] = parameters .. ", surplus", "if surplus ~= nil then return false end"
  end
  local results = { "true", body.parameters[1] and variables(body.parameters) }
  if body.spilled[1] then results[#results + 1] = string.format("spill { %s }", variables(body.spilled)) end
  if body.packing then
    table.insert(
      lines,
      string.format("local packed = pack { %s }; if not packed then return false end", variables(body.packing.sources))
    )
    table.insert(results, "packed")
  end
  local text = string.format(
    "%sreturn function(%s)\nlocal %s\n%s%s\nreturn %s\nend",
    PREAMBLE,
    parameters,
    table.concat(locals, ", "),
    #captures.sources > MOST_LOCALS and "local more = {}\n" or "",
    table.concat(lines, "\n"),
    table.concat(results, ", ")
  )
  return assert(load(text, "=[cudalua]/guard", "t", {}))(
    constants,
    helpers,
    uploads.spiller(upload),
    body.packing and uploads.packer(body.packing, upload)
  )
end
