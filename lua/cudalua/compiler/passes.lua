--- Runs the passes, from a Lua function and its arguments to the body of a C++ function.
---
--- Inference may learn something that changes what it has already done, such as that a capture varies. It then throws,
--- and the whole compile starts again with a new builder. What it learns of the heap and of recursion only adds up, so
--- the same builder makes passes until one learns nothing, and only that one's mistakes count.

local accesses = require "cudalua.compiler.infer.accesses"
local block_shapes = require "cudalua.compiler.back.block_shapes"
local Builder = require "cudalua.compiler.builder"
local call = require "cudalua.compiler.infer.calls"
local Captures = require "cudalua.compiler.infer.captures"
local cells = require "cudalua.compiler.infer.cells"
local classes = require "cudalua.compiler.infer.classes"
local core = require "cudalua.core"
local data = require "cudalua.compiler.infer.data"
local emit = require "cudalua.compiler.back.emit"
local escapes = require "cudalua.compiler.infer.escapes"
local find_notes = require "cudalua.compiler.back.notes"
local find_ranges = require "cudalua.compiler.back.ranges"
local find_unrolling = require "cudalua.compiler.back.unrolling"
local find_versions = require "cudalua.compiler.back.versions"
local Frames = require "cudalua.compiler.back.frames"
local graph = require "cudalua.compiler.back.graph"
local intrinsics = require "cudalua.compiler.intrinsics.init"
local ir = require "cudalua.compiler.ir"
local mark_readers = require "cudalua.compiler.back.readers"
local memories = require "cudalua.compiler.infer.memories"
local Packer = require "cudalua.compiler.back.pack"
local schedule = require "cudalua.compiler.back.schedule"
local settle_blends = require "cudalua.compiler.back.blends"
local simplify = require "cudalua.compiler.back.simplify"
local split_roundings = require "cudalua.compiler.back.roundings"
local store = require "cudalua.compiler.infer.store"
local widths = require "cudalua.compiler.back.widths"

local MOST_PARAMETERS, MOST_PARAMETER_BYTES, MOST_PASSES = 100, 3600, 400
--- Thrown to start again as infer/decisions.lua describes.
local DECIDE = {}

--- What a wrapper adds to a request.
---@class cudalua.Wrapping
---@field title string such as "kernel 'step'"
---@field enter fun(b: cudalua.Builder): cudalua.Node[], string[]? makes the call; gives the results and their places
---@field is_exported? boolean other programs call it, so its parameters' types do not depend on what it does
---@field forbids_threads? string what the function is, if it cannot use barriers, warps and shared memory
---@field actors? "LOOP"|"ELEMENTS"|"CALLS" what races are between, if not threads
---@field stores_results? boolean they go to arrays of the user's, which it may also have captured

local passes = {
  --- The operations of all passes together, which bounds the time that a compile takes.
  most_work = 5000000,
}

---@param b cudalua.Builder
---@param body cudalua.Body
local function check_limits(b, body)
  b:point_at(b.captures.sources[1].expected)
  for space, limit in pairs(ir.STORAGE_LIMITS) do
    if body.storage[space] > limit then
      b:give_up("the %s arrays take %d bytes together, and the limit is %d", space, body.storage[space], limit)
    end
  end
  if b.is_exported and body.needs.memory then
    local problem = "this function needs a heap or packed data, and code for other programs has neither"
    b:give_up(problem .. "\n  keep its tables small and their keys constant, and its strings constant too")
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

--- Runs the function on compile-time values, which builds the IR. Gives the places of its results, and any mistake.
---@param b cudalua.Builder
---@param wrapping cudalua.Wrapping
---@return string[]?
---@return cudalua.Mistake?
local function infer(b, wrapping)
  b:start_pass()
  b.store, b.captures.distinct, b.captures.decisions = store.EMPTY, {}, {}
  local has_returned, outcome = b:try(function()
    data.start_pass(b)
    cells.start_pass(b)
    local results, places = wrapping.enter(b)
    b.block.exit = results
    return places
  end)
  Packer.learn(b)
  local mistake = b.late_mistake or not has_returned and outcome or nil
  if not mistake and b.mixed_joins > 0 and b.has_open_decision and not b.decides then error(DECIDE, 0) end
  return has_returned and outcome or nil, mistake
end

--- Finds a remedy for each table that stayed dissolved on the strength of a check which may fail.
---@param b cudalua.Builder
---@param blocks cudalua.Block[]
local function review_escapes(b, blocks)
  for _, block in ipairs(blocks) do
    for _, node in ipairs(block.code) do
      if node.escape and not node.is_redundant then escapes.remedy(b, node.escape) end
    end
  end
end

