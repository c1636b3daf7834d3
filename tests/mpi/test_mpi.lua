local t, cuda, watch = require "support", require "cudalua", require "watch"
local tests = {}

local LUA, HEAT = t.quote(arg[-1]), t.quote(t.root .. "/examples/heat_mpi.lua")
-- Open MPI keeps memory until the process ends.
-- It is also made to write to stderr, as it does unasked on some machines.
local SETTINGS = "export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 "
  .. "OMPI_MCA_mpi_show_mca_params=enviro ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 LUA_PATH_5_4="
  .. t.quote(package.path)

-- These name the commands of another MPI than the system's own.
local MPIRUN, MPICC = os.getenv "TEST_MPIRUN" or "mpirun", os.getenv "TEST_MPICC" or "mpicc"

-- With no count, the command runs alone. Returns all that it printed, its status, and its standard output alone:
-- MPIs write warnings of their own to stderr.
local function launch(count, command)
  t.need_mpi()
  local launcher = count and ('env -u LD_PRELOAD %s -n %d env LD_PRELOAD="$LD_PRELOAD"'):format(MPIRUN, count) or ""
  local printed, status = t.shell(
    ("cd %s && %s && timeout 300 %s %s </dev/null 2>stderr"):format(t.quote(t.path ""), SETTINGS, launcher, command)
  )
  return printed .. t.read(t.path "stderr"), status, printed
end

local function run(count, code, prefix)
  t.write("job.lua", 'local cuda, mpi = require "cudalua", require "cudalua.mpi"; ' .. code)
  return launch(count, ("%s %s job.lua"):format(prefix or watch.prefix, LUA))
end

local function has_nccl() return t.on_gpu and t.private("cudalua.core").nccl_state() end

tests["a process alone is a world of one, through NCCL on a GPU"] = function()
  local output, status, printed = launch(nil, LUA .. " " .. t.quote(t.root .. "/tests/mpi/ranks.lua"))
  t.equal(
    { printed:gsub("NCCL version[^\n]*\n", ""), status },
    { has_nccl() and "1 ranks through nccl\n" or "1 ranks through mpi\n", 0 },
    output
  )
end

tests["every call agrees with plain Lua on three ranks"] = function()
  local uses_nccl = has_nccl() and #cuda.devices() > 3 and not watch.is_on
  local output, status = launch(3, watch.prefix .. LUA .. " " .. t.quote(t.root .. "/tests/mpi/ranks.lua"))
  t.equal(
    { output:match "3 ranks through %a+", status },
    { uses_nccl and "3 ranks through nccl" or "3 ranks through mpi", 0 },
    output
  )
end

tests["the heat example gives plain Lua's plate to the bit, on one rank and on four"] = function()
  local function grid(cell)
    return t.list(96, function(y)
      return t.list(128, function(x) return cell(y, x) end)
    end)
  end
  local plate = grid(function(y, x) return y > 20 and y <= 60 and x > 30 and x <= 70 and 100.0 or 0.0 end)
  local function at(y, x) return plate[y] and plate[y][x] or 0 end
  for _ = 1, 200 do
    plate = grid(
      function(y, x)
        return at(y, x) + 0.2 * (at(y - 1, x) + at(y + 1, x) + at(y, x - 1) + at(y, x + 1) - 4 * at(y, x))
      end
    )
  end
  for _, count in ipairs { 1, 4 } do
    -- The sanitizers and other MPIs have builds of their own, which scripts/run does not use.
    local runner = (t.under_sanitizer or MPIRUN ~= "mpirun") and watch.prefix .. LUA
      or t.quote(t.root .. "/scripts/run")
    local output, status = launch(count, ("%s %s heat%d.npy"):format(runner, HEAT, count))
    t.equal({ status, output:match "200 steps on (%d) x (%a+)" }, { 0, tostring(count), cuda.device().kind }, output)
    t.same(cuda.load(t.path(("heat%d.npy"):format(count))), plate)
  end
end

tests["an error on one rank ends the job with its message"] = function()
  local output, status = run(3, 'if mpi.rank == 1 then error "out of cheese" end; mpi.recv(cuda.zeros(1), 1)')
  t.contains(output, "job.lua:1: out of cheese")
  assert(status ~= 0 and status ~= 124, status)
end

tests["no rank waits for one that has finished"] = function()
  for call, message in pairs {
    ["mpi.barrier()"] = "job.lua:1: rank 1 has finished",
    ["pcall(mpi.recv, cuda.zeros(1), 1) mpi.recv(cuda.zeros(1), 1)"] = "can come from rank 1: it has finished",
    ["mpi.send(cuda.zeros(1e6), 1)"] = "rank 1 has finished, and never received an array that rank 0 sent",
  } do
    local output, status = run(2, ("if mpi.rank == 0 then %s end"):format(call))
    t.contains(output, message)
    assert(status ~= 0 and status ~= 124, status)
  end
end

tests["more than 2^31 elements move"] = function()
  if t.under_sanitizer then t.skip "gigabytes are too slow under a sanitizer" end
  if cuda.device("cpu"):memory().free < 12e9 then t.skip "it needs 12 GB of memory" end
  local output, status = run(
    2,
    [[local n = (1 << 31) + 5
    local a = cuda.full(n, mpi.rank + 1, "uint8")
    a[n] = 7 + mpi.rank
    if mpi.rank == 0 then mpi.send(a, 1) else assert(mpi.recv(a, 0)[n] == 7 and a[1] == 1) a[n - 1] = 9 end
    assert(mpi.broadcast(a, 1)[n - 1] == 9 and a[1 << 30] == 1)]]
  )
  t.equal(status, 0, output)
