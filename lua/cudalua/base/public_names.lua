--- The public functions and values that the compiler recognises. It does so by identity, so that
--- `local grid = cuda.grid` works.

local check = require "cudalua.base.check"

local public_names = {
  --- Such as "cuda.grid".
  ---@type table<any, string>
  of = {},
  --- The public tables, by names such as "cuda.math". Help knows them by identity too.
  ---@type table<string, table>
  namespaces = {},
}

--- Makes a value that kernels take for the public one of that name, and that the host cannot call. The library's own
--- kernels capture these, and so need no public table.
---@param name string
---@return any
function public_names.intrinsic(name)
  local function refuse()
    check.fail("%s works only inside a kernel\n  make the function one with cuda.jit, and launch it", name)
  end
  public_names.of[refuse] = name
  return refuse
end

return public_names