--- The passes that may have to start again. Nothing if they do.
---@param b cudalua.Builder
---@param wrapping cudalua.Wrapping
---@param observe fun(pass: string, blocks: cudalua.Block[])
---@return cudalua.Block[]?
---@return string[]? places
local function analyse(b, wrapping, observe)
  if b.pass == MOST_PASSES or b.count > passes.most_work then
    b:give_up "the types in this kernel's tables never settle\n  give each field its final type where the table is made"
  end
  block_shapes.bound(b, ir.BLOCK_LIMITS)
  local places, mistake = infer(b, wrapping)
  if b.has_learnt then return nil end
  -- A mistake may come of taking a list for one that cannot grow.
  if mistake and not (mistake.block and b.relies_on_ranges) then error(mistake, 0) end
  local blocks = graph.link(b.blocks[1])
  observe("infer", blocks)
  simplify.merges(blocks)
  simplify.repeats(blocks)
  blocks = split_roundings(b, blocks)
  observe("simplify", blocks)
  find_ranges(blocks)
  b.depends_on_block = block_shapes.matter(b, blocks)
  if b.depends_on_block and b.block_sides then
    block_shapes.bound(b, b.block_sides)
    find_ranges(blocks)
  end
  review_escapes(b, blocks)
  if b.has_learnt then return nil end
  if mistake then error(mistake, 0) end
  return blocks, places
end

---@param b cudalua.Builder
---@param wrapping cudalua.Wrapping
---@return cudalua.RaceSetting?
local function race_setting(b, wrapping)
  if not b.finds_races then return nil end
  b:point_at(b.captures.sources[1].expected)
  local setting = { actors = wrapping.actors or "THREADS", title = wrapping.title, place = accesses.place(b) }
  setting.stores_results = wrapping.stores_results == true
  return setting
end

---@param b cudalua.Builder
---@param request cudalua.Request
---@param wrapping cudalua.Wrapping
---@return cudalua.Body
local function run_once(b, request, wrapping)
  local observe = request.observe or function() end
  local blocks, places = analyse(b, wrapping, observe)
  while not blocks do
    blocks, places = analyse(b, wrapping, observe)
  end
  observe("ranges", blocks)
  settle_blends(blocks)
  Frames.mark_reentries(blocks)
  local floating = simplify.dead_code(blocks)
  widths.choose(blocks)
  widths.count_from_zero(blocks)
  observe("dead code", blocks)
  if not wrapping.is_exported then mark_readers(blocks, floating) end
  local is_for_cpu = b.device_kind == "cpu"
  schedule(blocks, is_for_cpu)
  observe("schedule", blocks)
  -- A loop that puts off its checks may load what the source would not.
  find_versions(blocks, b.options.checks ~= false and not b.finds_races)
  find_unrolling(blocks)
  local body = emit(blocks, floating, is_for_cpu, places, race_setting(b, wrapping))
  body.title, body.captures, body.notes = wrapping.title, b.captures, find_notes(blocks, floating)
  body.heap_bytes = body.needs.heap and ((b.options.heap or ir.HEAP_BYTES) + b.spare_bytes + 7) // 8 * 8 or nil
  body.packing = body.needs.memory and Packer.plan(b) or nil
  if #b.cells > 0 or b.data.has_copies then b.captures:keep_apart() end
  body.trackers, body.depends_on_block = b.trackers, b.depends_on_block
  check_limits(b, body)
  return body
end

---@param request cudalua.Request
---@param wrapping cudalua.Wrapping
---@param knowledge cudalua.Knowledge
---@return boolean ok
---@return any body_or_mistake
---@return cudalua.Captures
local function attempt(request, wrapping, knowledge)
  local decides = false
  while true do
    local b = Builder.new(request, call)
    b.forbids_threads, b.is_exported, b.decides = wrapping.forbids_threads, wrapping.is_exported, decides
    b.memory, b.finds_races = memories.new(), request.options.races and not wrapping.is_exported
    for proto in pairs(knowledge.boxed) do
      b.boxes[proto] = classes.new()
    end
    b.captures = Captures.new(b, knowledge, intrinsics.recognise)
    local ok, result = xpcall(run_once, b.trace, b, request, wrapping)
    if ok or Builder.is_mistake(result) then return ok, result, b.captures end
    if not (rawequal(result, DECIDE) or rawequal(result, Captures.RETRY)) then error(result, 0) end
    decides = decides or result == DECIDE
  end
end

--- Raises a Lua error if the function cannot be compiled.
---@param request cudalua.Request
---@param wrapping cudalua.Wrapping
---@return cudalua.Body
function passes.run(request, wrapping)
  if request.options.races and request.device_kind == "cuda" then
    core.raise(
      string.format("%s has the option 'races', which works only on the CPU device, and this is a GPU", wrapping.title)
        .. '\n  choose the CPU with cuda.use "cpu" before making its arrays, or set races = false'
    )
  end
  local ok, result, captures = attempt(request, wrapping, request.knowledge or Captures.new_knowledge())
  -- A capture that has changed is no longer a constant, so code that it used to rule out is now compiled too.
  if not ok and captures.has_variables then
    ok, result = attempt(request, wrapping, Captures.new_knowledge())
  end
  if not ok then
    local message = string.format("%s\n  in %s", result.message, wrapping.title)
    if result.has_place then error(message, 0) end
    core.raise(message)
  end
  return result
end

return passes
