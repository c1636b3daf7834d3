--- Reads the integers in which the C core packs several facts. It exports a mask for each.

local bits = {}

--- The number that the mask's bits hold.
---@param packed integer
---@param mask integer neighbouring bits, without the highest
---@return integer
function bits.extract(packed, mask)
  local lowest = mask & -mask
  return (packed & mask) // lowest
end

return bits
