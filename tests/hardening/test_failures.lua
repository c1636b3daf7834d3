-- Fails each call in turn; see sweep.lua. With no GPU, the driver behind the failures is the fake one.

local t, cuda, watch = require "support", require "cudalua", require "watch"
local tests = {}

local SCENARIOS = dofile(t.root .. "/tests/hardening/scenarios.lua")

local function sweep(kind, name, most, variables, is_fresh)
  local is_faked = not t.on_gpu and (kind == "driver" or kind == "shortage" or kind == "compiler")
  if is_faked then t.need_nvrtc() end
  if not is_faked and (name == "linalg" or name == "fft") then require("numerics").need(name) end
  local output, status = t.shell(
    ("%s CUDALUA_DEVICE=%s %s %s %s %s %s %d %s %s"):format(
      is_faked and "FAKE_DRIVER=13000 FAKE_CUBLAS=fake LD_PRELOAD=" .. t.quote(t.fake_preload) or "",
      is_faked and "cuda" or cuda.device(),
      variables or "",
      watch.prefix .. t.quote(t.build .. "/tests/native/faults"),
      t.quote(t.root .. "/tests/hardening/sweep.lua"),
      kind,
      name,
      most * t.effort,
      t.quote(t.path "file"),
      is_fresh and "fresh" or ""
    )
  )
  local faults = output:match "(%d+) faults injected, 0 problems\n$"
  assert(status == 0 and tonumber(faults or 0) > 0, output:sub(-3000))
  t.count("faults injected", faults)
end

for name in pairs(SCENARIOS) do
  tests["each call of the driver fails in " .. name] = function() sweep("driver", name, 25) end
  tests["each allocating call of the driver is short of memory once in " .. name] = function()
    sweep("shortage", name, 25)
  end
  tests["each of our allocations fails in " .. name] = function()
    sweep("malloc", name, name == "linking" and 2 or 10)
  end
  tests["Lua's allocations fail in " .. name] = function() sweep("lua", name, 20) end
end

tests["each call fails while the driver starts"] = function() sweep("driver", "arrays", 8, nil, true) end
tests["each allocation fails while threads start"] = function() sweep("malloc", "cuda_c", 4, nil, true) end

tests["each call of NVRTC and nvJitLink fails"] = function()
  sweep("compiler", "linking", 4, "CUDALUA_CACHE=off")
  sweep("compiler", "arrays", 4, nil, true)
end

return tests
