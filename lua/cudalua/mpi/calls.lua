--- The functions of `cudalua.mpi`.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local transports = require "cudalua.mpi.transports"
local world = require "cudalua.mpi.world"

local named = dtypes.named
local OPERATIONS = { "sum", "prod", "min", "max" }

local calls = {}

---@param name string
local function check_live(name)
  if core.is_recording() then
    check.fail("mpi.%s cannot be recorded in a graph, since it waits for other ranks", name)
  end
end

---@param position integer
---@param name string
---@param value any
---@return integer
local function check_rank(position, name, value)
  local rank = check.to_integer(value)
  if not rank or rank < 0 or rank >= world.size then
    check.refuse(position, name, string.format("rank from 0 to %d", world.size - 1), value)
  end
  return rank --[[@as integer]]
end

--- The dtype and the shape, as ranks compare them. A struct's layout is too long for a note, so it is hashed.
---@param position integer
---@param name string
---@param array any
---@return string
local function describe(position, name, array)
  check.argument(position, name, "array", array)
  local layout, hash = dtypes.facts[array.dtype].layout, 0
  for byte in string.gmatch(layout or "", ".") do
    hash = (hash ~ string.byte(byte)) * 0x100000001b3
  end
  return string.format(
    "%s[%s]",
    layout and string.format("%s#%x", array.dtype, hash) or array.dtype,
    table.concat(array.shape, ",")
  )
end

---@param array cudalua.Array
---@return "nccl"|"mpi"
local function route(array) return transports.nccl.holds(array) and "nccl" or "mpi" end

--- NCCL serves only if every rank's array is on that rank's GPU.
---@param routes string[]
---@return cudalua.Transport
local function common(routes) return transports[check.contains(routes, "mpi") and "mpi" or "nccl"] end

--- The array itself if the transport can use it, or else room like it, filled if it is to be read.
---@param transport cudalua.Transport
---@param array cudalua.Array
---@param role "out"|"in"
---@param dtype? cudalua.DType
---@return cudalua.Array
local function staged(transport, array, role, dtype)
  local result = array
  if not (transport.holds(array) and array.is_contiguous and (dtype or array.dtype) == array.dtype) then
    result = transport.room(array, array.shape, dtype or array.dtype, role)
    if role == "out" then copy.assign(result, array) end
  end
  transport.ready(result)
  return result
end

---@param array cudalua.Array
---@param result cudalua.Array
---@return cudalua.Array
local function written_back(array, result) return rawequal(array, result) and array or copy.assign(array, result) end

--- Staging can fail on one rank alone, for want of memory or with a kernel's fault.
---@generic T
---@param stage fun(): T
---@return T
local function on_all(stage)
  local result
  world.together(function() result = stage() end)
  return result
end

--- The collective calls take any arguments, and count them here: refused before that, one rank would skip the call.
---@param name string
---@param step fun(): string, string?
---@param ... any those that are left over
---@return string[]
local function agree(name, step, ...)
  local _, extra = next { ... }
  return world.together(function()
    if extra ~= nil then check.fail("too many arguments to '%s': it has no use for %s", name, core.describe(extra)) end
    check_live(name)
    return step()
  end)
end

---@param ... nil
function calls.barrier(...)
  agree("barrier", function() return "barrier" end, ...)
end

---@param array cudalua.Array
---@param root integer
---@param ... nil
---@return cudalua.Array
function calls.broadcast(array, root, ...)
  local transport = common(agree("broadcast", function()
    local doing = string.format("broadcast(%s, %d)", describe(1, "broadcast", array), check_rank(2, "broadcast", root))
    if root ~= world.rank then core.check_writable(array) end
    return doing, route(array)
  end, ...))
  local data = on_all(function() return staged(transport, array, root == world.rank and "out" or "in") end)
  transport.broadcast(data, root)
  return root == world.rank and array or written_back(array, data)
end

---@param array cudalua.Array
---@param ... nil
---@return cudalua.Array
function calls.allgather(array, ...)
  local function step() return string.format("allgather(%s)", describe(1, "allgather", array)), route(array) end
  local transport = common(agree("allgather", step, ...))
  local result
  local all = on_all(function()
    result = core.empty(array.device, { world.size, table.unpack(array.shape) }, array.dtype)
    local room = staged(transport, result, "in")
    transport.ready(copy.assign(room[world.rank + 1], array))
    return room
  end)
  transport.allgather(all)
  return written_back(result, all)
end

--- Numbers are reduced in the widest type that any rank's has.
---@param kinds string[] each rank's type
---@param number number|cudalua.Complex
---@param operation string
---@return number|cudalua.Complex
local function reduce_number(kinds, number, operation)
  local dtype = check.contains(kinds, "complex") and named.complex128
    or check.contains(kinds, "float") and named.float64
    or named.int64
  local one <close> = on_all(
    function() return staged(transports.mpi, copy.fill(core.empty(core.cpu(), 1, dtype), number), "out") end
  )
  transports.mpi.allreduce(one, operation)
  return one[1]
end

--- Narrow dtypes are reduced in 32 bits: the libraries lack some, and some MPIs saturate where Lua wraps.
---@param dtype cudalua.DType
---@param operation string
---@return cudalua.DType
---@return string
local function reduced_as(dtype, operation)
  local kind = dtypes.facts[dtype].kind
  if kind == "bool" then return named.int32, (operation == "sum" or operation == "max") and "max" or "min" end
  return dtype.size >= 4 and dtype or kind == "float" and named.float32 or named.int32, operation
end

