-- Runs on every rank, and compares each call with what plain Lua says that all the ranks' data gives.

local cuda, mpi, t = require "cudalua", require "cudalua.mpi", require "support"
local rank, size = mpi.rank, mpi.size
local right, left = (rank + 1) % size, (rank - 1) % size

local function refuses(call, ...)
  local ok, message = pcall(call)
  assert(not ok and message:find "^[^\n]*ranks.lua:%d+: ", message)
  t.contains(message, ...)
end

local function each_rank(value)
  return t.list(size, function(i) return value(i - 1) end)
end

local FOLDS = {
  sum = function(a, b) return a + b end,
  prod = function(a, b) return a * b end,
  min = function(a, b) return (a ~= a or a < b) and a or b end,
  max = function(a, b) return (a ~= a or a > b) and a or b end,
}

local function folded(operation, value)
  local result = value(0)
  for other = 1, size - 1 do
    result = FOLDS[operation](result, value(other))
  end
  return result
end

local function check_reductions(place)
  for name in ("int8 uint16 int32 uint32 int64 float16 float32 float64 complex64"):gmatch "%S+" do
    local function value(r, i)
      if name == "complex64" then return cuda.complex(r, i) end
      if name:find "float" then return i == 3 and r == size // 2 and t.NAN or (r - i) / 2 end
      return cuda[name](100 + 7 * r - i)
    end
    for _, operation in ipairs(name == "complex64" and { "sum", "prod" } or { "sum", "prod", "min", "max" }) do
      local a = place(cuda.to_device(t.list(5, function(i) return value(rank, i) end), name))
      assert(mpi.allreduce(a, operation) == a)
      t.same(
        a,
        t.list(5, function(i)
          return cuda[name](folded(operation, function(r) return value(r, i) end))
        end),
        nil,
        name .. operation
      )
    end
  end
  local huge = place(cuda.to_device({ rank == 0 and -1 or rank, rank }, "uint64"))
  t.same(mpi.allreduce(huge:copy(), "max"), { -1, size - 1 })
  t.same(mpi.allreduce(huge, "min"), { size > 1 and 1 or -1, 0 })
  t.same(mpi.allreduce(place(cuda.to_device { rank == 0, true, false })), { true, true, false })
  t.same(mpi.allreduce(place(cuda.to_device { rank == 0, true }), "prod"), { size == 1, true })
end

local function check_transfers(place)
  local function numbered(r) return { { r, r + 1, r + 2 }, { -r, 0, 9 } } end
  local function mine() return place(cuda.to_device(numbered(rank))) end
  local a = mine()
  mpi.allreduce(a:view({}, { -1, 1, -2 }))
  local total = size * (size - 1) // 2
  t.same(a, { { total, rank + 1, total + 2 * size }, { -total, 0, 9 * size } })
  t.same(mpi.broadcast(mine():transpose(), size - 1):transpose(), numbered(size - 1))
  t.same(mpi.allgather(mine()), each_rank(numbered))
  t.same(mpi.allgather(mine():view({}, 1)), each_rank(function(r) return { r, -r } end))
  a = mine()
  t.same(mpi.sendrecv(a, right, a, left), numbered(left))
  a = mine()
  mpi.sendrecv(a:view({}, 1), rank < size - 1 and right or nil, a:view({}, 2), rank > 0 and left or nil)
  t.same(a:view({}, 2), rank > 0 and { left, -left } or { 1, 0 })
  if rank % 2 == 0 and right > 0 then mpi.send(mine(), right) end
  if rank % 2 == 1 then t.same(mpi.recv(mine(), left), numbered(left)) end
  local empty = place(cuda.zeros { 2, 0 })
  t.same({ mpi.allgather(mpi.allreduce(mpi.broadcast(empty, 0), "max")).shape }, { { size, 2, 0 } })
  mpi.sendrecv(empty, right, empty, left)
  local Pair = cuda.struct("Pair", { { "a", "int8" }, { "b", "float64" } })
  t.equal(
    mpi.allgather(place(cuda.to_device({ { a = rank, b = 0.5 } }, Pair))):to_table()[size][1],
    { a = size - 1, b = 0.5 }
  )
end

