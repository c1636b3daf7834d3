---@meta _
--- Arrays, their elements, and what their methods take.

--- A length, or a list of extents such as {2, 3}.
---@alias cudalua.Shape integer|integer[]

--- Such as `cuda.float32`, or its name, "float32".
---@alias cudalua.DTypeLike cudalua.DType|string

--- An axis, or a list of them. They count from 1, and -1 is the last.
---@alias cudalua.Axes integer|integer[]

--- An axis, or a table of axes and options, as in {1, 3, keepdims = true}. With no axis and no `keepdims`, the result
--- is one Lua value; otherwise it is an array.
---@alias cudalua.ReducedAxes integer|cudalua.ReducedAxisTable

--- One axis, or a table of it and options, as in {2, keepdims = true}. With no axis and no `keepdims`, the result is
--- one Lua integer; otherwise it is an array.
---@alias cudalua.ReducedAxis integer|cudalua.ReducedAxisTable

--- An axis, or a table of axes and options, as in {2, ddof = 1}. With no axis and no `keepdims`, the result is one
--- Lua value; otherwise it is an array.
---@alias cudalua.SpreadAxes integer|cudalua.SpreadAxisTable

--- One axis, by default the last, or a table of it and options, as in {1, descending = true}.
---@alias cudalua.SortAxis integer|cudalua.SortAxisTable

--- One axis, by default the last, or a table of it and options, as in {1, smallest = true}.
---@alias cudalua.TopAxis integer|cudalua.TopAxisTable

---@alias cudalua.Scalar number|boolean|cudalua.Complex
---@alias cudalua.ArrayLike cudalua.Array|cudalua.Scalar|any[]
---@alias cudalua.Bulk cudalua.Array|any[]

--- The type of an array's elements. Calling it casts a value, or makes a struct value from a table.
---@class cudalua.DType
---@field name string # Its name, such as "float32".
---@field size integer # The bytes of one element.
---@overload fun(value: any): any

--- A complex value, from `cuda.complex`. It has + - * / ^, negation and ==.
---@class cudalua.Complex
---@field real number # The real part.
---@field imag number # The imaginary part.
---@operator add(cudalua.Complex|number): cudalua.Complex
---@operator sub(cudalua.Complex|number): cudalua.Complex
---@operator mul(cudalua.Complex|number): cudalua.Complex
---@operator div(cudalua.Complex|number): cudalua.Complex
---@operator pow(cudalua.Complex|number): cudalua.Complex
---@operator unm: cudalua.Complex

--- Parts and rearrangements that share an array's memory.
---@class cudalua.methods.views
--- A view of part of the first axis, both ends included. Negative ends count from the back, and a negative step runs
--- backwards.
--- ```lua
--- print(cuda.range(1, 5):slice(2, -2):to_table()) --> {2, 3, 4}
--- ```
---@field slice fun(self: cudalua.Array, first: integer, last?: integer, step?: integer): cudalua.Array
--- A view of part of several axes. Each argument is {first, last, step} as in `a:slice`, {} for the whole axis, or an
--- index, which removes the axis. So `a:view({}, 2)` is the second column of a matrix.
---@field view fun(self: cudalua.Array, ...: integer|integer[]): cudalua.Array
--- A view in another shape, of which one extent may be -1. If that would need a copy, it is an error: write
--- `a:copy():reshape(shape)`.
---@field reshape fun(self: cudalua.Array, shape: cudalua.Shape): cudalua.Array
--- A view with the axes in the order given, as in `a:transpose(2, 1, 3)`; or with none, reversed.
---@field transpose fun(self: cudalua.Array, ...: integer|integer[]): cudalua.Array
---@field T cudalua.Array # A view with all the axes reversed.
---@field mT cudalua.Array # A view with the last two axes swapped.
---@field real cudalua.Array # A view of the real parts; for a real array, itself.
---@field imag cudalua.Array # A view of the imaginary parts; for a real array, read-only zeros.
--- A view that runs backwards along some axes, by default all.
---@field flip fun(self: cudalua.Array, axes?: cudalua.Axes): cudalua.Array
--- A view without some axes of extent 1, by default all of them.
---@field squeeze fun(self: cudalua.Array, axes?: cudalua.Axes): cudalua.Array
---@field unsqueeze fun(self: cudalua.Array, axis: integer): cudalua.Array # A view with a new axis of extent 1 there.
--- A view of the last two axes' diagonal, or of the one `offset` above it.
---@field diagonal fun(self: cudalua.Array, offset?: integer): cudalua.Array
--- A read-only view that repeats it to a shape.
---@field broadcast_to fun(self: cudalua.Array, shape: cudalua.Shape): cudalua.Array
--- A view of the same bytes as another dtype; the last axis is rescaled if the sizes differ.
---@field reinterpret fun(self: cudalua.Array, dtype: cudalua.DTypeLike): cudalua.Array
--- A view of a struct's field; further names go into nested structs.
---@field field fun(self: cudalua.Array, name: string, ...: string): cudalua.Array

