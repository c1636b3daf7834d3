--- The processes of the job, and how they agree. Ranks trade short notes before any data moves, so that a mistake
--- in a collective call is an error on all of them.

local core = require "cudalua.core"
local check = require "cudalua.base.check"

--- src/mpi/module.c. Memory is given as an address and a count of bytes.
---@class cudalua.NativeMPI
---@field join fun(): integer, integer, integer
---@field gather_notes fun(note: string): string[]
---@field receive_note fun(from: integer): string
---@field broadcast fun(address: integer, bytes: integer, root: integer)
---@field allgather fun(address: integer, bytes: integer)
---@field allreduce fun(address: integer, bytes: integer, dtype: string, operation: string)
---@field receive fun(address: integer, bytes: integer, from: integer)
---@field while_sending fun(note: string, address: integer?, bytes: integer?, to: integer, meanwhile: function)

---@class cudalua.World
---@field native cudalua.NativeMPI
---@field rank integer
---@field size integer
---@field local_rank integer
---@field gpu? cudalua.Device this rank's, if NCCL joins them
local world = {}

--- Why nothing more can be received from a rank.
---@type table<integer, string>
local closed = {}

--- Until `note_received`, the data that follows the note stands in the way of that rank's later messages.
---@param from integer
---@return string
function world.receive_note(from)
  local note = closed[from] and "" or world.native.receive_note(from)
  if note == "" then
    closed[from] = closed[from] or "it has finished"
    check.fail("nothing more can come from rank %d: %s", from, closed[from])
  end
  closed[from] = "an earlier message from it could not be taken in"
  return note
end

---@param from integer
function world.note_received(from) closed[from] = nil end

--- Gives MPI's errors the user's file and line.
---@param native table<string, function>
function world.join(native)
  local function pass(ok, ...)
    if not ok then check.fail("%s", (...)) end
    return ...
  end
  world.native = {} --[[@as any]]
  for name, fn in pairs(native) do
    world.native[name] = function(...) return pass(check.attempt(fn, ...)) end
  end
  world.rank, world.size, world.local_rank = world.native.join()
end

--- Runs a step on every rank, and raises on all of them if it fails on one, or if they differ in what they are doing.
--- The step returns that, and then a detail in which they may differ. Returns each rank's detail.
---@param step fun(): string?, (string|false)?
---@return string[]
function world.together(step)
  local ok, doing, detail = pcall(step)
  local notes =
    world.native.gather_notes(ok and string.format("=%s\n%s", doing, detail) or "!failed: " .. tostring(doing))
  if not ok then error(doing, 0) end
  local details = {}
  for i, note in ipairs(notes) do
    if string.find(note, "^!") then check.fail("rank %d %s", i - 1, string.sub(note, 2)) end
  end
  for i, note in ipairs(notes) do
    local theirs
    theirs, details[i] = string.match(note, "^=([^\n]*)\n?(.*)")
    if theirs ~= tostring(doing) then
      check.fail("the ranks disagree: rank %d calls %s, and rank %d calls %s", world.rank, doing, i - 1, theirs)
    end
  end
  return details
end

---@param bytes string
---@return string
local function hex(bytes)
  return (string.gsub(bytes, ".", function(byte) return string.format("%02x", string.byte(byte)) end))
end

---@param digits string
---@return string
local function unhex(digits)
  return (string.gsub(digits, "..", function(pair) return string.char(tonumber(pair, 16)) end))
end

--- Does every rank have NCCL, and a GPU that no other has?
---@return boolean
local function suits_nccl()
  local seen = {}
  for _, identity in
    ipairs(world.together(function()
      local gpu, can_load, joined = core.current(), false, nil
      local chosen = core.setting "CUDALUA_TRANSPORT"
      if chosen and chosen ~= "mpi" then check.fail("CUDALUA_TRANSPORT can only be 'mpi', and it is '%s'", chosen) end
      if gpu.kind == "cuda" and not chosen then
        can_load, joined = core.nccl_state()
      end
      return "require", can_load and (joined or gpu) == gpu and hex(core.gpu_identity(gpu)) or ""
    end))
  do
    if identity == "" or seen[identity] then return false end
    seen[identity] = true
  end
  return true
end

function world.choose_transport()
  world.together(function() return "require", require("cudalua.runtime.devices").spread(world.local_rank) end)
  if not suits_nccl() then return end
  local has_joined = select(2, core.nccl_state())
  local id = world.together(function() return "require", world.rank == 0 and not has_joined and hex(core.nccl_id()) end)
  world.together(function()
    if not has_joined then core.nccl_join(core.current(), unhex(id[1]), world.size, world.rank) end
  end)
  world.gpu = core.current()
end

return world
