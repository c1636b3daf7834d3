---@meta _
--- Kernels, their options, and what they can use.

---@alias cudalua.Launcher fun(...: any)

--- The lanes that take part: lane n is the bit 1 << (n - 1), so 0xffffffff is the whole warp.
---@alias cudalua.Lanes integer

--- An integer, or {i, j, ...} for several axes. On the host, it can be an array of indices.
---@alias cudalua.Index integer|integer[]|cudalua.Array

--- A grid and a block, each an integer or {x, y, z}.
---@class cudalua.LaunchConfiguration
---@field [1] cudalua.Shape # The blocks in the grid.
---@field [2] cudalua.Shape # The threads in a block.
---@field shared? integer # Bytes of dynamic shared memory.
---@field stream? cudalua.Stream # Where to queue the launch.
--- If true, all blocks are resident at once. A kernel that syncs its grid needs no telling.
---@field cooperative? boolean
---@field cluster? integer|integer[] # The blocks in a cluster, on a GPU that has them.

--- A function that many threads run at once. `kernel[{grid, block}](...)` launches `grid` blocks of `block` threads,
--- where each is an integer or {x, y, z}. A launch only queues the work.
---@class cudalua.Kernel
---@field [cudalua.LaunchConfiguration] cudalua.Launcher # A launcher, which can be called many times.
--- A launcher with at least one thread for each index of a shape. The last extent is x. There may be more threads than
--- that, so the kernel tests its indices. Launch as in `kernel:forall(#a)(a)`.
---@field forall fun(self: cudalua.Kernel, shape: cudalua.Shape): cudalua.Launcher
--- Compiles for some arguments, and launches nothing.
---@field inspect fun(self: cudalua.Kernel, ...: any): cudalua.Inspection
--- The most blocks that the device holds at once, as in `kernel:max_blocks({ 256 }, a)`. Only a Lua kernel needs its
--- arguments.
---@field max_blocks fun(self: cudalua.Kernel, block: cudalua.BlockRequest, ...: any): integer
---@field free fun(self: cudalua.Kernel) # Releases its code.

---@class cudalua.Inspection
---@field source string # The CUDA C++.
---@field signature string # The parameters' types.
---@field notes string[] # What costs a Lua kernel time, each starting with a file and a line.
---@field shared_bytes integer # A block's static shared memory.
---@field ptx? string # On a GPU, the PTX.
---@field registers? integer # On a GPU, a thread's registers.
---@field local_bytes? integer # On a GPU, a thread's local memory.

---@class cudalua.BlockRequest
---@field [1] integer|integer[] # The block.
---@field shared? integer # Its bytes of dynamic shared memory.

--- One of these, in place of CUDA C++ text.
---@class cudalua.Code
---@field source? string # CUDA C++.
---@field file? string # A path that ends in .cu, .cuh, .ptx or .cubin.
---@field ptx? string # PTX, for a GPU.
---@field cubin? string # A CUBIN's bytes, for a GPU.

--- Kernels and variables from one source.
---@class cudalua.Module
--- One of its kernels. Compiled code needs a signature, such as "void(float32*, int32)".
---@field kernel fun(self: cudalua.Module, name: string, signature?: string): cudalua.Kernel
--- A device variable, as an array. One that holds structs needs their dtype.
---@field global fun(self: cudalua.Module, name: string, dtype?: cudalua.DTypeLike): cudalua.Array
---@field free fun(self: cudalua.Module) # Releases it, with its kernels and variables.

--- A read-only copy of an array, for a cudaTextureObject_t parameter.
---@class cudalua.Texture
---@field assign fun(self: cudalua.Texture, array: cudalua.Array): cudalua.Texture # Refills it.
---@field free fun(self: cudalua.Texture) # Releases it, once no work and no graph needs it.

--- A function of arrays, from cuda.vectorize, cuda.guvectorize or cuda.reduce.
---@class cudalua.Vectorized: function
--- Takes the outputs and then the inputs, and writes in place. A reduction does not have it.
---@field into fun(self: cudalua.Vectorized, ...: cudalua.ArrayLike): ...
---@field free fun(self: cudalua.Vectorized) # Releases it.
---@overload fun(...: cudalua.ArrayLike): ...

--- A C function that Lua kernels can call.
---@class cudalua.DeviceFunction
---@overload fun(...: any): any

--- Code to link with. Give one of the fields.
---@class cudalua.LinkItem
---@field source? string # CUDA C++ text.
---@field ptx? string # PTX text.
---@field cubin? string # A relocatable CUBIN's bytes.
---@field ltoir? string # LTO-IR's bytes.
---@field file? string # The path of a .cu, .cuh, .ptx, .cubin, .ltoir, .fatbin, .o or .a file.

