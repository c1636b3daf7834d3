--- An outside library, declared as data and loaded at first use. A routine is one row: its result, then the role of
--- each parameter.
---
---     cblas_sscal = "void: int float write int"
---
--- Results:
---   void
---   status   0; or a failure, which is raised; or a refusal, which makes the call return false
---   text     a C string, for `call_now`
---   pointer  a plan, for `make_plan`
---
--- Roles, and what a call gives for each:
---   int, int64, size, float, double   a number. An enum is an int
---   letter          a string of one letter, which is passed as a char
---   address         an integer, for a pointer that is not followed
---   null            nothing: a null pointer is passed
---   bytes, int_at   a string of up to 16 bytes, or an int, whose copy is passed by address
---   out             nothing: the address of 16 bytes of host memory is passed, and `call_now` returns them
---   list            a string of any length, which is passed by address. Not for a call that is queued
---   handle          nothing: the device's handle is passed, set to the current stream
---   plan, int_plan  what `make_plan` gave, which is passed as a pointer or an int
---   read, write     an array, whose address is passed. Work on it is ordered as for a kernel. `call_now` takes `true`
---                   for any array, and treats it as `out`
---   update          the same, for an input that is overwritten
---   work            the same, for an array that every repeat uses
---
--- These come last, and are not passed:
---   reached         an array that is updated through a list of addresses
---   plan_work       the array for the plan to work in, or false. The plan comes first, and is given the stream too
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
---@field statuses? table<string, integer> by name, for messages, if no function names them
---@field path? string|false once it has been looked for
---@field loaded? table<string, userdata>
local Library = {}
Library.__index = Library

---@param declaration table
---@return cudalua.Library
function Library.declare(declaration) return setmetatable(declaration, Library) end

--- Rows for the routines that have a form for each dtype. In a name, `?` stands for each of the letters.
---@param routines table<string, string> they are added to this
---@param letters string
---@param rows table<string, string>
function Library.add_forms(routines, letters, rows)
  for letter in string.gmatch(letters, ".") do
    for name, row in pairs(rows) do
      routines[string.gsub(name, "%?", letter)] = row
    end
  end
end

--- A row's result and roles.
---@param row string
---@return string[]
function Library.parse(row)
  local words = {}
  for word in string.gmatch(row, "[%w_]+") do
    words[#words + 1] = word
  end
  return words
end

---@param library cudalua.Library
---@param addresses table<string, lightuserdata>
---@return table<string, userdata>
local function bind(library, addresses)
  ---@type table<string, any>
  local conventions = { name = library.name, refusals = 0, statuses = "" }
  local loaded = {}
  for purpose, symbol in pairs(library.conventions) do
    conventions[purpose] = addresses[symbol]
  end
  for _, status in ipairs(library.refusals) do
    conventions.refusals = conventions.refusals | 1 << library.constants[status]
  end
  for name, number in pairs(library.statuses or {}) do
    conventions.statuses = string.format("%s\n%d %s", conventions.statuses, number, name)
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
---@return string ... any text, and then the bytes of each out-parameter
function Library:call_now(name, device, ...) return core.call_now(self.loaded[name], device, ...) end

--- Runs a routine that makes a plan, at once. Returns nil if its result is null.
---@param name string
---@param destroy string the routine that destroys the plan, once nothing needs it
---@param device cudalua.Device
---@param ... any
---@return cudalua.LibraryPlan?
function Library:make_plan(name, destroy, device, ...)
  return core.plan(self.loaded[name], device, self.loaded[destroy], ...)
end

return Library
