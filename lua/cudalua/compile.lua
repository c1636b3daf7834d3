--- `cuda.compile`: code for a GPU, on a machine that need not have one.

local core = require "cudalua.core"
local check = require "cudalua.check"
local options = require "cudalua.options"
local Program = require "cudalua.source.program"
local scan = require "cudalua.source.scan"

local compile = {}

--- With no `arch`, the code is for the first GPU, or else for the oldest that NVRTC supports.
---@param chosen cudalua.Options
---@return cudalua.Goal
local function goal_for(chosen)
  if chosen.target == "cpu" then check.fail "cuda.compile makes code for a GPU, so its target cannot be 'cpu'" end
  local goal = { kind = "cuda", output = chosen.output or "ptx", flags = {} }
  if not chosen.arch then
    local gpu = core.gpus()[1]
    goal.architecture = gpu and Program.goal_for(gpu).architecture
    return goal
  end
  local number, variant = chosen.arch:gsub("^compute_", "sm_"):match "^sm_([1-9]%d%d?)([af]?)$"
  if not number then check.fail("option 'arch' must be like \"sm_89\", got %s", core.describe(chosen.arch)) end
  goal.architecture = math.tointeger(tonumber(number))
  goal.flags[1] = variant ~= ""
      and ("-arch=%s_%s%s"):format(goal.output == "cubin" and "sm" or "compute", number, variant)
    or nil
  return goal
end

---@param source string
---@param given? cudalua.Options
---@return string code
---@return string log
function compile.compile(source, given)
  if not check.is_text(source) then check.refuse(1, "compile", "CUDA C source", source) end
  local chosen = options.read(given, options.KERNEL, options.CUDA_C, "arch output")
  if chosen.name and not scan.is_name(chosen.name) then
    check.fail("the source has no kernel named %s", core.describe(chosen.name))
  end
  local goal = goal_for(chosen)
  -- Device functions are kept only in relocatable code, but a relocatable CUBIN cannot be loaded as it is.
  if goal.output ~= "cubin" or not source:find("__global__", 1, true) then goal.flags[#goal.flags + 1] = "-rdc=true" end
  local image = Program.new(source, chosen):build(goal, { chosen.name })
  return image.code, image.log
end

return compile
