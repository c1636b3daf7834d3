--- Gathers the headers that a source includes, so that the compiler gets them from memory and the
--- cache's key covers their contents.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local format = require "cudalua.base.format"
local stand_ins = require "cudalua.toolchain.stand_ins"

local headers = {}

local LARGEST_TEXT, MOST_DEPTH = 16 << 20, 50
local SHIMS, STANDARD = stand_ins.SHIMS, stand_ins.STANDARD

---@param what string
---@param size integer
local function check_size(what, size)
  if size > LARGEST_TEXT then check.fail("%s takes %d bytes, and the limit is %d", what, size, LARGEST_TEXT) end
end

---@class cudalua.Headers
---@field source string with its includes renamed
---@field names string[]
---@field texts string[]
---@field originals table<string, string> the text of each user's header, by the name that errors give
---@field needs_toolkit boolean some include is none of the user's or of ours
---@field needs_rare? boolean the user's text may name one of the intrinsics that the CPU's prelude leaves out
---@field is_computed boolean macros decide what is included, so the list may be incomplete
---@field known table<string, string> the name given to each file

---@class cudalua.Gatherer: cudalua.Headers
---@field options cudalua.Options
---@field reads_disk boolean
---@field depth integer
local Gatherer = {}
Gatherer.__index = Gatherer