---@class cudalua.KernelOptions
---@field target? "cuda"|"cpu" # The kind of device that it always runs on.
---@field name? string # The kernel to take from a source; else its name in messages.
---@field fastmath? boolean # Use a GPU's faster, less exact math.
---@field fma? boolean # If false, a product and a sum are never fused.
---@field lineinfo? boolean # Add line numbers for NVIDIA's tools.
---@field max_threads? integer # The largest block, 1 to 1024.
---@field max_registers? integer # A thread's registers, 16 to 255.
--- Other code to link with: an item such as {file = "f.cu"}, or a list of them. An item has `source`, `ptx`, `cubin`,
--- `ltoir` or `file`.
---@field link? cudalua.LinkItem|cudalua.LinkItem[]

---@class cudalua.SourceOptions: cudalua.KernelOptions
---@field defines? table<string, string|number|boolean> # Macros, by name.
---@field headers? table<string, string> # The text of headers, by name.
---@field include_dirs? string[] # Folders to look for headers in.
---@field flags? string[] # Further NVRTC flags.

---@class cudalua.SingleKernelOptions: cudalua.SourceOptions
---@field signature? string # For compiled code only: the types, such as "void(float32*, int32)".

---@class cudalua.FunctionOptions: cudalua.KernelOptions
---@field float? "float32"|"float64" # The width of Lua floats.
---@field checks? boolean # If false, indices and divisors are not checked.
---@field heap? integer # Each thread's bytes for tables, strings and recursion; 16 KiB by default.
---@field scratch? boolean # If true, each thread has its own copy of the captures that it assigns.
--- If true, threads that touch the same bytes with nothing to order them are a fault, and so is reading a shared or
--- local element that was never written. It is for the CPU device only.
---@field races? boolean

---@class cudalua.JitOptions: cudalua.FunctionOptions
---@field signature? string # The types, such as "void(float32[:], int32)".

---@class cudalua.VectorizeOptions: cudalua.FunctionOptions
---@field dtype? cudalua.DTypeLike # The dtype of the results.

---@class cudalua.ReduceOptions: cudalua.FunctionOptions
---@field init? cudalua.Scalar # A value that joins each result once.

---@class cudalua.CompileOptions: cudalua.SourceOptions, cudalua.JitOptions
---@field arch? string # The architecture, such as "sm_80".
---@field output? "ptx"|"cubin"|"ltoir"|"cuda" # The kind of code; by default PTX.

---@class cudalua.TextureOptions
---@field channels? 1|2|4 # With 2 or 4, the array has a further last axis of that extent.
---@field filter? "nearest"|"linear" # How it is read between elements.
---@field address? "clamp"|"wrap"|"mirror"|"border" # What is read outside it.
---@field normalized? boolean # If true, coordinates run from 0 to 1.
---@field as_float? boolean # If true, integers are read as fractions of their largest value.

---@class cudalua.DeclareOptions
---@field link? cudalua.LinkItem|cudalua.LinkItem[] # The code that defines the function.
---@field abi? "c"|"numba" # Under "numba", it returns a status and takes its result's address first.

---@class cudalua.Dim3
---@field x integer # Along x, the axis of neighbouring threads.
---@field y integer # Along y.
---@field z integer # Along z.

--- It is atomic, and returns the element's old value, or with an array of indices nothing. The array is global or
--- shared.
---@alias cudalua.AtomicUpdate fun(array: cudalua.Array, index: cudalua.Index, value: number|cudalua.Array): any

--- Updates of one element that no other thread can come between. Each returns the element's old value.
---@class cudalua.atomic
---@field add cudalua.AtomicUpdate # Adds the value.
---@field sub cudalua.AtomicUpdate # Subtracts the value.
---@field min cudalua.AtomicUpdate # Keeps the lesser, or a NaN.
---@field max cudalua.AtomicUpdate # Keeps the greater, or a NaN.
---@field nanmin cudalua.AtomicUpdate # Keeps the lesser, skipping a NaN.
---@field nanmax cudalua.AtomicUpdate # Keeps the greater, skipping a NaN.
---@field band cudalua.AtomicUpdate # Bitwise and.
---@field bor cudalua.AtomicUpdate # Bitwise or.
---@field bxor cudalua.AtomicUpdate # Bitwise exclusive or.
---@field inc cudalua.AtomicUpdate # Counts up, and from the value round to 0. For `uint32` and `uint64`.
---@field dec cudalua.AtomicUpdate # Counts down, and from 0 round to the value. For `uint32` and `uint64`.
---@field exch cudalua.AtomicUpdate # Replaces the element.
---@field store cudalua.AtomicUpdate # Writes the element.
---@field load fun(array: cudalua.Array, index: integer|integer[]): any # Reads the element.
--- Replaces the element if it is the expected one, and returns its old value.
---@field cas fun(array: cudalua.Array, index: cudalua.Index, expected: any, new: any): any
--- The same as cas, on the first element.
---@field compare_and_swap fun(array: cudalua.Array, expected: number, new: number): any
