--- An outside library, declared as data and loaded at first use. A routine is one row: its result, then the role of
--- each parameter.
---
---     cblas_sscal = "void: int float write int"
---
--- Results:
---   void
---   status   0; or a failure, which is raised; or a refusal, which makes the call return false
---   text     a C string, for `call_now`
---
--- Roles, and what a call gives for each:
---   int, int64, float, double   a number. An enum is an int
---   bytes                       a string of up to 16 bytes, whose copy is passed by address
---   read, write                 an array, whose address is passed. Work on it is ordered as for a kernel
---   handle                      nothing: the device's handle is passed, set to the current stream
---
--- tests/devices/test_routines.lua compares each declaration with the library's header.

local core = require "cudalua.core"

---@class cudalua.Library
---@field name string
---@field files fun(): string[], string? the names to try, best first; and a library to look beside
---@field constants table<string, integer>
---@field routines table<string, string>
---@field conventions table<string, string> the symbols for the functions of `cudalua_conventions` (src/core/handle.h)
---@field refusals string[] the statuses that mean "not on this device" or "not for these arguments"
---@field path? string|false once it has been looked for
---@field loaded? table<string, userdata>
local Library = {}
Library.__index = Library

---@param declaration table
---@return cudalua.Library
function Library.declare(declaration) return setmetatable(declaration, Library) end

--- A row's result and roles.
---@param row string
---@return string[]
function Library.parse(row)
  local words = {}
  for word in string.gmatch(row, "%w+") do
    words[#words + 1] = word
  end
  return words
end

---@param library cudalua.Library
---@param addresses table<string, lightuserdata>
---@return table<string, userdata>
local function bind(library, addresses)
  ---@type table<string, any>
  local conventions = { name = library.name, refusals = 0 }
  local loaded = {}
  for purpose, symbol in pairs(library.conventions) do
    conventions[purpose] = addresses[symbol]
  end
  for _, status in ipairs(library.refusals) do
    conventions.refusals = conventions.refusals | 1 << library.constants[status]
  end
  for name, row in pairs(library.routines) do
    loaded[name] = core.routine(conventions, name, addresses[name], table.unpack(Library.parse(row)))
  end
  return loaded
end

--- Returns the path of its file, or false. Its absence is remembered too, since every product asks.
---@return string|false
function Library:load()
  if self.path ~= nil then return self.path end
  local symbols = {}
  for name in pairs(self.routines) do
    symbols[#symbols + 1] = name
  end
  for _, symbol in pairs(self.conventions) do
    symbols[#symbols + 1] = symbol
  end
  local files, beside = self.files()
  for _, file in ipairs(files) do
    local path, addresses = core.find_library(file, symbols, beside)
    if path then
      self.loaded = bind(self, addresses)
      self.path = path
      return path
    end
  end
  self.path = false
  return false
end

--- Queues a routine of a loaded library, or records it. With `repeats` above 1 it runs that often, on each row of the
--- arrays in turn. Returns false if the library refuses.
---@param name string
---@param device cudalua.Device
---@param repeats integer
---@param ... any
---@return boolean
function Library:call(name, device, repeats, ...) return core.call(self.loaded[name], device, repeats, ...) end

--- Runs a routine that takes no array, at once.
---@param name string
---@param device cudalua.Device
---@param ... any
---@return boolean is_taken
---@return string? text
function Library:call_now(name, device, ...) return core.call_now(self.loaded[name], device, ...) end

return Library