--- Copying and casting arrays, and bringing their values to Lua.
---@class cudalua.methods.copying
---@field copy fun(self: cudalua.Array): cudalua.Array # A contiguous copy.
--- A copy, cast to a dtype. Integers wrap; a float that becomes an integer loses its fraction, and stops at the limits.
---@field astype fun(self: cudalua.Array, dtype: cudalua.DTypeLike): cudalua.Array
---@field fill fun(self: cudalua.Array, value: any): cudalua.Array # Sets every element, and returns the array.
--- Copies a table or an array into it, and returns it. The source is broadcast, and may overlap it or be on another
--- device. An array is cast, but a table's values must fit. `a:assign(a + b)` is one kernel, and works in place.
---@field assign fun(self: cudalua.Array, source: cudalua.Array|any[]): cudalua.Array
---@field to_table fun(self: cudalua.Array): table # The elements, as nested Lua lists. It waits for the device.
---@field to_bytes fun(self: cudalua.Array): string # The elements' bytes, in row-major order.
--- A copy on a device, such as "cpu" or "cuda:1".
---@field to fun(self: cudalua.Array, device: cudalua.Device|string): cudalua.Array
--- A copy on the CPU, which is still an array. For Lua lists, see `a:to_table`.
---@field to_host fun(self: cudalua.Array): cudalua.Array

---@class cudalua.methods.files
--- Writes a .npy, .png or .jpg file, by the path's extension. A picture has the shape {height, width} or
--- {height, width, channels}, and the options are for pictures. With none, `uint8` and `uint16` are saved as they are,
--- floats with 2 to 4 channels run from 0 to 1, and anything else with one channel is scaled to its own range.
---@field save fun(self: cudalua.Array, path: string, options?: cudalua.SaveOptions)
--- Draws it as a picture in the terminal. It has the shape {height, width} or {height, width, channels}, and is scaled
--- as by `a:save`.
---@field show fun(self: cudalua.Array, options?: cudalua.PictureOptions)

---@class cudalua.methods.joining
--- A copy that is moved forwards along an axis, and wrapped round. Only a vector may leave the axis out.
---@field roll fun(self: cudalua.Array, shift: integer, axis?: integer): cudalua.Array
--- A copy with each element repeated along an axis. Only a vector may leave the axis out.
---@field repeated fun(self: cudalua.Array, count: integer, axis?: integer): cudalua.Array
--- The whole array repeated along its last axes.
---@field tile fun(self: cudalua.Array, counts: integer|integer[]): cudalua.Array
---@field tril fun(self: cudalua.Array, offset?: integer): cudalua.Array # A copy with zeros above a diagonal.
---@field triu fun(self: cudalua.Array, offset?: integer): cudalua.Array # A copy with zeros below a diagonal.
--- A copy with borders: of one width, or of a {before, after} for each axis.
---@field pad fun(self: cudalua.Array, widths: integer|integer[][], options?: cudalua.Padding): cudalua.Array

--- Picking elements by masks and by indices, as `a[mask]` and `a[indices]` do.
---@class cudalua.methods.selecting
--- The elements or rows at some indices along an axis, by default the first.
---@field take fun(self: cudalua.Array, indices: cudalua.Array|any[], axis?: integer): cudalua.Array
--- Each line along an axis, by default the last, at its own indices.
---@field take_along fun(self: cudalua.Array, indices: cudalua.Array|any[], axis?: integer): cudalua.Array
--- The elements or rows where a mask is true.
---@field filter fun(self: cudalua.Array, mask: cudalua.Array|boolean[]): cudalua.Array
--- The indices of what is not zero: {n} for a vector, otherwise {n, ndim}.
---@field nonzero fun(self: cudalua.Array): cudalua.Array

