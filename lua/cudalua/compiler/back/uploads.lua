--- Gives a guard the arrays that hold what a kernel has captured in bulk.

local core = require "cudalua.core"
local Packer = require "cudalua.compiler.back.pack"

--- A plain list of numbers, as it was packed last.
---@class cudalua.PackedList
---@field bytes string
---@field start integer how many bytes come before it
---@field are_integers boolean

local uploads = {}

--- What puts the numbers of captured lists in an array.
---@param upload fun(bytes: string): cudalua.Array
---@return fun(numbers: any[]): cudalua.Array
function uploads.spiller(upload)
  return function(numbers)
    for i, value in ipairs(numbers) do
      numbers[i] = string.pack(math.type(value) == "float" and "d" or "i8", value == true and 1 or value or 0)
    end
    return upload(table.concat(numbers))
  end
end

--- While plain lists keep their lengths and types, only their own bytes need replacing. The last launch's are left as
--- they are, since another coroutine may be using them.
---@param last {bytes: string, lists: cudalua.PackedList[]}
---@param tables table[]
---@return {bytes: string, lists: cudalua.PackedList[]}?
local function refreshed(last, tables)
  local current = last
  for i, list in ipairs(last.lists) do
    local bytes, are_integers = core.pack_numbers(tables[i], list.bytes)
    local is_alike = bytes and #bytes == #list.bytes and are_integers == list.are_integers
    if not bytes or not is_alike or debug.getmetatable(tables[i]) then return nil end
    for earlier = 1, i - 1 do
      if rawequal(tables[earlier], tables[i]) then return nil end
    end
    if bytes ~= list.bytes then
      local before, after = string.sub(current.bytes, 1, list.start), string.sub(current.bytes, list.start + #bytes + 1)
      current = { bytes = before .. bytes .. after, lists = table.move(current.lists, 1, #last.lists, 1, {}) }
      current.lists[i] = { bytes = bytes, start = list.start, are_integers = list.are_integers }
    end
  end
  return current
end

--- What puts captured tables and strings in an array, or finds that the code does not fit them.
---@param packing cudalua.Packing
---@param upload fun(bytes: string): cudalua.Array
---@return fun(tables: table[]): cudalua.Array?
function uploads.packer(packing, upload)
  local last
  return function(tables)
    local current = last and refreshed(last, tables)
    if not current then
      local bytes, lists = Packer.pack(packing, tables)
      if not bytes then return nil end
      last = lists and { bytes = bytes, lists = lists } or nil
      return upload(bytes)
    end
    last = current
    return upload(current.bytes)
  end
end

return uploads
