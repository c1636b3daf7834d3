--- `cuda.compile`: code for a GPU, on a machine that need not have one.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local kernel = require "cudalua.kernels.kernel"
local options = require "cudalua.base.options"
local Program = require "cudalua.toolchain.program"
local scan = require "cudalua.toolchain.scan"
local stand_ins = require "cudalua.base.stand_ins"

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
  local number, variant = string.match(string.gsub(chosen.arch, "^compute_", "sm_"), "^sm_([1-9]%d%d?)([af]?)$")
  if not number then check.fail("option 'arch' must be like \"sm_89\", got %s", core.describe(chosen.arch)) end
  goal.architecture = math.tointeger(tonumber(number))
  goal.flags[1] = variant ~= ""
      and string.format("-arch=%s_%s%s", goal.output == "cubin" and "sm" or "compute", number, variant)
    or nil
  return goal
end

--- Device functions are kept only in relocatable code, but a relocatable CUBIN cannot be loaded as it is.
---@param program cudalua.Program
---@param has_kernel boolean
---@param name? string
---@return string code
---@return string log
local function build(program, has_kernel, name)
  local goal = goal_for(program.options)
  local links = (program.options.link or program.declarations) and require("cudalua.toolchain.links").of(program) or {}
  goal.is_unlinked = goal.output == "ltoir" or not has_kernel
  for _, link in ipairs(goal.output == "ptx" and links or {}) do
    goal.is_unlinked = goal.is_unlinked or link.kind ~= "source" and link.kind ~= "ltoir"
  end
  if goal.is_unlinked and program.options.link then
    check.fail(
      "the option 'link' needs a kernel, and the output 'cubin', or 'ptx' with only source and LTO-IR\n"
        .. "  leave it out, and link the result yourself"
    )
  end
  goal.is_relocatable = goal.output ~= "cubin" or not has_kernel
  local image = program:build(goal, { name })
  return image.code, image.log
end

---@param given_fn any
---@param given? cudalua.Options
---@return string code
---@return string log
local function compile_function(given_fn, given)
  local fn = require("cudalua.kernels.jit").check_function(1, "compile", given_fn)
  local chosen = kernel.read_options(given, options.LUA, "signature arch output")
  if chosen.races then
    check.fail "cuda.compile makes code for a GPU, and the option 'races' works only on the CPU device"
  end
  local architecture = (chosen.arch or chosen.output ~= "cuda") and goal_for(chosen).architecture or nil
  local translations = require "cudalua.kernels.translations"
  local translation, is_kernel = translations.export(fn, chosen, architecture)
  if chosen.output == "cuda" then return translation.source, "" end
  return (build(translations.program(translation, chosen), is_kernel)), ""
end

---@param source string|function
---@param given? cudalua.Options
---@return string code
---@return string log
function compile.compile(source, given)
  if type(source) == "function" or stand_ins[source] then return compile_function(source, given) end
  if not check.is_text(source) then check.refuse(1, "compile", "CUDA C source or Lua function", source) end
  local chosen = kernel.read_options(given, options.CUDA_C, "arch output")
  if chosen.output == "cuda" then
    check.fail "the output 'cuda' is for a Lua function; this source is CUDA C already"
  end
  if chosen.name and not scan.is_name(chosen.name) then
    check.fail("the source has no kernel named %s", core.describe(chosen.name))
  end
  return build(Program.new(source, chosen), string.find(source, "__global__", 1, true) ~= nil, chosen.name)
end

return compile