---@class cudalua.methods.elementwise
---@field eq fun(self: cudalua.Array, other: cudalua.ArrayLike): cudalua.Array # A mask of where it equals the other.
---@field ne fun(self: cudalua.Array, other: cudalua.ArrayLike): cudalua.Array # A mask of where it differs.
---@field lt fun(self: cudalua.Array, other: cudalua.ArrayLike): cudalua.Array # A mask of where it is less.
---@field le fun(self: cudalua.Array, other: cudalua.ArrayLike): cudalua.Array # A mask of where it is less or equal.
---@field gt fun(self: cudalua.Array, other: cudalua.ArrayLike): cudalua.Array # A mask of where it is greater.
---@field ge fun(self: cudalua.Array, other: cudalua.ArrayLike): cudalua.Array # A mask of where it is greater or equal.
--- Applies a function to each element, in one kernel. `fn` may be a built-in, such as `math.sin`.
---@field map fun(self: cudalua.Array, fn: function, options?: cudalua.VectorizeOptions): cudalua.Array, ...

---@class cudalua.methods.reductions
--- The sum. Integers and booleans are added in 64 bits.
--- ```lua
--- local a = cuda.to_device { { 1, 2, 3 }, { 4, 5, 6 } }
--- print(a:sum(), a:sum(2):to_table()) --> 21 {6, 15}
--- ```
---@field sum fun(self: cudalua.Array, axes?: cudalua.ReducedAxes): any
---@field prod fun(self: cudalua.Array, axes?: cudalua.ReducedAxes): any # The product.
--- The mean, which is `float64` for integers and booleans.
---@field mean fun(self: cudalua.Array, axes?: cudalua.ReducedAxes): any
---@field min fun(self: cudalua.Array, axes?: cudalua.ReducedAxes): any # The least element, or a NaN if there is one.
--- The greatest element, or a NaN if there is one.
---@field max fun(self: cudalua.Array, axes?: cudalua.ReducedAxes): any
--- The first index of the least element. With no axis, it counts in row-major order.
---@field argmin fun(self: cudalua.Array, axes?: cudalua.ReducedAxis): any
--- The first index of the greatest element. With no axis, it counts in row-major order.
---@field argmax fun(self: cudalua.Array, axes?: cudalua.ReducedAxis): any
---@field any fun(self: cudalua.Array, axes?: cudalua.ReducedAxes): any # Whether any element is true, or not zero.
---@field all fun(self: cudalua.Array, axes?: cudalua.ReducedAxes): any # Whether every element is true, or not zero.
---@field var fun(self: cudalua.Array, axes?: cudalua.SpreadAxes): any # The variance.
---@field std fun(self: cudalua.Array, axes?: cudalua.SpreadAxes): any # The standard deviation.
--- The middle value, or the mean of the middle two.
---@field median fun(self: cudalua.Array, axes?: cudalua.ReducedAxes): any
--- The value a share `q`, from 0 to 1, of the way through the sorted ones. It interpolates linearly.
---@field quantile fun(self: cudalua.Array, q: number, axes?: cudalua.ReducedAxes): any

---@class cudalua.methods.order
--- A sorted copy, ascending. Equal elements keep their order, and NaN is last.
---@field sorted fun(self: cudalua.Array, axes?: cudalua.SortAxis): cudalua.Array
--- The indices that sort an axis. Equal elements keep their order, and `a:take_along` applies the indices.
---@field argsort fun(self: cudalua.Array, axes?: cudalua.SortAxis): cudalua.Array
--- The `k` largest values along an axis, largest first, and their indices.
---@field top_k fun(self: cudalua.Array, k: integer, axes?: cudalua.TopAxis): top: cudalua.Array, indices: cudalua.Array
--- The distinct values of all axes, ascending. NaNs count as one.
---@field unique fun(self: cudalua.Array, options?: cudalua.Counting): values: cudalua.Array, counts: cudalua.Array?
---@field cumsum fun(self: cudalua.Array, axis?: integer): cudalua.Array # Running sums, by default along the last axis.
--- Running products, by default along the last axis.
---@field cumprod fun(self: cudalua.Array, axis?: integer): cudalua.Array
--- Each element less the one before, by default along the last axis.
---@field diff fun(self: cudalua.Array, axis?: integer): cudalua.Array

