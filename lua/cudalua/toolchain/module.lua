--- A module is a program loaded on one device. Its globals exist once: a name that is asked for later gets
--- a compile of its own, but only to learn its symbol and its type.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local diagnostics = require "cudalua.toolchain.diagnostics"
local dtypes = require "cudalua.base.dtypes"
local Program = require "cudalua.toolchain.program"
local ptx = require "cudalua.toolchain.ptx"
local scan = require "cudalua.toolchain.scan"

---@param ... any
---@return fun(position: integer, dtype: cudalua.DType): integer
local function verifier(...)
  local arguments, verify = { ... }, nil
  return function(position, dtype)
    verify = verify or require("cudalua.toolchain.verify").parameters(table.unpack(arguments))
    return verify(position, dtype)
  end
end

---@class cudalua.Described
---@field handle cudalua.Handle the one that was compiled with this name
---@field index integer
---@field symbol string
---@field signature string
---@field verified? cudalua.DType the struct that a variable was last found to hold
---@field image cudalua.Image

---@class cudalua.LoadedModule
---@field program cudalua.Program
---@field device cudalua.Device
---@field goal cudalua.Goal
---@field image cudalua.Image
---@field home cudalua.Handle
---@field kernels table<string, cudalua.Described>
---@field variables table<string, cudalua.Described>
local Module = {}
Module.__index = Module

