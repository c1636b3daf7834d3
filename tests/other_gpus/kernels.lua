-- Usage: lua5.4 kernels.lua FOLDER ARCHITECTURE COUNT
-- Compiles that many of the requests in a folder to machine code: an even spread, and another for each architecture.

local requests = require "other_gpus.requests"
local core = debug.getregistry()["cudalua.require"] "cudalua.core"

local paths, architecture = requests.list(arg[1]), tonumber(arg[2])
assert(#paths > 0, "there are no requests")
local step, compiled = math.max(1, #paths // tonumber(arg[3])), 0

-- Kernels that use a newer GPU's own instructions by name, and the one that tests the limit on shared memory.
local function is_beyond(request)
  return architecture < 70 and (request.source:find "__match_a" or request.source:find "__nanosleep")
    or architecture < 80 and request.source:find "__reduce_%a+_sync"
    or request.source:find "__shared__ int s%[20000%]"
end

for i = 1 + architecture % step, #paths, step do
  local request = dofile(paths[i])
  request.architecture, request.output = architecture, "cubin"
  if not is_beyond(request) then
    local image = core.build("cuda", request)
    assert(not image.failure, ("%s, for sm_%d: %s"):format(paths[i], architecture, image.log))
    compiled = compiled + 1
  end
end
print(("ok: %d of the tests' kernels for sm_%d"):format(compiled, architecture))
