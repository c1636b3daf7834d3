--- Finds what costs a kernel time, for `kernel:inspect(...).notes`.
---
---     for k = 1, #a do s = s + a[order[k]] end     -- sum.lua:3: a check stays in an inner loop; ...
---
--- It reads the final IR, so it says nothing of what has been folded, proved or found dead. An earlier pass adds a note
--- of its own by putting the text in a node's `note`; a merge or a floating node must be given a `path` and a
--- `line` too.

local dtypes = require "cudalua.base.dtypes"
local loops = require "cudalua.compiler.back.loops"

local WIDE_ARITHMETIC = "float64 arithmetic, although every float array is narrower; convert an operand with "
  .. 'cuda.float32, or pass the option float = "float32"'
local LOOP_CHECK = "a check stays in an inner loop; make an index linear in a 'for' loop's counter, move any other "
  .. "test before the loop, or pass the option checks = false, which keeps only 'assert' and its kin"

--- A conversion, a copy or a change of sign is too cheap to mention.
local ARITHMETIC = { add = true, sub = true, mul = true, div = true, idiv = true, mod = true, pow = true, call = true }

---@type table<string, integer> the bits of each float in an element
local FLOAT_BITS = { float16 = 16, bfloat16 = 16, float32 = 32, complex64 = 32, float64 = 64, complex128 = 64 }

--- The bits of the widest float in any array that the kernel uses, or 0. A struct counts by the fields that are used.
---@param blocks cudalua.Block[]
---@return integer
local function widest_float(blocks)
  local widest = 0
  for _, block in ipairs(blocks) do
    for _, node in ipairs(block.code) do
      for _, operand in ipairs(node) do
        local facts = operand.type == "pointer" and dtypes.facts[operand.dtype]
        widest = math.max(widest, facts and FLOAT_BITS[facts.key] or 0)
      end
    end
  end
  return widest
end

--- A check whose condition is constant is an `error`, which ends the loop and so costs nothing at each turn.
---@param node cudalua.Node
---@return boolean
local function is_tested(node) return (node.op == "check" or node.op == "whole") and node[1].op ~= "constant" end

---@param header cudalua.Block
---@param note fun(node: cudalua.Node, text: string)
local function note_checks(header, note)
  local loop, version = loops.at(header, math.huge, true), header.version
  for _, block in ipairs(loop and loop.blocks or {}) do
    for _, node in ipairs(block.code) do
      if is_tested(node) and not (version and version.proven[node]) then note(node, LOOP_CHECK) end
    end
  end
end

---@class cudalua.Note
---@field path string
---@field line integer
---@field text string

---@param a cudalua.Note
---@param b cudalua.Note
---@return boolean
local function precedes(a, b)
  if a.path ~= b.path then return a.path < b.path end
  if a.line ~= b.line then return a.line < b.line end
  return a.text < b.text
end

--- Each note once, in the order of files and lines.
---@param notes cudalua.Note[]
---@return string[]
local function listed(notes)
  table.sort(notes, precedes)
  local texts = {}
  for _, note in ipairs(notes) do
    local text = string.format("%s:%s: %s", note.path, note.line > 0 and note.line or "?", note.text)
    if text ~= texts[#texts] then table.insert(texts, text) end
  end
  return texts
end

---@param blocks cudalua.Block[]
---@param floating cudalua.Node[]
---@return string[]
return function(blocks, floating)
  local notes, widest = {}, widest_float(blocks)
  local function note(node, text)
    local path, line = node.path or "?", node.line or 0
    table.insert(notes, { path = path, line = line, text = text })
  end
  local function note_each(nodes)
    for _, node in ipairs(nodes) do
      local is_wide = ARITHMETIC[node.op] and (node.type == "float" or node.type == "f64")
      if is_wide and widest > 0 and widest < 64 then note(node, WIDE_ARITHMETIC) end
      if node.note then note(node, node.note) end
    end
  end
  note_each(floating)
  for _, block in ipairs(blocks) do
    note_each(block.parameters)
    note_each(block.code)
    note_checks(block, note)
  end
  return listed(notes)
end
