-- Usage: lua5.4 kernels.lua FOLDER ptx PART PARTS
--        lua5.4 kernels.lua FOLDER cubin ARCHITECTURE COUNT
-- Compiles the requests that requests.lua kept in a folder. To PTX, the parts together take all of them. To machine
-- code, it takes about that many: an even spread, and another for each architecture.

require "cudalua"
local core = debug.getregistry()["cudalua.require"] "cudalua.core"

local folder, output = arg[1], arg[2]
local paths, listing <close> = {}, assert(io.popen(("ls '%s'"):format(folder:gsub("'", "'\\''"))))
for name in listing:lines() do
  paths[#paths + 1] = folder .. "/" .. name
end
assert(#paths > 0, "there are no requests")

local compiled = 0
local function compile(path, request)
  local image = core.build("cuda", request)
  assert(not image.failure, ("%s, for sm_%d: %s"):format(path, request.architecture, image.log))
  compiled = compiled + 1
end

local function to_ptx(part, parts)
  for i = part, #paths, parts do
    compile(paths[i], dofile(paths[i]))
  end
  print(("ok: %d of the tests' %d kernels to PTX"):format(compiled, #paths))
end

-- Kernels that use a newer GPU's own instructions by name, and the one that tests the limit on shared memory.
local function is_beyond(request, architecture)
  return architecture < 70 and (request.source:find "__match_a" or request.source:find "__nanosleep")
    or architecture < 80 and request.source:find "__reduce_%a+_sync"
    or request.source:find "__shared__ int s%[20000%]"
end

local function to_cubin(architecture, count)
  local step = math.max(1, #paths // count)
  for i = 1 + architecture % step, #paths, step do
    local request = dofile(paths[i])
    request.architecture, request.output = architecture, "cubin"
    local needs_own_nvrtc = request.inputs[1] or request.needs_toolkit
    if not needs_own_nvrtc and not is_beyond(request, architecture) then compile(paths[i], request) end
  end
  print(("ok: %d of the tests' kernels for sm_%d"):format(compiled, architecture))
end

local run = assert(({ ptx = to_ptx, cubin = to_cubin })[output], "the output is ptx or cubin")
run(tonumber(arg[3]), tonumber(arg[4]))
