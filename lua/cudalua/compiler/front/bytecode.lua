--- Reads what `string.dump` gives. The REPL and `load` keep no source, so bytecode is the compiler's input.
---
--- A function becomes a prototype: its instructions, constants, upvalues, nested functions, lines and local names. For
--- `function(x) return x + 1 end` the instructions are `ADDI 1 0 1`, `MMBINI 0 1 6 0`, `RETURN1 1` and `RETURN0`.

local core = require "cudalua.core"
local check = require "cudalua.base.check"

---@class cudalua.Prototype
---@field file string as error messages name it
---@field path string as profilers should name it
---@field is_library boolean it is cudalua's own code
---@field first_line integer
---@field parameters integer
---@field is_vararg boolean
---@field registers integer
---@field code integer[]
---@field constants any[] from 0
---@field upvalues {in_stack: boolean, index: integer, name: string?}[] from 0
---@field children cudalua.Prototype[] from 0
---@field lines integer[] empty if the chunk was stripped
---@field locals {name: string, first: integer, last: integer}[] each is active from `first` to `last`
---@field flow? cudalua.Flow
---@field cells? table<integer, boolean> the upvalues that are cells, when a kernel makes a closure of it

local bytecode = {}

local HEADER = "\27Lua\x54\0\x19\x93\r\n\x1a\n\4\8\8" .. string.pack("=jn", 0x5678, 370.5)
local ABSOLUTE_LINE = -128

---@class cudalua.Reader
---@field text string
---@field at integer
local Reader = {}
Reader.__index = Reader

---@param format string
---@return any
function Reader:read(format)
  local value
  value, self.at = string.unpack(format, self.text, self.at)
  return value
end

--- Seven bits to a byte, the highest first; the last byte has its top bit set.
---@return integer
function Reader:size()
  local value = 0
  repeat
    local byte = self:read "B"
    value = value << 7 | byte & 127
  until byte >= 128
  return value
end

---@return string?
function Reader:string()
  local size = self:size()
  if size == 0 then return nil end
  self.at = self.at + size - 1
  return string.sub(self.text, self.at - size + 1, self.at - 1)
end

---@param first integer the first item's index
---@param read fun(): any
---@return any[]
function Reader:list(first, read)
  local list = {}
  for i = first, first + self:size() - 1 do
    list[i] = read()
  end
  return list
end

---@return any
function Reader:constant()
  local tag = self:read "B"
  if tag == 3 then return self:read "=j" end
  if tag == 19 then return self:read "=n" end
  if tag == 4 or tag == 20 then return self:string() end
  if tag == 0 then return nil end
  return tag == 17
end

--- Lines are stored as differences, with an absolute one where a difference would not fit.
---@param first_line integer
---@return integer[]
function Reader:lines(first_line)
  local lines, absolute = self:list(1, function() return self:read "b" end), {}
  for _ = 1, self:size() do
    local pc = self:size() + 1
    absolute[pc] = self:size()
  end
  local line = first_line
  for pc, difference in ipairs(lines) do
    line = difference == ABSOLUTE_LINE and absolute[pc] or line + difference
    lines[pc] = line
  end
  return lines
end

---@param origin {file: string, path: string, is_library: boolean}
---@return cudalua.Prototype
function Reader:prototype(origin)
  local proto = { file = origin.file, path = origin.path, is_library = origin.is_library }
  self:string()
  proto.first_line = self:size()
  self:size()
  proto.parameters = self:read "B"
  proto.is_vararg = self:read "B" ~= 0
  proto.registers = self:read "B"
  proto.code = self:list(1, function() return self:read "=I4" end)
  proto.constants = self:list(0, function() return self:constant() end)
  proto.upvalues = self:list(0, function()
    local bytes = self:read "c3"
    return { in_stack = string.byte(bytes, 1) ~= 0, index = string.byte(bytes, 2) }
  end)
  proto.children = self:list(0, function() return self:prototype(origin) end)
  proto.lines = self:lines(proto.first_line)
  proto.locals = self:list(1, function()
    local name = self:string()
    local first = self:size() + 1
    return { name = name, first = first, last = self:size() }
  end)
  for i = 0, self:size() - 1 do
    proto.upvalues[i].name = self:string()
  end
  return proto
end

---@param dump string
---@param source string the chunk's name
---@param file string its short form
---@return cudalua.Prototype
function bytecode.read(dump, source, file)
  if string.sub(dump, 1, #HEADER) ~= HEADER then
    local version = string.byte(dump, 5)
    check.fail(
      "Lua kernels need the bytecode of a standard Lua 5.4, and this is Lua %d.%d or a modified one",
      version >> 4,
      version & 15
    )
  end
  local origin = {
    file = file,
    path = string.match(source, "^@(.*)") or file,
    is_library = string.find(source, "^=%[cudalua%]") ~= nil,
  }
  return setmetatable({ text = dump, at = #HEADER + 2 }, Reader):prototype(origin)
end

---@type table<string, cudalua.Prototype>
local by_dump = setmetatable({}, { __mode = "v" })

--- The prototype of any Lua function, by indexing. Closures of the same code share one.
---@type table<any, cudalua.Prototype?>
bytecode.of = setmetatable({}, {
  __mode = "k",
  __index = function(known, fn)
    if type(fn) ~= "function" or core.c_code(fn) then return nil end
    local dump = string.dump(fn)
    local proto = by_dump[dump]
    if not proto then
      local info = debug.getinfo(fn, "S")
      proto = core.keep_first(by_dump, dump, bytecode.read(dump, info.source, info.short_src))
    end
    known[fn] = proto
    return proto
  end,
})

return bytecode
