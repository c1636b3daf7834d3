-- Runs a test with each algorithm that the device can run. The CPU device has its own, and can run a GPU's too.

local t = require "support"

-- `name` is that of a module whose `methods` has an entry for each kind of device.
return function(name, test)
  return function()
    test()
    if t.on_gpu then return end
    local methods = t.private(name).methods
    local own = methods.cpu
    local _ <close> = setmetatable({}, { __close = function() methods.cpu = own end })
    methods.cpu = methods.cuda
    test()
  end
end