--- Elements of one dtype, on one device. Indices and axes count from 1, and `#a` is the first extent.
--- Operators work element by element, but comparisons are methods: `a:gt(0)`.
---@class cudalua.Array: cudalua.methods.views, cudalua.methods.copying, cudalua.methods.files, cudalua.methods.joining
---@class cudalua.Array: cudalua.methods.selecting, cudalua.methods.elementwise, cudalua.methods.reductions
---@class cudalua.Array: cudalua.methods.order
---@field [integer] any # An element, or a view of a row.
---@field [cudalua.Array] any # A copy of what a mask or some indices choose; it can be assigned to.
---@field shape integer[] # The extent of each axis.
---@field strides integer[] # The step along each axis, in elements.
---@field ndim integer # The number of axes.
---@field size integer # The number of elements.
---@field dtype cudalua.DType # The elements' type.
---@field nbytes integer # The elements' bytes.
---@field device cudalua.Device # Where it is.
---@field is_contiguous boolean # Whether it is row-major with no gaps.
---@field ptr integer # The first element's address. From then on, operators on the array are not fused.
--- Releases its memory now, and not when it is collected. Its views become unusable too.
---@field free fun(self: cudalua.Array)
---@operator add(cudalua.ArrayLike): cudalua.Array
---@operator sub(cudalua.ArrayLike): cudalua.Array
---@operator mul(cudalua.ArrayLike): cudalua.Array
---@operator div(cudalua.ArrayLike): cudalua.Array
---@operator idiv(cudalua.ArrayLike): cudalua.Array
---@operator mod(cudalua.ArrayLike): cudalua.Array
---@operator pow(cudalua.ArrayLike): cudalua.Array
---@operator band(cudalua.ArrayLike): cudalua.Array
---@operator bor(cudalua.ArrayLike): cudalua.Array
---@operator bxor(cudalua.ArrayLike): cudalua.Array
---@operator shl(cudalua.ArrayLike): cudalua.Array
---@operator shr(cudalua.ArrayLike): cudalua.Array
---@operator unm: cudalua.Array
---@operator bnot: cudalua.Array
---@operator len: integer

--- Its list part names axes. With none, all are reduced.
---@class cudalua.ReducedAxisTable
---@field [integer] integer
---@field keepdims? boolean # If true, the axes stay in the result, with the extent 1.
---@field skip_nan? boolean # If true, NaNs are left out.

---@class cudalua.SpreadAxisTable: cudalua.ReducedAxisTable
---@field ddof? number # What is taken from the count before dividing by it; by default 0.

---@class cudalua.SortAxisTable
---@field [1] integer? # The axis.
---@field descending? boolean # If true, the largest come first. NaN is still last.

---@class cudalua.TopAxisTable
---@field [1] integer? # The axis.
---@field smallest? boolean # If true, the smallest are taken, smallest first.

---@class cudalua.Counting
---@field counts? boolean # If true, there is a second result: how often each occurs.

---@class cudalua.Search
---@field side? "left"|"right" # Whether a value goes before equal elements, which is the default, or after them.

---@class cudalua.Closeness
---@field rtol? number # The relative tolerance; by default 1e-5.
---@field atol? number # The absolute tolerance; by default 1e-8.
---@field equal_nan? boolean # If true, a NaN is close to a NaN.

---@class cudalua.Padding
---@field mode? "constant"|"edge"|"reflect"|"wrap" # What the borders hold; by default a constant.
---@field value? cudalua.Scalar|table # The constant; by default zero.

---@class cudalua.GridIndexing
---@field indexing? "xy"|"ij" # "xy", the default, swaps the first two axes.

---@class cudalua.StructOptions
---@field align? integer # Its alignment in bytes, as with alignas.

---@class cudalua.PictureOptions
---@field colormap? "gray"|"heat"|"viridis"|"diverging" # The colours for one channel; by default gray.
---@field min? number # The value drawn darkest, where it is scaled; by default the least.
---@field max? number # The value drawn brightest, where it is scaled; by default the greatest.

---@class cudalua.SaveOptions: cudalua.PictureOptions
---@field quality? integer # For a JPEG: from 1 to 100; by default 90.

---@class cudalua.ArchiveOptions
---@field compress? boolean # Whether to deflate the arrays; by default not.

--- An array or a list of numbers; a table {y =, x =, label =, style =}, of which only `y` is needed; or a list of such
--- tables.
---@alias cudalua.Plotted cudalua.Array|number[]|cudalua.Series|cudalua.Series[]

---@class cudalua.Series
---@field y cudalua.Array|number[] # The values.
---@field x? cudalua.Array|number[] # Where they are; by default at their indices.
---@field label? string # Its name in the legend.
---@field style? "lines"|"points"|"bars" # How it is drawn; by default as lines.

---@class cudalua.PlotOptions
---@field path? string # A .png or .svg file to write, in place of drawing in the terminal.
---@field title? string # The text above the plot.
---@field xlabel? string # The text beside the x axis.
---@field ylabel? string # The text beside the y axis.
---@field log? "x"|"y"|"xy" # The axes that are logarithmic.
