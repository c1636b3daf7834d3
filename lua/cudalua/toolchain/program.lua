--- A program is CUDA C++ with its options and its headers, read once and ready for either compiler.

local core = require "cudalua.core"
local diagnostics = require "cudalua.toolchain.diagnostics"
local flags = require "cudalua.toolchain.flags"
local format = require "cudalua.base.format"
local headers = require "cudalua.toolchain.headers"

local SOURCE_NAME = "kernel.cu"
--- The toolchains describe kernels in code that follows the source, where the source's macros would still apply.
local EPILOGUE = string.gsub(
  "cudalua cpu describe signature parameters contents run call report codes prototype ",
  "(%S+) ",
  "#undef %1\n"
)

---@class cudalua.Program
---@field source string as it was given
---@field options cudalua.Options
---@field headers cudalua.Headers
---@field origin cudalua.Origin
---@field file string what the compiler is told that the source is called
---@field line integer and on which line it starts
---@field is_open boolean the compiler reads the user's headers itself, so nothing can be cached
---@field is_generated boolean
---@field title? string what a profile calls its compile
---@field is_specialisation? boolean a profile counts its compile together with its translation
---@field declarations? cudalua.Declaration[] the foreign functions that it calls
---@field before? string text that a probe puts around the source
---@field after? string
local Program = {}
Program.__index = Program

--- For a user's source.
---@param source string
---@param options cudalua.Options
---@param origin? cudalua.Origin the default is the caller
---@return cudalua.Program
function Program.new(source, options, origin)
  local gathered = headers.gather(source, options, true)
  local is_open = gathered.is_computed or flags.read_files(options)
  if is_open then gathered = headers.gather(source, options, false) end
  origin = origin or diagnostics.origin()
  -- Profilers should point into the script. Otherwise its lines stay out, so that editing it keeps the cache.
  local line = options.lineinfo
    and origin.chunk
    and string.find(origin.chunk, "^@")
    and diagnostics.first_line(origin, source)
  return setmetatable({
    source = source,
    options = options,
    headers = gathered,
    origin = origin,
    is_open = is_open,
    file = line and format.file_label(string.sub(origin.chunk, 2)) or SOURCE_NAME,
    line = line or 1,
    is_generated = false,
  }, Program)
end

--- For source that cudalua wrote.
---@param source string
---@param options cudalua.Options
---@return cudalua.Program
function Program.generated(source, options)
  return setmetatable({
    source = source,
    options = options,
    headers = headers.gather_library(source),
    origin = {},
    is_open = false,
    file = SOURCE_NAME,
    line = 1,
    is_generated = true,
  }, Program)
end

--- What to compile a program for.
---@class cudalua.Goal
---@field kind "cuda"|"cpu"
---@field architecture? integer
---@field output? string
---@field flags? string[] beside the program's own
---@field is_relocatable? boolean device functions are kept, for a later link
---@field is_unlinked? boolean foreign functions are left for another linker to find

---@param device cudalua.Device
---@return cudalua.Goal
function Program.goal_for(device)
  local capability = device.compute_capability
  return { kind = device.kind, architecture = capability and 10 * capability[1] + capability[2] }
end

--- What a terminal is told if a compile is slow.
---@param title string
---@param goal cudalua.Goal
---@return string
function Program:describe_compile(title, goal)
  local _, file, line = core.caller()
  local name = self.is_generated and string.match(title, "^lua_(.+)")
  local place = file and string.format(" (%s:%d)", file, line) or ""
  local target = goal.kind == "cpu" and "the CPU" or "a GPU"
  return (string.gsub(string.format("compiling '%s' for %s%s ...", name or title, target, place), "%c", "?"))
end

--- Compiles, or reads the cache. If the source is rejected, the image has a `failure`.
---@param goal cudalua.Goal
---@param kernels string[]
---@param variables string[]
---@return cudalua.Image
function Program:try_build(goal, kernels, variables)
  local gathered, spelled = self.headers, flags.spell(goal.kind, self.options, self.is_open)
  local includes = ""
  if goal.kind == "cpu" then
    gathered, includes = headers.for_cpu(gathered)
  end
  if goal.kind == "cpu" and self.is_generated then spelled[#spelled + 1] = "-DCUDALUA_GENERATED" end
  table.move(goal.flags or {}, 1, #(goal.flags or {}), #spelled + 1, spelled)
  local is_linked = (self.options.link or self.declarations) and not goal.is_unlinked
  local inputs = is_linked and require("cudalua.toolchain.links").inputs(self, goal) or {}
  if goal.kind == "cpu" and (inputs[1] or goal.output == "object") then spelled[#spelled + 1] = "-DCUDALUA_LINKED" end
  local title, start = self.title or self.options.name or kernels[1] or "CUDA C", core.clock()
  local _ <close> = core.notice(self:describe_compile(title, goal))
  local image = core.build(goal.kind, {
    source = string.format(
      '#include "cudalua/prelude.cuh"\n%s%s%s\n%s\n\n%s%s',
      includes .. (self.before or ""),
      flags.macros(self.options),
      format.line_directive(self.line, self.file),
      gathered.source,
      EPILOGUE,
      self.after or ""
    ),
    inputs = inputs,
    header_names = gathered.names,
    header_texts = gathered.texts,
    flags = spelled,
    kernels = kernels,
    variables = variables,
    architecture = goal.architecture,
    output = goal.output,
    needs_toolkit = gathered.needs_toolkit,
    is_relocatable = goal.is_relocatable,
    uncached = self.is_open,
    is_generated = self.is_generated,
  })
  if not self.is_specialisation then core.note_compile(title, start) end
  return image
end

--- Compiles the source again with questions after it. Returns the answers, or nil if they cannot be asked.
---@param goal cudalua.Goal
---@param declarations string C++ that may use kernels/layout.cuh
---@param list string a C++ type: an instance of describe::codes
---@return integer[]?
function Program:probe(goal, declarations, list)
  local gathered, name = headers.with_library(self.headers, "layout.cuh")
  local asking = { headers = gathered, before = string.format('#include "%s"\n', name) }
  asking.after = string.format("%s\n__device__ cudalua::describe::report<%s> cudalua_probe;\n", declarations, list)
  local image, answers = setmetatable(asking, { __index = self }):try_build(goal, {}, { "cudalua_probe" }), {}
  for digits in string.gmatch(image.names, "Ly(%d+)E") do
    answers[#answers + 1] = tonumber(digits)
  end
  return not image.failure and answers or nil
end

---@param declared cudalua.Declaration
function Program:link_with(declared)
  self.declarations = self.declarations or {}
  table.insert(self.declarations, declared)
end

--- Raises the error for an image that has a `failure`.
---@param goal cudalua.Goal
---@param image cudalua.Image
function Program:reject(goal, image)
  if self.options.link or self.declarations then require("cudalua.toolchain.links").explain(self, image) end
  if self.is_generated then
    core.raise(
      "internal error: cudalua wrote code that does not compile. This is a bug in cudalua; please report it, "
        .. "with this log:\n"
        .. (image.log ~= "" and image.log or image.failure)
    )
  end
  local message, has_place = diagnostics.describe(self, goal.kind, image)
  if has_place then error(message, 0) end
  core.raise(message)
end

---@param goal cudalua.Goal
---@param kernels string[]
---@return cudalua.Image
function Program:build(goal, kernels)
  local image = self:try_build(goal, kernels, {})
  if image.failure and kernels[1] and not self.is_generated and diagnostics.blames_name(image.log) then
    core.raise(string.format("the source has no kernel named '%s'", kernels[1]))
  end
  if image.failure then self:reject(goal, image) end
  return image
end

return Program
