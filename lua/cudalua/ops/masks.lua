--- Finds where a mask is true, in the steps that kernels/filter.cu describes.

local core = require "cudalua.core"
local builtin = require "cudalua.toolchain.builtin"
local dtypes = require "cudalua.base.dtypes"

local int64, null = dtypes.named.int64, core.null
local INT64 = { int64 }
--- One block sums the others' counts, so there are no more of them than this.
local MOST_BLOCKS = 8192

local masks = {}

--- How a kind of device runs the steps.
---@class cudalua.MaskMethod
---@field share integer the flags that are worth a block
---@field launch fun(name: string, types: cudalua.DType[], device: cudalua.Device, blocks: integer, ...: any)

---@type table<string, cudalua.MaskMethod>
masks.methods = {
  cuda = {
    share = 4096,
    launch = function(name, types, device, blocks, ...)
      builtin.launch("filter.cu", name .. "<%s>", types, device, 256 * blocks, ...)
    end,
  },
  cpu = {
    share = 1 << 16,
    launch = function(name, types, device, blocks, ...)
      builtin.loop("cpu/filter.cu", name .. "_in_loop<%s>", types, device, blocks, ...)
    end,
  },
}

--- Places for a total, by device. One is taken out while in use, since a finalizer or a coroutine may filter too.
---@type table<cudalua.Device, cudalua.Array[]>
local idle_slots = {}

--- Waits for the count of true flags. Each block's place in the result is left in `starts`.
---@param mask cudalua.Array
---@param blocks integer
---@param starts? cudalua.Array a lone block has none
---@return integer
local function count(mask, blocks, starts)
  local device = mask.device
  local launch, slots = masks.methods[device.kind].launch, idle_slots[device] or {}
  idle_slots[device] = slots
  local slot = table.remove(slots) or core.slot(device, int64)
  launch("count_kept", INT64, device, blocks, starts or slot, mask)
  if starts then launch("place_kept", INT64, device, 1, starts, blocks, slot) end
  local total = slot[1]
  table.insert(slots, slot)
  return total
end

---@param kernel string
---@param dtype cudalua.DType
---@param mask cudalua.Array
---@param ... cudalua.Array what else the kernel reads
---@return cudalua.Array
local function keep(kernel, dtype, mask, ...)
  local device = mask.device
  if #mask == 0 then return core.empty(device, 0, dtype) end
  local method = masks.methods[device.kind]
  local blocks = math.min((#mask + method.share - 1) // method.share, MOST_BLOCKS)
  local starts <close> = blocks > 1 and core.empty(device, blocks, int64) or nil
  local out = core.empty(device, count(mask, blocks, starts), dtype)
  if #out > 0 then method.launch(kernel, { dtype }, device, blocks, out, mask, starts or null, ...) end
  return out
end

--- The indices at which a vector of booleans is true.
---@param mask cudalua.Array
---@return cudalua.Array
function masks.indices(mask) return keep("keep_indices", int64, mask) end

--- The elements that it chooses from a vector of numbers.
---@param mask cudalua.Array
---@param vector cudalua.Array
---@return cudalua.Array
function masks.elements(mask, vector) return keep("keep_elements", vector.dtype, mask, vector) end

return masks
