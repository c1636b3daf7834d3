--- Marks the operations that the option `races` checks, with what its messages need. back/races.lua does the rest.

--- An operation's use of one array.
---@class cudalua.Access
---@field kind "load"|"store"|"atomic"|"copy from"|"copy to"|"renew"
---@field operand integer which of the operation's is the pointer
---@field place? string "file:line"
---@field name? string the array's, where it is used
---@field bytes? integer those that a new local array takes

local accesses = {}

--- The user's file and line, unless the function has been stripped.
---@param b cudalua.Builder
---@return string?
function accesses.place(b)
  local frame = b:user_frames()[1]
  local line = frame and (frame.step and frame.step.line or frame.proto.lines[1] and frame.proto.first_line)
  return line and string.format("%s:%d", frame.proto.file, line) or nil
end

--- Keeps a name that an array goes by, for the operations that know none, such as `fill` or the read of a field.
---@param b cudalua.Builder
---@param array cudalua.Value
---@param name any
function accesses.name(b, array, name)
  if b.finds_races and name then array.pointer.array_name = array.pointer.array_name or name end
end

---@param b cudalua.Builder
---@param node cudalua.Node
---@param kind string
---@param array? cudalua.Value
---@param operand? integer the default is the first
---@return cudalua.Node node
function accesses.mark(b, node, kind, array, operand)
  if not b.finds_races then return node end
  local name = array and array.whole and array.whole.name or nil
  node.accesses = node.accesses or {}
  table.insert(node.accesses, { kind = kind, operand = operand or 1, place = accesses.place(b), name = name })
  return node
end

--- Notes that a local array is new, and so holds nothing, though it may lie where an earlier one did.
---@param b cudalua.Builder
---@param array cudalua.Value
---@param bytes integer
function accesses.renew(b, array, bytes)
  if not b.finds_races then return end
  local node = b:add("effect", nil, { array.pointer, array.offset, detail = "renew" })
  node.accesses = { { kind = "renew", operand = 1, bytes = bytes } }
end

return accesses
