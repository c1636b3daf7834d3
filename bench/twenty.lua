-- A new process's time for twenty different operations, with cold caches and with warm ones, beside CuPy's.

local measure = require "measure"
measure.need_gpu "twenty"

local ROUNDS = 3

-- The seconds with empty caches, the driver's included, and then the median with what that run left in them.
local function cold_and_warm(command)
  local pipe <close> = assert(io.popen "mktemp -d")
  local folder = measure.quote(assert(pipe:read "l"))
  for _, cache in ipairs { "CUDALUA_CACHE", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH" } do
    command = ("%s=%s/%s %s"):format(cache, folder, cache:lower(), command)
  end
  local cold, warm = measure.process(command), {}
  for _ = 1, cold and ROUNDS or 0 do
    warm[#warm + 1] = measure.process(command)
  end
  os.execute("rm -r " .. folder)
  table.sort(warm)
  return cold, #warm == ROUNDS and warm[(ROUNDS + 1) // 2] or nil
end

local function script(name) return " " .. measure.quote(measure.folder .. "/" .. name) end

local cold, warm = cold_and_warm(measure.quote(arg[-1]) .. script "twenty_operations.lua")
assert(cold and warm, "twenty_operations.lua failed")
local cupy_cold, cupy_warm
if os.getenv "BENCH_PEERS" ~= "off" then
  cupy_cold, cupy_warm = cold_and_warm(measure.python .. script "peers.py" .. " twenty-CuPy")
end
measure.row("twenty operations, cold cache", cold, "CuPy", cupy_cold)
measure.row("twenty operations, warm cache", warm, "CuPy", cupy_warm)