---@param path string
---@return string
local function normalize(path)
  local parts = {}
  for part in string.gmatch(path, "[^/]+") do
    if part == ".." and #parts > 0 and parts[#parts] ~= ".." then
      parts[#parts] = nil
    elseif part ~= "." then
      parts[#parts + 1] = part
    end
  end
  return string.match(path, "^/?") .. table.concat(parts, "/")
end

--- Lists a header before reading its own includes, which may lead back to it.
---@param key string
---@param name string
---@param rewrite fun(): string
---@return string name
function Gatherer:add(key, name, rewrite)
  if not self.known[key] then
    local position = #self.names + 1
    self.known[key], self.names[position], self.texts[position] = name, name, ""
    if self.depth == MOST_DEPTH then check.fail("includes are nested more than %d deep", MOST_DEPTH) end
    self.depth = self.depth + 1
    self.texts[position] = rewrite()
    self.depth = self.depth - 1
  end
  return self.known[key]
end

--- Adds a file of kernels/.
---@param path string
---@return string name
function Gatherer:add_library(path)
  return self:add("library:" .. path, "cudalua/" .. path, function()
    return self:rewrite_library(core.embedded("kernels/" .. path) --[[@as string]])
  end)
end

---@param text string
---@return string
function Gatherer:rewrite_library(text)
  return (
    string.gsub(
      text,
      '#include "([%w_/.]+)"',
      function(path) return string.format('#include "%s"', self:add_library(path)) end
    )
  )
end

---@param path string
---@return string? name
function Gatherer:add_file(path)
  path = normalize(path)
  local size = core.file_size(path)
  check_size(string.format("'%s'", path), size or 0)
  local text = size and (self.originals[path] or core.read_file(path, 0, size))
  if not text then return nil end
  self.originals[path] = text
  return self:add(
    "file:" .. path,
    string.format("cudalua/user/%d.h", #self.names),
    function()
      return string.format(
        "%s\n%s",
        format.line_directive(1, path),
        self:rewrite(text, string.match(path, "^.*/") or "", false)
      )
    end
  )
end

--- Looks where a C compiler would: beside the including file, in include_dirs, and in the working folder.
---@param name string
---@param is_quoted boolean
---@param folder string the including file's
---@param is_given boolean the including file is one of the option `headers`
---@return string? name
function Gatherer:resolve(name, is_quoted, folder, is_given)
  local given = self.options.headers or {}
  if is_given and given[normalize(folder .. name)] then return normalize(folder .. name) end
  if given[name] then return name end
  local places = string.find(name, "^/") and { "" } or { is_quoted and not is_given and folder ~= "" and folder or nil }
  for _, dir in ipairs(self.options.include_dirs or {}) do
    places[#places + 1] = dir .. "/"
  end
  if is_quoted then places[#places + 1] = "" end
  if SHIMS[name] and not is_quoted then return self:add_library(SHIMS[name]) end
  for _, place in ipairs(self.reads_disk and places or {}) do
    local found = self:add_file(place .. name)
    if found then return found end
  end
  local shim = SHIMS[name] or STANDARD[name]
  return shim and self:add_library(shim)
end

---@param text string
---@param folder string
---@param is_given boolean
---@return string
function Gatherer:rewrite(text, folder, is_given)
  -- A byte order mark is only allowed at the start of a file, and a #line is put before this text.
  text = string.gsub(text, "^\239\187\191", "")
  if string.find(text, "__has_include", 1, true) then self.is_computed = true end
  self.needs_rare = self.needs_rare or not self.reads_disk or stand_ins.names_rare_intrinsic(text)
  return (
    string.gsub(text, "[^\n]+", function(line)
      local before, rest = string.match(line, '^([^#"]*#%s*include)(.*)')
      if not before or string.find(before, "//", 1, true) then return nil end
      local opener, name, after = string.match(rest, '^%s*(["<])([^">]+)[">](.*)')
      local found = name and self:resolve(name, opener == '"', folder, is_given)
      self.is_computed, self.needs_toolkit = self.is_computed or not name, self.needs_toolkit or not found
      return found and string.format('%s "%s"%s', before, found, after)
    end)
  )
end

--- Lists stand-ins under their usual names, for includes that are left to the compiler.
---@param paths table<string, string>
function Gatherer:add_aliases(paths)
  local names = {}
  for name in pairs(paths) do
    if not (self.options.headers or {})[name] and not string.find(name, "^vector_") then names[#names + 1] = name end
  end
  table.sort(names)
  for _, name in ipairs(names) do
    self:add(
      "alias:" .. name,
      name,
      function() return string.format('#include "%s"\n', self:add_library(paths[name])) end
    )
  end
end

---@param options cudalua.Options
---@param reads_disk boolean
---@return cudalua.Gatherer
local function new_gatherer(options, reads_disk)
  local self = { options = options, reads_disk = reads_disk, names = {}, texts = {}, known = {}, originals = {} }
  self.needs_toolkit, self.is_computed, self.depth = false, false, 0
  setmetatable(self, Gatherer):add_library "prelude.cuh"
  return self
end

--- For a user's source.
---@param source string
---@param options cudalua.Options
---@param reads_disk boolean false leaves the user's files for the compiler to find
---@return cudalua.Headers
function headers.gather(source, options, reads_disk)
  local self, given, names = new_gatherer(options, reads_disk), options.headers or {}, {}
  for name in pairs(given) do
    check_size(string.format("'%s'", name), #given[name])
    names[#names + 1] = name
  end
  check_size("the source", #source)
  table.sort(names)
  for _, name in ipairs(names) do
    self.originals[name] = given[name]
    self:add(
      "given:" .. name,
      name,
      function()
        return string.format(
          "%s\n%s",
          format.line_directive(1, name),
          self:rewrite(given[name], string.match(name, "^.*/") or "", true)
        )
      end
    )
  end
  self.source = self:rewrite(source, "", false)
  -- Toolkit headers ask for the shims, and so do the user's when the compiler reads them from disk.
  if self.needs_toolkit then self:add_aliases(SHIMS) end
  if self.needs_toolkit and not reads_disk then self:add_aliases(STANDARD) end
  return self
end

--- Gathered headers with what only the CPU device needs, and the includes to put before the source.
---@param gathered cudalua.Headers
---@return cudalua.Headers
---@return string
function headers.for_cpu(gathered)
  if not (gathered.needs_toolkit or gathered.needs_rare) then return gathered, "" end
  local more = { names = { table.unpack(gathered.names) }, texts = { table.unpack(gathered.texts) } }
  more.known = setmetatable({}, { __index = gathered.known })
  setmetatable(more, { __index = gathered })
  ---@cast more cudalua.Gatherer
  if gathered.needs_toolkit then more:add_aliases(stand_ins.TOOLKIT) end
  return more, gathered.needs_rare and more:rewrite_library '#include "cpu/rare_intrinsics.cuh"\n' or ""
end

--- A copy of gathered headers that also holds a file of kernels/, and that file's name.
---@param gathered cudalua.Headers
---@param path string
---@return cudalua.Headers
---@return string
function headers.with_library(gathered, path)
  local name = "cudalua/" .. path
  local more = { names = { name, table.unpack(gathered.names) } }
  more.texts = { core.embedded("kernels/" .. path), table.unpack(gathered.texts) }
  return setmetatable(more, { __index = gathered }), name
end

--- For source that cudalua wrote, which includes files of kernels/ only.
---@param source string
---@return cudalua.Headers
function headers.gather_library(source)
  local self = new_gatherer({}, false)
  self.source = self:rewrite_library(source)
  return self
end

return headers
