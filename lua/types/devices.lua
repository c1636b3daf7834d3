---@meta _
--- Devices, their streams, and measurements of their work.

--- A GPU, or the CPU.
---@class cudalua.Device
---@field kind "cuda"|"cpu" # Which of the two it is.
---@field name string # The model.
---@field compute_capability? integer[] # A GPU's major and minor version.
---@field attributes cudalua.DeviceAttributes # Its limits.
---@field memory fun(self: cudalua.Device): cudalua.DeviceMemory # How its memory is used, in bytes.
---@field trim fun(self: cudalua.Device) # Waits, and gives pooled memory back.

---@class cudalua.DeviceAttributes
---@field max_threads_per_block integer # The most threads in a block.
---@field max_block_dim integer[] # The most threads along x, y and z.
---@field max_grid_dim integer[] # The most blocks along x, y and z.
---@field max_shared_memory_per_block integer # Bytes, static and dynamic together.
---@field multiprocessor_count integer # A GPU's multiprocessors, or the CPU's cores.
---@field warp_size integer # The lanes in a warp.

---@class cudalua.DeviceMemory
---@field total integer # The device's bytes.
---@field free integer # Those that no process holds.
---@field in_use integer # Those in this Lua state's arrays.
---@field pooled integer # Those that this Lua state keeps for reuse.

--- A queue of work for one device.
---@class cudalua.Stream
---@field synchronize fun(self: cudalua.Stream) # Waits for its work.
---@field is_done fun(self: cudalua.Stream): boolean # Whether its work has finished.
---@field record fun(self: cudalua.Stream): cudalua.Event # An event after its work so far.
---@field wait fun(self: cudalua.Stream, event: cudalua.Event) # Holds its later work back until an event.
---@field free fun(self: cudalua.Stream) # Gives it up; queued work still runs.

--- A point in a stream's work.
---@class cudalua.Event
---@field synchronize fun(self: cudalua.Event) # Waits until it is reached.
---@field is_done fun(self: cudalua.Event): boolean # Whether it has been reached.
--- Waits for both, and gives the seconds between.
---@field since fun(self: cudalua.Event, earlier: cudalua.Event): number
---@field free fun(self: cudalua.Event) # Releases it.

--- Recorded work, from `cuda.graph`.
---@class cudalua.Graph
---@field launch fun(self: cudalua.Graph) # Queues the work on the current stream.
---@field free fun(self: cudalua.Graph) # Releases it, and its hold on arrays and kernels.

---@class cudalua.BenchmarkOptions
---@field runs? integer # How many calls to time; by default 20.

---@class cudalua.Timing
---@field median number # The median run's seconds.
---@field min number # The shortest run's seconds.
---@field max number # The longest run's seconds.
---@field runs integer # How many runs were timed.

---@class cudalua.ProfileOptions
---@field trace? string # A file for a timeline that Perfetto opens.

---@class cudalua.ProfileRow
---@field kind "kernel"|"copy"|"library"|"graph"|"compile"|"wait" # The last two are in the host's time.
---@field name string # Such as the kernel's, or the device that was waited for.
---@field place string # The `file:line` that asked for the work.
---@field count integer # How many launches, copies, compiles or waits it made.
---@field seconds number # The time of them all.

--- Slowest first. It prints as a table.
---@alias cudalua.Profile cudalua.ProfileRow[]