local function here(array) return array end
check_reductions(here)
check_transfers(here)
if t.on_gpu then
  local function mixed(array) return rank == 0 and array:to_host() or array end
  check_transfers(mixed)
  local _ <close> = cuda.use(cuda.stream())
  check_transfers(here)
end
t.private("cudalua.mpi.world").native.set_piece(16)
check_transfers(here)

t.equal({ mpi.allreduce(rank + 1), mpi.allreduce(rank, "min") }, { size * (size + 1) // 2, 0 })
t.equal({ math.type(mpi.allreduce(1)), mpi.allreduce(rank == 0 and 0.5 or 1, "prod") }, { "integer", 0.5 })
t.equal(mpi.allreduce(rank == 0 and cuda.complex(0, 2) or 1), cuda.complex(size - 1, 2))
t.equal(tostring(mpi), ("cudalua.mpi: rank %d of %d, through %s"):format(rank, size, mpi.transport:upper()))

local a = cuda.zeros(2)
refuses(function() mpi.allreduce(a, "mean") end, "unknown operation 'mean'")
refuses(function() mpi.allreduce {} end, "array or number expected")
refuses(function() mpi.allreduce(a:astype "complex64", "min") end, "have no order")
refuses(function() mpi.broadcast(a, size) end, ("rank from 0 to %d expected"):format(size - 1))
refuses(function() mpi.allreduce(a:broadcast_to { 2, 2 }) end, "broadcast view")
refuses(function() mpi.sendrecv(a, right, a.imag, left) end, "imaginary part")
refuses(function() mpi.send(a, rank) end, "would wait for itself", "mpi.sendrecv")
refuses(function() mpi.sendrecv(a, rank, a, nil) end, "would wait for itself")
for _, name in ipairs { "barrier", "broadcast", "allgather", "allreduce", "send", "recv", "sendrecv" } do
  refuses(function() cuda.graph(mpi[name]) end, ("mpi.%s cannot be recorded in a graph"):format(name))
end
refuses(function() mpi.sendrecv(a, right, cuda.zeros(3), left) end, "sent float64[2]", "receives float64[3]")
if size > 1 then
  local is_odd = rank == size - 1
  refuses(
    function() mpi.allreduce(is_odd and cuda.zeros(3) or a) end,
    "the ranks disagree",
    "float64[3], sum",
    "float64[2], sum"
  )
  refuses(function() mpi.allgather(is_odd and a:astype "int64" or a) end, "allgather(int64[2])")
  refuses(function() mpi.broadcast(a, is_odd and 1 or 0) end, "the ranks disagree")
  refuses(
    function() (is_odd and mpi.barrier or mpi.allreduce)(not is_odd and 1 or nil) end,
    "barrier",
    "allreduce(a number, sum)"
  )
  refuses(function() mpi.allreduce(is_odd and "text" or a) end, "array or number expected")
  if is_odd then cuda.jit(function() a[3] = 1 end)[{ 1, 1 }]() end
  refuses(function() mpi.allreduce(a) end, "index 3 is out of range")
  refuses(function() mpi.allreduce(1, "sum", is_odd or nil) end, "too many arguments to 'allreduce'")
  local host = cuda.zeros(1):to_host()
  local function fault()
    local _ <close> = cuda.use "cpu"
    cuda.jit(function() host[3] = 1 end)[{ 1, 1 }]()
  end
  if is_odd then fault() end
  refuses(function() mpi.allreduce(1) end, "index 3 is out of range")
  if rank == 0 then
    fault()
    refuses(function() mpi.recv(host, 1) end, "index 3 is out of range")
    t.same(mpi.recv(host, 1), { 8 })
  elseif rank == 1 then
    mpi.send(host:fill(7), 0)
    mpi.send(host:fill(8), 0)
  end
  -- A token, too large for MPI to buffer, comes back to a rank that waits for it in the call that sends it.
  local token = cuda.zeros(20000):to_host()
  t.private("cudalua.mpi.world").native.set_piece(1 << 16)
  if rank == 0 then
    t.equal(mpi.sendrecv(token, right, token, left)[20000], size - 1)
  else
    mpi.send(mpi.recv(token, left):fill(rank), right)
  end
end
t.same(mpi.sendrecv(a:fill(rank), right, cuda.zeros(2), left), { left, left })
mpi.barrier()
if rank == 0 then print(("%d ranks through %s"):format(size, mpi.transport)) end
