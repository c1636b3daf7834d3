--- A program is CUDA C++ with its options and its headers, read once and ready for either compiler.

local core = require "cudalua.core"
local diagnostics = require "cudalua.source.diagnostics"
local flags = require "cudalua.source.flags"
local format = require "cudalua.format"
local headers = require "cudalua.source.headers"

local SOURCE_NAME = "kernel.cu"
--- The toolchains describe kernels in code that follows the source, where the source's macros would still apply.
local EPILOGUE = ("cudalua cpu describe signature parameters contents run call "):gsub("(%S+) ", "#undef %1\n")

---@class cudalua.Program
---@field source string as it was given
---@field options cudalua.Options
---@field headers cudalua.Headers
---@field origin cudalua.Origin
---@field file string what the compiler is told that the source is called
---@field line integer and on which line it starts
---@field is_open boolean the compiler reads the user's headers itself, so nothing can be cached
---@field is_generated boolean
local Program = {}
Program.__index = Program

--- For a user's source.
---@param source string
---@param options cudalua.Options
---@return cudalua.Program
function Program.new(source, options)
  local gathered = headers.gather(source, options, true)
  local is_open = gathered.is_computed or flags.read_files(options)
  if is_open then gathered = headers.gather(source, options, false) end
  local origin = diagnostics.origin()
  -- Profilers should point into the script. Otherwise its lines stay out, so that editing it keeps the cache.
  local line = options.lineinfo and origin.chunk and origin.chunk:find "^@" and diagnostics.first_line(origin, source)
  return setmetatable({
    source = source,
    options = options,
    headers = gathered,
    origin = origin,
    is_open = is_open,
    file = line and origin.chunk:sub(2) or SOURCE_NAME,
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

---@param device cudalua.Device
---@return cudalua.Goal
function Program.goal_for(device)
  local capability = device.compute_capability
  return { kind = device.kind, architecture = capability and 10 * capability[1] + capability[2] }
end

--- Compiles, or reads the cache. If the source is rejected, the image has a `failure`.
---@param goal cudalua.Goal
---@param kernels string[]
---@param variables string[]
---@return cudalua.Image
function Program:try_build(goal, kernels, variables)
  local gathered, spelled = self.headers, flags.spell(goal.kind, self.options, self.is_open)
  table.move(goal.flags or {}, 1, #(goal.flags or {}), #spelled + 1, spelled)
  return core.build(goal.kind, {
    source = ('#include "cudalua/prelude.cuh"\n%s#line %d %s\n%s\n\n%s'):format(
      flags.macros(self.options),
      self.line,
      format.c_string(self.file),
      gathered.source,
      EPILOGUE
    ),
    header_names = gathered.names,
    header_texts = gathered.texts,
    flags = spelled,
    kernels = kernels,
    variables = variables,
    architecture = goal.architecture,
    output = goal.output,
    needs_toolkit = gathered.needs_toolkit,
    uncached = self.is_open,
  })
end

--- Raises the error for an image that has a `failure`.
---@param goal cudalua.Goal
---@param image cudalua.Image
function Program:reject(goal, image)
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
    core.raise(("the source has no kernel named '%s'"):format(kernels[1]))
  end
  if image.failure then self:reject(goal, image) end
  return image
end

return Program
