--- Stacks of matrices, and what BLAS and its kin ask of them: contiguous rows or columns, and sizes that fit an int.

local matrices = {}

matrices.LIMIT = (1 << 31) - 1

--- One and zero, as complex values of each width. A real routine reads only the first part.
matrices.ONE = { [4] = string.pack("ff", 1, 0), [8] = string.pack("dd", 1, 0) }
matrices.ZERO = string.rep("\0", 16)

--- By dtype, the letter that starts the name of a routine, and the dtype of a real part.
matrices.LETTERS = { float32 = "s", float64 = "d", complex64 = "c", complex128 = "z" }
matrices.REALS = { float32 = "float32", float64 = "float64", complex64 = "float32", complex128 = "float64" }

--- out = x y, for stacks of one dtype.
---@class cudalua.Product
---@field out cudalua.Array {count, rows, columns}, contiguous
---@field x cudalua.Array {count, rows, depth}
---@field y cudalua.Array {count, depth, columns}
---@field count integer
---@field rows integer
---@field depth integer
---@field columns integer
---@field device cudalua.Device
---@field dtype cudalua.DType

---@param out cudalua.Array
---@param x cudalua.Array
---@param y cudalua.Array
---@return cudalua.Product
function matrices.product(out, x, y)
  local count, rows, depth = table.unpack(x.shape)
  local product = { out = out, x = x, y = y, count = count, rows = rows, depth = depth, device = out.device }
  product.columns, product.dtype = out.size // (count * rows), out.dtype
  return product
end

---@class cudalua.Matrices
---@field array cudalua.Array {count, rows, columns}
---@field by_rows boolean each row is contiguous; if not, each column is
---@field leading integer the elements from one such run to the next
---@field between integer and from one matrix to the next

--- A stack as such a library sees it, or nil if it must be copied first. An axis of one element may have any stride.
---@param stack cudalua.Array
---@param count integer
---@param rows integer
---@param columns integer
---@return cudalua.Matrices?
function matrices.describe(stack, count, rows, columns)
  local between, down, along = table.unpack(stack.strides)
  local by_rows, leading = (columns == 1 or along == 1) and (rows == 1 or down >= columns), nil
  if by_rows then
    leading = rows == 1 and columns or down
  elseif (rows == 1 or down == 1) and along >= rows then
    leading = along
  end
  if count == 1 then between = 0 end
  if not leading or leading > matrices.LIMIT or between < 0 then return nil end
  return { array = stack, by_rows = by_rows, leading = leading, between = between }
end

return matrices
