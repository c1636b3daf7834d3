--- Lua's `table` library, as kernels run it. These functions are compiled into a kernel, and never run on the host.

local public_names = require "cudalua.base.public_names"

local error, type, local_array = error, type, public_names.intrinsic "cuda.local_array"

local SHORT_LIST = 64

local tables = {}

function tables.append(list, value) list[#list + 1] = value end

function tables.insert(list, position, value)
  local count = #list
  if position < 1 or position > count + 1 then error "bad argument #2 to 'insert' (position out of bounds)" end
  for i = count, position, -1 do
    list[i + 1] = list[i]
  end
  list[position] = value
end

function tables.pop(list)
  local count = #list
  local value = list[count]
  list[count] = nil
  return value
end

function tables.remove(list, position)
  local count = #list
  if position ~= count and (position < 1 or position > count + 1) then
    error "bad argument #2 to 'remove' (position out of bounds)"
  end
  local value = list[position]
  for i = position, count - 1 do
    list[i] = list[i + 1]
  end
  list[position < count and count or position] = nil
  return value
end

function tables.move(from, first, last, start, to)
  if start > last or start <= first then
    for i = 0, last - first do
      to[start + i] = from[first + i]
    end
  else
    for i = last - first, 0, -1 do
      to[start + i] = from[first + i]
    end
  end
  return to
end

function tables.concat(list, separator, first, last)
  local text = ""
  for i = first or 1, last or #list do
    local item = list[i]
    if type(item) ~= "string" and type(item) ~= "number" then
      error("invalid value (at index " .. i .. ") in table for 'concat'")
    end
    if separator and i > (first or 1) then text = text .. separator end
    text = text .. item
  end
  return text
end

local function swap(list, i, j)
  list[i], list[j] = list[j], list[i]
end

--- Moves what belongs before the pivot, which is next to last, in front of what belongs after it. Gives its new place.
local function partition(list, low, high, less)
  local pivot, left, right = list[high - 1], low, high - 1
  while true do
    repeat
      left = left + 1
      local is_before = less(list[left], pivot)
      if is_before and left == high - 1 then error "invalid order function for sorting" end
    until not is_before
    repeat
      right = right - 1
      local is_after = less(pivot, list[right])
      if is_after and right < left then error "invalid order function for sorting" end
    until not is_after
    if right < left then break end
    swap(list, left, right)
  end
  swap(list, high - 1, left)
  return left
end

--- Orders the first, middle and last items, and parts the rest. Gives the pivot's place, or 0 if that has sorted all.
local function divide(list, low, high, less)
  if less(list[high], list[low]) then swap(list, low, high) end
  if high - low == 1 then return 0 end
  local middle = (low + high) >> 1
  if less(list[middle], list[low]) then
    swap(list, middle, low)
  elseif less(list[high], list[middle]) then
    swap(list, middle, high)
  end
  if high - low == 2 then return 0 end
  swap(list, middle, high - 1)
  return partition(list, low, high, less)
end

--- Threads that sort by insertion stay in step, so it is much the quicker for a short list.
local function insert_in_order(list)
  for i = 2, #list do
    local item, before = list[i], i - 1
    while before >= 1 and item < list[before] do
      list[before + 1], before = list[before], before - 1
    end
    list[before + 1] = item
  end
end

local function is_less(a, b) return a < b end

--- A quicksort with the interpreter's choice of pivots, so that items which compare equal end in the same order. The
--- larger part of a range waits, so few ever do.
local function sort(list, less)
  local waiting, count, low, high = local_array(32, "int64"), 0, 1, #list
  while low < high or count > 0 do
    if low >= high then
      low, high, count = waiting[count] >> 32, waiting[count] & 0xffffffff, count - 1
    end
    local pivot = low < high and divide(list, low, high, less or is_less) or 0
    if pivot == 0 then
      low = high
    elseif pivot - low < high - pivot then
      waiting[count + 1], count, high = (pivot + 1) << 32 | high, count + 1, pivot - 1
    else
      waiting[count + 1], count, low = low << 32 | (pivot - 1), count + 1, pivot + 1
    end
  end
end

--- For numbers of one type in their own order. Only zeros and NaNs can then show how they were sorted.
function tables.sort_numbers(list, are_floats)
  local is_plain = #list <= SHORT_LIST
  for i = 1, is_plain and are_floats and #list or 0 do
    is_plain = is_plain and (list[i] < 0 or list[i] > 0)
  end
  if is_plain then return insert_in_order(list) end
  sort(list)
end

tables.sort = sort

return tables
