--- What the `cudalua` command adds to the stock interpreter. Each function is given the script's globals.

local core = require "cudalua.core"

local USAGE = [[
Usage: cudalua                        open Lua's REPL, with `cuda` set
       cudalua SCRIPT [ARGUMENT...]   run a script the same way; Lua's own options may come first
       cudalua --profile ...          either of those, and then say on stderr where the time went
       cudalua --races ...            either of those on the CPU, with Lua kernels checked for races
       cudalua help [NAME]            explain a function, an object or an option, or list the topics
       cudalua doctor                 report what was found, and run a small kernel
       cudalua cache [clear]          show, or empty, the cache of compiled code
       cudalua --version | --help
]]

local command = {}

--- Gives the profile's text, while one is still to be printed.
---@type (fun(): string)?
local describe_profile

--- Waits for every device that has been used, and reports their faults.
---@return boolean ok
local function finish()
  local ok = true
  for _, device in ipairs(core.is_recording() and {} or core.open_devices()) do
    local is_clean, fault = pcall(core.synchronize, device)
    if not is_clean then core.warn(fault) end
    ok = ok and is_clean
  end
  return ok
end

--- The same, and then prints the profile if there is one.
---@return boolean ok
local function finish_and_report()
  local describe = describe_profile
  describe_profile = nil
  local ok = core.ignoring_waits(finish)
  if describe then
    local has_text, text = pcall(describe)
    core.warn((has_text and "profile\n" or "there is no profile: ") .. text)
  end
  return ok
end

--- A fault that nothing has waited for makes the status 1, whether the script ends or calls os.exit.
---@param globals table
function command.start(globals)
  local exit = globals.os.exit
  core.own_process()
  core.complete_with(function(line) return require("cudalua.tools.completion").complete(globals, line) end)
  core.explain_with(function(...) return require("cudalua.tools.mistakes").explain(globals, ...) end)
  function globals.os.exit(status, closes)
    local succeeds = status == nil or status == true or status == 0
    local has_waited, ok = pcall(finish_and_report)
    if has_waited and not ok and succeeds then status = 1 end
    exit(status, closes)
  end
end

--- The interpreter closes its state when the script ends or fails, and the profile is printed then.
---@param globals table
function command.profile(globals)
  local exit = globals.os.exit
  describe_profile = require("cudalua.tools.profile").start()
  command.at_close = setmetatable({}, {
    __gc = function()
      if describe_profile and not finish_and_report() then exit(1) end
    end,
  })
end

function command.races() require("cudalua.tools.races").start() end

function command.greet()
  core.output(string.format("cudalua %s: `cuda` is set. Try cuda.range(1, 5) ^ 2, or cuda.help().\n", core.version))
end

---@param cuda table
---@return string
local function try_kernel(cuda)
  local values = cuda.zeros(64, "int32")
  cuda.parallel_for(#values, function(i) values[i] = i * i end)
  for i, value in ipairs(values:to_table()) do
    if value ~= i * i then error(string.format("the kernel gave %d for %d squared", value, i), 0) end
  end
  return string.format("ran on %s", values.device)
end

--- Each returns the exit status, or nil for arguments that it does not take.
---@type table<string, fun(globals: table, ...: string): integer?>
local actions = {
  doctor = function(globals, ...)
    if ... then return nil end
    core.output(globals.cuda.doctor() .. "\n")
    local ok, result = pcall(try_kernel, globals.cuda)
    core.output(require("cudalua.runtime.doctor").row("test kernel", ok and result or "failed: " .. result) .. "\n")
    return ok and 0 or 1
  end,
  cache = function(_, word, ...)
    if ... or word and word ~= "clear" then return nil end
    local ok, text = core.cache(word == "clear")
    if ok then
      core.output(text .. "\n")
    else
      core.warn("the cache is not in use: " .. text)
    end
    return ok and 0 or 1
  end,
  help = function(globals, ...)
    core.output(globals.cuda.help(table.concat({ ... }, " ")) .. "\n")
    if not ... then core.output "\n`cudalua --help` gives the command's usage.\n" end
    return 0
  end,
  ["--version"] = function()
    core.output(string.format("cudalua %s\n", core.version))
    return 0
  end,
  ["--help"] = function()
    core.output(USAGE)
    return 0
  end,
}
actions["-h"] = actions["--help"]

---@param globals table
function command.run(globals)
  local words = globals.arg
  local status = actions[words[1]] and actions[words[1]](globals, table.unpack(words, 2))
  if not status then
    core.warn(string.format("'%s' is not a command\n%s", table.concat(words, " "), string.sub(USAGE, 1, -2)))
  end
  globals.os.exit(status or 2)
end

return command