---@param text string
---@return string[]
local function lines(text)
  local list = {}
  for line in string.gmatch(text, "[^\n]+") do
    list[#list + 1] = line
  end
  return list
end

---@param into table<string, cudalua.Described>
---@param names string[]
---@param image cudalua.Image
---@param handle cudalua.Handle
local function record(into, names, image, handle)
  local symbols = lines(image.names)
  for i, name in ipairs(names) do
    into[name] = { handle = handle, index = i, symbol = symbols[2 * i - 1], signature = symbols[2 * i], image = image }
  end
end

--- Compiles and loads.
---@param program cudalua.Program
---@param device cudalua.Device
---@param guesses string[] kernels that are likely to be asked for
---@return cudalua.LoadedModule
function Module.open(program, device, guesses)
  local goal = Program.goal_for(device)
  local image = program:try_build(goal, guesses, {})
  if image.failure and not program.is_generated and diagnostics.blames_name(image.log) then
    guesses, image = {}, program:try_build(goal, {}, {})
  end
  if image.failure then program:reject(goal, image) end
  local self = { program = program, device = device, goal = goal, image = image, kernels = {}, variables = {} }
  self.home = core.load(device, image.code, image.globals ~= "")
  record(self.kernels, guesses, image, self.home)
  return setmetatable(self, Module)
end

---@param image cudalua.Image
---@param symbol string
---@return boolean
local function has_kernel(image, symbol)
  return string.find("\n" .. image.entries, "\n" .. symbol .. "\n", 1, true) ~= nil
end

--- A kernel in an unnamed namespace is not exported on the CPU.
---@param found cudalua.Described
---@return boolean
local function is_kernel_symbol(found)
  return has_kernel(found.image, found.symbol) or string.find(found.symbol, "_GLOBAL__N") ~= nil
end

--- Names every kernel in the code.
---@return string[]
function Module:kernel_names()
  local names, seen = {}, {}
  for name, found in pairs(self.kernels) do
    if found.handle == self.home and not seen[found.symbol] and is_kernel_symbol(found) then
      seen[found.symbol], names[#names + 1] = true, name
    end
  end
  for _, symbol in ipairs(lines(self.image.entries)) do
    if not seen[symbol] then names[#names + 1] = scan.demangle(symbol) end
  end
  table.sort(names)
  return names
end

---@param name string
---@param is_kernel boolean
---@return cudalua.Described?
function Module:describe(name, is_kernel)
  local known = is_kernel and self.kernels or self.variables
  if known[name] or not scan.is_name(name) then return known[name] end
  local image = self.program:try_build(self.goal, is_kernel and { name } or {}, is_kernel and {} or { name })
  if image.failure and diagnostics.blames_name(image.log) then return nil end
  if image.failure then self.program:reject(self.goal, image) end
  record(known, { name }, image, core.load(self.device, image.code))
  return known[name]
end

---@param name string
function Module:refuse_kernel(name)
  local names, templates = self:kernel_names(), select(2, scan.kernels(self.program.source))
  if check.contains(templates, name) then
    check.fail("kernel '%s' is a template\n  name an instance, such as \"%s<float>\"", name, name)
  end
  local advice = #names > 0 and "\n  it has: " .. table.concat(names, ", ") or ""
  for _, template in ipairs(templates) do
    advice = advice
      .. string.format("\n  '%s' is a template: name an instance, such as \"%s<float>\"", template, template)
  end
  for i = 2, #names do
    if names[i] == name and names[i - 1] == name then
      check.fail("the source has several kernels named '%s'\n  give each a name of its own", name)
    end
  end
  if check.contains(names, name) then
    check.fail(
      "kernel '%s' cannot be launched\n  a kernel returns void, has no parameter that is a reference, "
        .. "and is named with its arguments if it is a template",
      name
    )
  end
  check.fail("the source has no kernel named '%s'%s%s", name, check.suggestion(name, names), advice)
end

--- The caller owns the entry, which keeps the code loaded.
---@param name string
---@param display? string the kernel's name in messages
---@param labels? string[] the arguments' names in messages
---@return cudalua.Entry entry
---@return cudalua.Image image
function Module:entry(name, display, labels)
  local found = self:describe(name, true)
  if not (found and is_kernel_symbol(found)) then self:refuse_kernel(name) end
  ---@cast found cudalua.Described
  local is_new = found.handle ~= self.home and not has_kernel(self.image, found.symbol)
  if is_new and self.image.globals ~= "" then
    check.fail(
      "'%s' is not compiled into the module, and a second copy of the code would have globals of its own\n"
        .. "  instantiate it in the source: template __global__ void %s(...its parameters...);",
      name,
      name
    )
  end
  local home = is_new and found.handle or self.home
  local entry = core.entry(
    home,
    found.handle,
    found.index,
    found.symbol,
    found.signature,
    display or name,
    self.program.options.max_threads,
    labels,
    not self.program.is_generated and verifier(self.program, self.goal, name) or nil
  )
  if string.find(found.image.ptx, ".1d.v", 1, true) then
    entry:set_line_reads(require "cudalua.toolchain.texture_reads"(found.image.ptx, found.symbol))
  end
  return entry, found.image
end

--- The entry of a user's kernel. The CPU device finds for itself whether one syncs its grid.
---@param name string
---@param signature? string
---@return cudalua.Entry entry
---@return cudalua.Image image
function Module:kernel(name, signature)
  if signature then check.fail "only compiled code takes a signature: a source's compiler reports the types" end
  local entry, image = self:entry(name)
  local code = image.ptx
  if code ~= "" and self.program.options.link then
    code = code .. require("cudalua.toolchain.links").ptx(self.program, self.goal)
  end
  if ptx.syncs_grid(code, self.kernels[name].symbol) then entry:make_cooperative() end
  return entry, image
end

---@param name string
---@param dtype? cudalua.DType
---@return cudalua.Array
function Module:variable(name, dtype)
  local found = self:describe(name, false)
  -- The CPU device finds no symbol for a __shared__ variable.
  if not found or found.symbol == "?" or has_kernel(found.image, found.symbol) then
    check.fail("the module has no __device__ or __constant__ variable named %s", core.describe(name))
  end
  ---@cast found cudalua.Described
  if dtype and dtypes.facts[dtype].fields and found.verified ~= dtype then
    require("cudalua.toolchain.verify").variable(self.program, self.goal, name, dtype)
    found.verified = dtype
  end
  return core.variable(self.home, found.handle, found.index, found.symbol, found.signature, name, dtype)
end

--- Entries and variables that were handed out keep the code loaded.
function Module:free()
  self.home:free()
  for _, known in ipairs { self.kernels, self.variables } do
    for _, found in pairs(known) do
      found.handle:free()
    end
  end
end

return Module