end

tests["it joins a host's MPI, and leaves finalizing to the host"] = function()
  t.need_mpi()
  t.write(
    "host.c",
    [[#include <lauxlib.h>
#include <lualib.h>
#include <mpi.h>
int main(void) {
  int ended = 1;
  MPI_Init(NULL, NULL);
  for (int i = 0; i < 3; i++) {
    if (i == 2 && (MPI_Finalized(&ended) || ended || MPI_Finalize())) return 1;
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    if (luaL_dostring(L, "io.write(require('cudalua.mpi').allreduce(21) .. '\\n')")) puts(lua_tostring(L, -1));
    lua_close(L);
  }
}]]
  )
  local build = "env -u LD_PRELOAD %s host.c -o host $(pkg-config --cflags --libs lua5.4)"
  t.equal({ launch(nil, build:format(MPICC)) }, { "", 0, "" })
  local output, status = launch(2, "./host")
  t.equal(
    { status, select(2, output:gsub("42\n", "")), select(2, output:gsub("MPI has been finalized", "")) },
    { 0, 4, 2 },
    output
  )
end

tests["unsigned extremes are those of unsigned values"] = function()
  local code = [[for _, dtype in ipairs { "uint32", "uint64" } do
      local top = dtype == "uint32" and 1 << 31 or math.mininteger
      local function own() return cuda.to_device({ mpi.rank == 0 and top or 5 }):astype(dtype):to_host() end
      assert(mpi.allreduce(own(), "max")[1] == top and mpi.allreduce(own(), "min")[1] == 5, dtype)
    end]]
  local output, status = run(2, code)
  t.equal(status, 0, output)
end

tests["under another MPI's launcher, no rank believes that it is alone"] = function()
  local output, status = run(nil, 'print "alone"', "env SLURM_STEP_NUM_TASKS=4")
  t.contains(output, "job.lua:1: the launcher started 4 processes (SLURM_STEP_NUM_TASKS)", "another MPI (")
  assert(status ~= 0 and not output:find "^alone")
  t.equal(select(3, run(nil, "print(mpi.size)", "env SLURM_STEP_NUM_TASKS=1")), "1\n")
end

tests["with no MPI, require says what to install"] = function()
  local build =
    "mkdir -p cudalua && env -u LD_PRELOAD cc -shared -fPIC $(pkg-config --cflags lua5.4) -o cudalua/mpi.so %s"
  t.equal(
    { t.shell(("cd %s && " .. build):format(t.quote(t.path ""), t.quote(t.root .. "/src/mpi/absent.c"))) },
    { "", 0 }
  )
  t.contains(
    t.run 'package.cpath = "./?.so"; require "cudalua.mpi"',
    "script.lua:1: cudalua was built with no MPI",
    "libopenmpi-dev"
  )
end

local function faked(count, variables, code)
  local fake = "env -u CUDALUA_DEVICE -u CUDALUA_NVRTC FAKE_DRIVER=13000 FAKE_NVRTC=13 LD_PRELOAD=%s %s"
  local output, status, printed = run(count, code, fake:format(t.quote(t.fake_preload), variables))
  return status == 0 and printed or output
end

tests["ranks take a node's GPUs in turn, and use NCCL only if each has its own"] = function()
  local report = [[local all = mpi.allgather(cuda.to_device({ tonumber(tostring(cuda.device()):match "%d") }):to_host())
    if mpi.rank == 0 then print(all:reshape(-1):to_table(), mpi.transport) end]]
  t.equal(faked(3, "FAKE_GPUS=2 FAKE_NCCL=1", report), "{0, 1, 0}\tmpi\n")
  t.equal(faked(2, "FAKE_GPUS=2 FAKE_NCCL=1", report), "{0, 1}\tnccl\n")
  t.equal(faked(2, "FAKE_GPUS=2 FAKE_NCCL=none", report), "{0, 1}\tmpi\n")
  t.equal(faked(2, "FAKE_GPUS=2 FAKE_NCCL=1 CUDALUA_DEVICE=cuda:1", report), "{1, 1}\tmpi\n")
  t.equal(faked(2, "FAKE_GPUS=2 FAKE_NCCL=1 CUDALUA_TRANSPORT=mpi", report), "{0, 1}\tmpi\n")
  t.contains(faked(nil, "CUDALUA_TRANSPORT=tcp", report), "CUDALUA_TRANSPORT can only be 'mpi', and it is 'tcp'")
  t.contains(faked(2, "FAKE_GPUS=2 FAKE_NCCL=1 FAKE_FAIL=ncclCommInitRank=2", report), "job.lua:1: ", "NCCL failed")
end

tests["a swap that NCCL leaves undefined is refused"] = function()
  local code = [[local a, other = cuda.zeros(1), 1 - mpi.rank
    mpi.sendrecv(a, other, cuda.zeros(1), other)
    if mpi.rank == 1 then mpi.send(a, 0) mpi.barrier() end
    print(pcall(mpi.sendrecv, a, 1, cuda.zeros(1), 1))
    mpi.recv(a, 1)]]
  t.contains(
    faked(2, "FAKE_GPUS=2 FAKE_NCCL=1", code),
    "job.lua:4: ranks 0 and 1 swap arrays through NCCL",
    "job.lua:5: nothing more can come from rank 1: an earlier message from it could not be taken in"
  )
end

return tests
