--- Tells apart the tables and the closures that a kernel makes.
---
--- Each gets a number, which joins as any integer does, and costs nothing unless something compares it:
---
---     local a = {}                      -- 1
---     local b = i > 9 and {} or a       -- merge(2, 1)
---     if a == b then ... end            -- 1 == merge(2, 1)
---
--- All that one place in a loop makes have the same number, so one that an earlier turn has left cannot be told from
--- another that is made in a loop.

---@class cudalua.Identity
---@field number cudalua.Node
---@field repeats boolean it may have been made in a loop
---@field is_carried boolean and in an earlier turn of it

local store = require "cudalua.compiler.infer.store"

local identities = {}

---@param b cudalua.Builder
---@return cudalua.Identity
function identities.new(b)
  b:spend()
  return { number = b:constant(b.count), repeats = b:is_in_loop(), is_carried = false }
end

--- Are two tables, or two functions, the same one? nil if that cannot be known.
---@param b cudalua.Builder
---@param left cudalua.Value
---@param right cudalua.Value one of the two was made in the kernel
---@return cudalua.Node?
function identities.compare(b, left, right)
  local function identity_of(value) return (value.kind == "record" and store.read(b, value) or value).identity end
  local first, second = identity_of(left), identity_of(right)
  if not (first and second) then
    local other = first and right or left
    local is_from_host = other.source or other.kind == "choice" or other.kind == "intrinsic"
    return (first or second) and is_from_host and b:constant(false) or nil
  end
  if first.number == second.number then return b:constant(true) end
  local equal = b:compute("eq", "bool", first.number, second.number)
  local is_unsure = first.is_carried and second.repeats or second.is_carried and first.repeats
  return not is_unsure and equal or nil
end

return identities
