--- The compiler's driver: from a Lua function and its arguments to the body of a C++ function.

local core = require "cudalua.core"
local arrays = require "cudalua.compiler.infer.arrays"
local Builder = require "cudalua.compiler.builder"
local Captures = require "cudalua.compiler.infer.captures"
local dtypes = require "cudalua.dtypes"
local graph = require "cudalua.compiler.back.graph"
local intrinsics = require "cudalua.compiler.intrinsics.init"
local ir = require "cudalua.compiler.ir"
local schedule = require "cudalua.compiler.back.schedule"
local simplify = require "cudalua.compiler.back.simplify"

local find_ranges, emit = require "cudalua.compiler.back.ranges", require "cudalua.compiler.back.emit"

Builder.call = require "cudalua.compiler.infer.calls"
Builder.cast = require("cudalua.compiler.intrinsics.numeric").cast
Builder.store_struct = require("cudalua.compiler.infer.structs").store
Builder.to_record = require("cudalua.compiler.infer.tables").to_record

local MOST_PARAMETERS, MOST_PARAMETER_BYTES = 100, 3600
--- Thrown to start again as infer/decisions.lua describes.
local DECIDE = {}

--- What to compile. The caller's `enter` makes the arguments, calls the function and returns the results,
--- since kernels, device functions and elementwise functions differ only there.
---@class cudalua.Job
---@field title string such as "kernel 'step'"
---@field options cudalua.Options
---@field knowledge cudalua.Knowledge
---@field enter fun(b: cudalua.Builder): cudalua.Node[], string[]? also where each result goes
---@field device_kind? string
---@field architecture? integer of the GPU, such as 90
---@field is_small_launch? boolean
---@field forbids_threads? string
---@field observe? fun(pass: string, blocks: cudalua.Block[]) called after each pass

local driver = {}

---@return cudalua.Knowledge
function driver.new_knowledge() return { seen = {}, varies = {}, pinned = {}, wide = {} } end

--- Imports a value that the guard will be given.
---@param b cudalua.Builder
---@param how "function"|"argument"
---@param position integer
---@param value any
---@param name string
---@return cudalua.Value
function driver.import(b, how, position, value, name)
  return b.captures:import(b.captures:source(nil, how, position, name), value)
end

--- A scalar that the C++ around the body provides.
---@param b cudalua.Builder
---@param dtype cudalua.DType
---@param variable string its C++ name
---@param is_lua_float? boolean a float64 or complex128 that came from Lua, and so gives way to float32
---@return cudalua.Value
function driver.input(b, dtype, variable, is_lua_float)
  if dtypes.facts[dtype].fields then
    local pointer = b:node("input", "pointer", { input = "&" .. variable, dtype = dtype })
    local place = arrays.packed(b, pointer, { b:constant(1) }, "local")
    return arrays.with(
      place,
      { kind = "element", shape = {}, strides = {}, read_only = "it is a copy of the argument" }
    )
  end
  local type = arrays.element_type(dtype)
  local function part(suffix)
    return b:node("input", is_lua_float and type == "f64" and b.float or type, { input = variable .. suffix })
  end
  if dtypes.facts[dtype].kind == "complex" then
    return { kind = "complex", real = part ".real", imag = part ".imag" }
  end
  return arrays.bounded(part "", dtype)
end

--- An array that the C++ around the body provides.
---@param b cudalua.Builder
---@param traits cudalua.Traits
---@param variable string
---@return cudalua.Value
function driver.input_array(b, traits, variable)
  return arrays.described(b, b:node("input", "descriptor", { input = variable }), traits)
end

---@param b cudalua.Builder
---@param body cudalua.Body
local function check_limits(b, body)
  b:point_at(b.captures.sources[1].expected)
  for space, limit in pairs(ir.STORAGE_LIMITS) do
    if body.storage[space] > limit then
      b:give_up("the %s arrays take %d bytes together, and the limit is %d", space, body.storage[space], limit)
    end
  end
  local bytes = 0
  for _, node in ipairs(body.parameters) do
    bytes = bytes + 8 + (node.type == "descriptor" and 16 * node.detail or 0)
  end
  if #body.parameters > MOST_PARAMETERS or bytes > MOST_PARAMETER_BYTES then
    b:give_up(
      "too many arguments and changing captures: %d, taking %d bytes; the limits are %d and %d\n"
        .. "  stack the arrays in one",
      #body.parameters,
      bytes,
      MOST_PARAMETERS,
      MOST_PARAMETER_BYTES
    )
  end
end

---@param job cudalua.Job
---@param b cudalua.Builder
---@return cudalua.Body
local function run_passes(job, b)
  local observe = job.observe or function() end
  local has_returned, results, places = xpcall(job.enter, b.trace, b)
  if has_returned then
    b.block.exit = results
  elseif not rawequal(results, b.STOPPED) then
    error(results, 0)
  end
  if b.mixed_joins > 0 and b.has_open_decision and not b.decides then error(DECIDE, 0) end
  local blocks = graph.link(b.blocks[1])
  observe("infer", blocks)
  simplify.merges(blocks)
  simplify.repeats(blocks)
  observe("simplify", blocks)
  find_ranges(blocks)
  observe("ranges", blocks)
  local floating = simplify.dead_code(blocks)
  observe("dead code", blocks)
  schedule(blocks)
  observe("schedule", blocks)
  local body = emit(blocks, floating, places)
  check_limits(b, body)
  return body
end

---@param job cudalua.Job
---@param knowledge cudalua.Knowledge
---@return boolean ok
---@return any body_or_mistake
---@return cudalua.Captures
local function attempt(job, knowledge)
  local decides = false
  while true do
    local b = Builder.new(job.options)
    b.device_kind, b.is_small_launch, b.forbids_threads = job.device_kind, job.is_small_launch, job.forbids_threads
    b.architecture, b.decides = job.architecture, decides
    b.captures = Captures.new(b, knowledge, intrinsics.recognise)
    local ok, result = xpcall(run_passes, b.trace, job, b)
    if ok or Builder.is_mistake(result) then return ok, result, b.captures end
    if not (rawequal(result, DECIDE) or rawequal(result, Captures.RETRY)) then error(result, 0) end
    decides = decides or result == DECIDE
  end
end

---@param job cudalua.Job
---@param mistake cudalua.Mistake
local function report(job, mistake)
  local message = string.format("%s\n  in %s", mistake.message, job.title)
  if mistake.has_place then error(message, 0) end
  core.raise(message)
end

--- Raises a Lua error if the function cannot be compiled.
---@param job cudalua.Job
---@return cudalua.Body
---@return cudalua.Captures
function driver.compile(job)
  local ok, result, captures = attempt(job, job.knowledge)
  -- A capture that has changed is no longer a constant, so code that it used to rule out is now compiled too.
  if not ok and captures.has_variables then
    ok, result, captures = attempt(job, driver.new_knowledge())
  end
  if not ok then report(job, result) end
  return result, captures
end

return driver