---@param value any an array or a number
---@param chosen? "sum"|"prod"|"min"|"max"
---@param ... nil
---@return any
function calls.allreduce(value, chosen, ...)
  local operation = chosen == nil and "sum" or chosen --[[@as string]]
  local kind = math.type(value) or check.kind(value)
  local is_number = math.type(value) or kind == "complex"
  local details = agree("allreduce", function()
    if not check.contains(OPERATIONS, operation) then check.unknown("operation", operation, OPERATIONS) end
    if not is_number and kind ~= "array" then check.refuse(1, "allreduce", "array or number", value) end
    local held = is_number and kind or dtypes.facts[dtypes.numeric("'allreduce'", value.dtype)].kind
    if held == "complex" and string.find(operation, "^m") then
      check.fail("complex values have no order, so they have no %s", operation)
    end
    if is_number then return string.format("allreduce(a number, %s)", operation), kind end
    core.check_writable(value)
    return string.format("allreduce(%s, %s)", describe(1, "allreduce", value), operation), route(value)
  end, ...)
  if is_number then return reduce_number(details, value, operation) end
  local transport, dtype, applied = common(details), reduced_as(value.dtype, operation)
  local data = on_all(function() return staged(transport, value, "out", dtype) end)
  transport.allreduce(data, applied)
  return written_back(value, data)
end

--- One half of a transfer between two ranks.
---@class cudalua.Half
---@field array cudalua.Array
---@field form string its dtype and shape
---@field rank integer the other one

--- Takes in a message, even one that it cannot use, so that the sender goes on and the next message is not mistaken
--- for this one's. NCCL must be given both halves at once, so it is `through_nccl` that queues them.
---@param into cudalua.Half
---@param manner "swap"|"single"
---@param sends_by_nccl boolean
---@param through_nccl fun(room: cudalua.Array?)
---@return cudalua.Array room that holds the data
local function receive(into, manner, sends_by_nccl, through_nccl)
  local way, their_manner, bytes, form = string.match(world.receive_note(into.rank), "^(%a+) (%a+) (%d+) (.*)")
  -- NCCL leaves it undefined, unless the two ranks group their halves alike.
  if manner ~= their_manner and (way == "nccl" or manner == "swap" and sends_by_nccl) then
    local problem = "ranks %d and %d swap arrays through NCCL, so each must name the other twice in one 'sendrecv'"
    check.fail(problem, world.rank, into.rank)
  end
  local transport = transports[way]
  local fits, problem = pcall(function()
    if form == into.form then return staged(transport, into.array, "in") end
    check.fail("rank %d sent %s, and rank %d receives %s", into.rank, form, world.rank, into.form)
  end)
  local room = fits and problem or transport.room(nil, tonumber(bytes) --[[@as integer]], named.uint8, "in")
  transport.ready(room)
  through_nccl(way == "nccl" and room or nil)
  if way == "mpi" then world.native.receive(core.address(room, true), room.nbytes, into.rank) end
  world.note_received(into.rank)
  return fits and room or error(problem, 0)
end

--- A message is a note and then its data, by the route that suits the sender.
---@param out? cudalua.Half
---@param into? cudalua.Half
local function exchange(out, into)
  local way, manner = out and route(out.array), out and into and out.rank == into.rank and "swap" or "single"
  local data, ok, result
  local function through_nccl(arriving)
    if way ~= "nccl" and not arriving then return end
    core.nccl(world.gpu, "exchange", way == "nccl" and data or nil, out and out.rank, arriving, into and into.rank)
  end
  local function rest()
    if into then
      ok, result = pcall(receive, into, manner, way == "nccl", through_nccl)
    else
      ok, result = pcall(through_nccl)
    end
  end
  if into then core.check_writable(into.array) end
  if out then
    local is_overwritten = into and core.overlaps(out.array, into.array)
    data = staged(transports[way], is_overwritten and copy.copy(out.array) or out.array, "out")
    local note = string.format("%s %s %d %s", way, manner, data.nbytes, out.form)
    world.native.while_sending(note, core.address(data), way == "mpi" and data.nbytes or 0, out.rank, rest)
  else
    rest()
  end
  if not ok then error(result, 0) end
  if into then
    written_back(into.array, result --[[@as cudalua.Array]])
  end
end

---@param name string
---@param rank any
---@return integer
local function check_other(name, rank)
  if check_rank(2, name, rank) == world.rank then
    check.fail("rank %d would wait for itself in '%s'\n  use mpi.sendrecv, which does both at once", rank, name)
  end
  return rank
end

---@param array cudalua.Array
---@param to integer
function calls.send(array, to)
  check_live "send"
  exchange { array = array, form = describe(1, "send", array), rank = check_other("send", to) }
end

---@param array cudalua.Array
---@param from integer
---@return cudalua.Array
function calls.recv(array, from)
  check_live "recv"
  exchange(nil, { array = array, form = describe(1, "recv", array), rank = check_other("recv", from) })
  return array
end

--- A rank that is nil leaves that half out, as at the edge of a grid.
---@param out cudalua.Array
---@param to integer?
---@param into cudalua.Array
---@param from integer?
---@return cudalua.Array
function calls.sendrecv(out, to, into, from)
  check_live "sendrecv"
  local sent, wanted = describe(1, "sendrecv", out), describe(3, "sendrecv", into)
  to, from = to ~= nil and check_rank(2, "sendrecv", to) or nil, from ~= nil and check_rank(4, "sendrecv", from) or nil
  if (to == world.rank) ~= (from == world.rank) then
    check.fail(
      "rank %d would wait for itself in 'sendrecv'\n  send to it and receive from it, or do neither",
      world.rank
    )
  end
  exchange(to and { array = out, form = sent, rank = to }, from and { array = into, form = wanted, rank = from })
  return into
end

return calls
