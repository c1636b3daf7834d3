-- Fails each call in turn; see sweep.lua. With no GPU, the driver behind the failures is the fake one.

local t, cuda, watch = require "support", require "cudalua", require "watch"

local failures = { SCENARIOS = dofile(t.root .. "/tests/hardening/scenarios.lua") }
-- It calls no driver, so it has a test of its own.
failures.SCENARIOS.races = nil

function failures.sweep(kind, name, most, variables, is_fresh)
  local is_faked = not t.on_gpu and (kind == "driver" or kind == "shortage" or kind == "compiler")
  if is_faked then t.need_nvrtc() end
  if not is_faked and (name == "linalg" or name == "fft") then require("numerics").need(name) end
  if name == "plots" then require("gnuplot").need() end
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

return failures
