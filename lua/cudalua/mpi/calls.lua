--- The functions of `cudalua.mpi`.

local core = require "cudalua.core"
local check = require "cudalua.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.dtypes"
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
    check.refuse(position, name, ("rank from 0 to %d"):format(world.size - 1), value)
  end
  return rank --[[@as integer]]
end

--- The dtype and the shape, as ranks compare them. A struct's layout is too long for a note, so it is hashed.
---@param position integer
---@param name string
---@param array any
---@return string
local function describe(position, name, array)
  check_live(name)
  check.argument(position, name, "array", array)
  local layout, hash = dtypes.facts[array.dtype].layout, 0
  for byte in (layout or ""):gmatch "." do
    hash = (hash ~ byte:byte()) * 0x100000001b3
  end
  return ("%s[%s]"):format(
    layout and ("%s#%x"):format(array.dtype, hash) or array.dtype,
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

function calls.barrier()
  world.together(function() return "barrier", check_live "barrier" end)
end

---@param array cudalua.Array
---@param root integer
---@return cudalua.Array
function calls.broadcast(array, root)
  local transport = common(world.together(function()
    local doing = ("broadcast(%s, %d)"):format(describe(1, "broadcast", array), check_rank(2, "broadcast", root))
    if root ~= world.rank then core.check_writable(array) end
    return doing, route(array)
  end))
  local data = on_all(function() return staged(transport, array, root == world.rank and "out" or "in") end)
  transport.broadcast(data, root)
  return root == world.rank and array or written_back(array, data)
end

---@param array cudalua.Array
---@return cudalua.Array
function calls.allgather(array)
  local transport = common(
    world.together(function() return ("allgather(%s)"):format(describe(1, "allgather", array)), route(array) end)
  )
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

--- Numbers are reduced as integers if every rank's is one.
---@param values string[] each rank's type
---@param number number
---@param operation string
---@return number
local function reduce_number(values, number, operation)
  local one <close> = core.empty(core.cpu(), 1, check.contains(values, "float") and named.float64 or named.int64)
  core.settle(copy.fill(one, number))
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
---@return any
function calls.allreduce(value, chosen)
  local operation = chosen == nil and "sum" or chosen --[[@as string]]
  local details = world.together(function()
    check_live "allreduce"
    if not check.contains(OPERATIONS, operation) then check.unknown("operation", operation, OPERATIONS) end
    if math.type(value) then return ("allreduce(a number, %s)"):format(operation), math.type(value) end
    if check.kind(value) ~= "array" then check.refuse(1, "allreduce", "array or number", value) end
    core.check_writable(value)
    if dtypes.facts[dtypes.numeric("'allreduce'", value.dtype)].kind == "complex" and operation:find "^m" then
      check.fail("%s values have no order, so they have no %s", value.dtype, operation)
    end
    return ("allreduce(%s, %s)"):format(describe(1, "allreduce", value), operation), route(value)
  end)
  if math.type(value) then return reduce_number(details, value, operation) end
  local transport, dtype, applied = common(details), reduced_as(value.dtype, operation)
  local data = on_all(function() return staged(transport, value, "out", dtype) end)
  transport.allreduce(data, applied)
  return written_back(value, data)
end

--- A message is a note and then its data, by the route that suits the sender. The receiver takes in even data that
--- it cannot use, so that the sender goes on and the next message is not mistaken for this one's.
---@param out? cudalua.Array
---@param sent? string its description
---@param to? integer
---@param into? cudalua.Array
---@param wanted? string its description
---@param from? integer
local function exchange(out, sent, to, into, wanted, from)
  local way, data, room = out and route(out), nil, nil
  if into then core.check_writable(into) end
  if out then data = staged(transports[way], into and core.overlaps(out, into) and copy.copy(out) or out, "out") end
  local note = world.native.trade_notes(out and ("%s %d %s"):format(way, out.nbytes, sent), to, from)
  local their_way, bytes, given = note:match "^(%a+) (%d+) (.*)"
  if into then
    local transport = transports[their_way]
    room = given == wanted and staged(transport, into, "in")
      or transport.room(nil, tonumber(bytes) --[[@as integer]], named.uint8, "in")
    transport.ready(room)
  end
  for _, name in ipairs { "nccl", "mpi" } do
    if way == name or their_way == name then
      transports[name].exchange(way == name and data or nil, to, their_way == name and room or nil, from)
    end
  end
  if into and given ~= wanted then
    check.fail("rank %d sent %s, and rank %d receives %s", from, given, world.rank, wanted)
  end
  return into and written_back(into, room --[[@as cudalua.Array]])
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
function calls.send(array, to) exchange(array, describe(1, "send", array), check_other("send", to)) end

---@param array cudalua.Array
---@param from integer
---@return cudalua.Array
function calls.recv(array, from)
  return exchange(nil, nil, nil, array, describe(1, "recv", array), check_other("recv", from))
end

--- A rank that is nil leaves that half out, as at the edge of a grid.
---@param out cudalua.Array
---@param to integer?
---@param into cudalua.Array
---@param from integer?
---@return cudalua.Array
function calls.sendrecv(out, to, into, from)
  local sent, wanted = describe(1, "sendrecv", out), describe(3, "sendrecv", into)
  to, from = to ~= nil and check_rank(2, "sendrecv", to) or nil, from ~= nil and check_rank(4, "sendrecv", from) or nil
  if (to == world.rank) ~= (from == world.rank) then
    check.fail(
      "rank %d would wait for itself in 'sendrecv'\n  send to it and receive from it, or do neither",
      world.rank
    )
  end
  exchange(to and out, sent, to, from and into, wanted, from)
  return into
end

return calls
