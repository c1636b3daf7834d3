--- Names devices, and chooses the current one.

local core = require "cudalua.core"
local check = require "cudalua.base.check"

local devices = {}

--- A GPU that is there but unusable is a problem; a machine with none is not.
---@return cudalua.Device[] gpus
---@return string? problem
---@return string? absence
local function find_gpus()
  core.start_driver()
  local gpus, reason, is_absent = core.gpus()
  if is_absent then return gpus, nil, reason end
  return gpus, reason, nil
end

---@param name any
---@return cudalua.Device? device
---@return string? problem
local function look_up(name)
  if name == "cpu" then return core.cpu() end
  local digits = (name == "cuda" or name == "gpu") and "0"
    or type(name) == "string" and string.match(name, "^cuda:(%d+)$")
  if not digits then
    local choices = { "cpu", "cuda", "cuda:0", "gpu" }
    return nil,
      string.format(
        "unknown device %s%s\n  valid here: %s",
        core.describe(name),
        check.suggestion(name, choices),
        table.concat(choices, ", ")
      )
  end
  local gpus, problem, absence = find_gpus()
  if absence then return nil, string.format("there is no device '%s': %s", name, absence) end
  local device = gpus[tonumber(digits) + 1]
  if not device then
    return nil, problem or string.format("there is no device '%s': the last GPU is %s", name, gpus[#gpus])
  end
  problem = core.problem(device)
  return not problem and device or nil, problem
end

--- The device that is current until another is chosen.
---@return cudalua.Device? device
---@return string? remark why there is none, or why it is the CPU
function devices.find_default()
  local chosen = core.setting "CUDALUA_DEVICE"
  if chosen then
    local device, problem = look_up(chosen)
    return device, problem and string.format("CUDALUA_DEVICE is '%s', which cannot be used: %s", chosen, problem)
  end
  local _, _, absence = find_gpus()
  if absence then return core.cpu(), absence end
  local device, problem = look_up "cuda"
  return device, problem and problem .. "\n  to run on the CPU meanwhile, set CUDALUA_DEVICE=cpu"
end

local default ---@type cudalua.Device?

---@return cudalua.Device
function devices.default()
  if default then return default end
  local device, remark = devices.find_default()
  if not device then check.fail("%s", remark) end
  if remark then core.warn("running on the CPU, because " .. string.gsub(remark, " %(.*", ""), true) end
  default = device
  return device --[[@as cudalua.Device]]
end

local is_fixed = false

--- Makes a device the default, whatever CUDALUA_DEVICE says and however many processes there are.
---@param device cudalua.Device
function devices.set_default(device)
  default, is_fixed = device, true
  core.prefer(device)
end

--- Spreads the processes of a node over its GPUs, unless CUDALUA_DEVICE names one device.
---@param number integer this process's among them, from 0
function devices.spread(number)
  if is_fixed then return end
  local chosen = core.setting "CUDALUA_DEVICE" or "cuda"
  local gpus = (chosen == "cuda" or chosen == "gpu") and find_gpus() or {}
  if not gpus[1] then return end
  default = devices.check(gpus[number % #gpus + 1])
  core.prefer(default)
end

---@param value any a device or a device's name
---@return cudalua.Device
function devices.check(value)
  local device, problem
  if check.kind(value) == "device" then
    device, problem = value, core.problem(value)
  else
    device, problem = look_up(value)
  end
  if problem then check.fail("%s", problem) end
  return device --[[@as cudalua.Device]]
end

---@return cudalua.Device[]
function devices.devices()
  local list, problem = find_gpus()
  if problem then check.fail("%s", problem) end
  list[#list + 1] = core.cpu()
  return list
end

---@param name? string|cudalua.Device
---@return cudalua.Device
function devices.device(name) return name == nil and core.current() or devices.check(name) end

---@return boolean
function devices.is_available()
  for _, gpu in ipairs((core.gpus())) do
    if not core.problem(gpu) then return true end
  end
  return false
end

function devices.synchronize() core.synchronize() end

---@param choice string|cudalua.Device|cudalua.Stream
---@return table guard
function devices.use(choice)
  local is_stream, coroutine = check.kind(choice) == "stream", core.running()
  if is_stream then core.check_stream(choice) end
  local chosen = is_stream and choice or devices.check(choice)
  local former, is_open = core.choose(coroutine, chosen), true
  return setmetatable({}, {
    __close = function()
      if is_open then core.choose(coroutine, former) end
      is_open = false
    end,
    __tostring = function() return string.format(is_stream and "using %s" or "using %s (%s)", chosen, chosen.name) end,
  })
end

return devices
