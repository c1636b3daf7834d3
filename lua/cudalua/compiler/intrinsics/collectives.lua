--- `cuda.warp_reduce`, `cuda.block_reduce` and `cuda.block_scan`.
---
--- A warp scans by shuffles, in five steps. In each, the lanes in the upper half of a group add the total of its lower
--- half, which the last live lane there holds, and the groups double:
---
---     a  b  c  d     ->     a  ab  c  cd     ->     a  ab  abc  abcd
---
--- Neighbours alone are combined, the earlier on the left, so the function need not commute, and no value has to stand
--- in for a thread that has gone. For a block, each warp then leaves its total in shared memory, and every thread folds
--- those that it needs. kernels/team.cuh finds the live lanes and warps.

local arguments = require "cudalua.compiler.intrinsics.arguments"
local dtypes = require "cudalua.base.dtypes"
local operators = require "cudalua.compiler.infer.operators"
local parcels = require "cudalua.compiler.intrinsics.parcels"
local public_names = require "cudalua.base.public_names"
local values = require "cudalua.compiler.infer.values"

local MOST_WARPS = 32
local SLOT_DTYPES = { bool = "bool", int = "int64", float = "float64", f32 = "float32", f64 = "float64" }

local syncthreads = public_names.intrinsic "cuda.syncthreads"

-- These functions are compiled into the kernel. `team` is a table of intrinsics, which `team_of` makes.

local function scan_warp(team, value)
  local running = team.copy(value)
  for step = 0, 4 do
    local lane = team.last_lane_below(1 << step)
    local before = team.from_lane(running, lane)
    if lane >= 0 then running = team.combine(before, running) end
  end
  return running
end

--- Finding the live warps is a barrier too, so every thread has by then read the totals of the call before.
local function share_totals(team, running)
  local warps = team.live_warps()
  local earlier = team.count_warps_before(warps)
  if team.is_last_lane() then team.put(running, earlier) end
  syncthreads()
  return earlier, team.count_warps(warps)
end

local function fold_totals(team, running, count)
  local total = team.get(running, 0)
  for slot = 1, count - 1 do
    total = team.combine(total, team.get(running, slot))
  end
  return total
end

local function warp_reduce(team, value)
  local running = scan_warp(team, value)
  return team.from_lane(running, team.last_lane())
end

local function block_reduce(team, value)
  local running = scan_warp(team, value)
  local _, count = share_totals(team, running)
  return fold_totals(team, running, count)
end

local function block_scan(team, value)
  local running = scan_warp(team, value)
  local earlier = share_totals(team, running)
  if earlier == 0 then return running end
  return team.combine(fold_totals(team, running, earlier), running)
end

--- One call of the three.
---@class cudalua.Collective
---@field b cudalua.Builder
---@field name string
---@field form cudalua.Parcel the value's
---@field fn cudalua.Value

--- The members of `team`. Each takes the call, and then its own arguments.
---@type table<string, fun(call: cudalua.Collective, ...: any): cudalua.Value?>
local members = {}

-- The functions of kernels/team.cuh, with the bounds of those that give integers.
for name, bounds in pairs {
  is_last_lane = {},
  last_lane = { 0, 31 },
  last_lane_below = { -1, 31 },
  live_warps = { 1, 0xffffffff },
  count_warps = { 1, MOST_WARPS },
  count_warps_before = { 0, MOST_WARPS - 1 },
} do
  members[name] = function(call, operand)
    local node = { operand, detail = "cudalua::team::" .. name, low = bounds[1], high = bounds[2] }
    return call.b:add("effect", bounds[1] and "int" or "bool", node)
  end
end

---@param node cudalua.Node
---@return cudalua.Node
local function itself(node) return node end

function members.copy(call, value) return parcels.map(call.b, call.form, value, itself) end

function members.from_lane(call, value, lane)
  local b = call.b
  local function shuffled(node)
    return b:add("effect", node.type, { b:constant(-1), node, lane, detail = "__shfl_sync" })
  end
  return parcels.map(b, call.form, value, shuffled)
end

--- The function is given copies, which it is free to change.
function members.combine(call, left, right)
  local b, whole = call.b, "the result of the function given to " .. call.name
  local operands = { members.copy(call, left), members.copy(call, right) }
  local _ <close> = arguments.forbid_waiting(b, "the function given to " .. call.name)
  local result = values.present(b, b:call(call.fn, operands, false)[1] or values.NIL)
  parcels.conform(b, parcels.form_of(b, result, whole), call.form, whole)
  return members.copy(call, result)
end

--- Gives what finds, for each scalar of a value in turn, a shared array with a slot for each warp. All the calls in a
--- kernel use the same arrays.
---@param b cudalua.Builder
---@return fun(node: cudalua.Node): cudalua.Node
local function slot_finder(b)
  local taken = {}
  return function(node)
    local dtype = dtypes.named[SLOT_DTYPES[node.type]]
    taken[dtype] = (taken[dtype] or 0) + 1
    local storage = { dtype = dtype, detail = { space = "shared", count = MOST_WARPS } }
    return b:unique("storage", "pointer", string.format("totals %s %d", dtype, taken[dtype]), storage)
  end
end

function members.put(call, value, slot)
  local b, slots_of = call.b, slot_finder(call.b)
  local function stored(node)
    b:add("store", nil, { slots_of(node), slot, node })
    return node
  end
  parcels.map(b, call.form, value, stored)
end

--- What `put` has stored of a value with the same types as `like`.
function members.get(call, like, slot)
  local b, slots_of = call.b, slot_finder(call.b)
  return parcels.map(b, call.form, like, function(node) return b:add("load", node.type, { slots_of(node), slot }) end)
end

---@param call cudalua.Collective
---@return cudalua.Value
local function team_of(call)
  local fields = {}
  for name, member in pairs(members) do
    local function apply(_, given) return { member(call, table.unpack(given)) } end
    fields[name] = { kind = "intrinsic", name = name, apply = apply }
  end
  return values.frozen(fields)
end

---@param value cudalua.Value
---@return boolean
local function may_be_called(value) return values.lua_type(value) == "function" or values.is_table(value) end

---@type table<string, cudalua.Intrinsic>
local functions = {}

local define = arguments.definer(functions)

for name, algorithm in pairs { warp_reduce = warp_reduce, block_reduce = block_reduce, block_scan = block_scan } do
  define(name, 2, 2, function(b, given, title)
    arguments.need_waiting(b, title)
    local value = values.present(b, given[1], arguments.name(b, 1))
    local form = parcels.form_of(b, value, "argument #1 to " .. title)
    local fn = arguments.get(b, given, 2, title, "function", may_be_called)
    return operators.call_library(b, algorithm, { team_of { b = b, name = title, form = form, fn = fn }, value })
  end)
end

return { functions = functions }
