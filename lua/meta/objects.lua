---@meta
--- The objects that scripts hold.

---@alias cudalua.Shape integer|integer[]
---@alias cudalua.Scalar number|boolean|cudalua.Complex

---@class cudalua.DType
---@field name string
---@field size integer
---@overload fun(value: cudalua.Scalar): any

---@class cudalua.Complex
---@field real number
---@field imag number

---@class cudalua.Device
---@field kind "cuda"|"cpu"
---@field name string
---@field compute_capability? integer[]
---@field attributes table<string, any>
---@field memory fun(self: cudalua.Device): {total: integer, free: integer, in_use: integer, pooled: integer}
---@field trim fun(self: cudalua.Device)

---@class cudalua.Array
---@field [integer] any
---@field shape integer[]
---@field strides integer[]
---@field ndim integer
---@field size integer
---@field dtype cudalua.DType
---@field nbytes integer
---@field device cudalua.Device
---@field is_contiguous boolean
---@field ptr integer
---@field slice fun(self: cudalua.Array, first: integer, last?: integer, step?: integer): cudalua.Array
---@field view fun(self: cudalua.Array, ...: integer|integer[]): cudalua.Array
---@field reshape fun(self: cudalua.Array, shape: cudalua.Shape): cudalua.Array
---@field transpose fun(self: cudalua.Array, ...: integer|integer[]): cudalua.Array
---@field copy fun(self: cudalua.Array): cudalua.Array
---@field astype fun(self: cudalua.Array, dtype: cudalua.DType|string): cudalua.Array
---@field fill fun(self: cudalua.Array, value: cudalua.Scalar): cudalua.Array
---@field assign fun(self: cudalua.Array, source: cudalua.Array|table): cudalua.Array
---@field to_table fun(self: cudalua.Array): table
---@field to_bytes fun(self: cudalua.Array): string
---@field to fun(self: cudalua.Array, device: cudalua.Device|string): cudalua.Array
---@field to_host fun(self: cudalua.Array): cudalua.Array
---@field save fun(self: cudalua.Array, path: string, options?: table)
---@field show fun(self: cudalua.Array, options?: table)
---@field free fun(self: cudalua.Array)

---@class cudalua.Kernel
---@field [table] fun(...: any)
---@field forall fun(self: cudalua.Kernel, shape: cudalua.Shape): fun(...: any)
---@field inspect fun(self: cudalua.Kernel, ...: any): table
---@field free fun(self: cudalua.Kernel)

---@class cudalua.Module
---@field kernel fun(self: cudalua.Module, name: string): cudalua.Kernel
---@field global fun(self: cudalua.Module, name: string): cudalua.Array
---@field free fun(self: cudalua.Module)
