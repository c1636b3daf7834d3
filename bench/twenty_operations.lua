-- Twenty different operations, which twenty.lua times in a new process. Prints 42 if each result is right.
-- twenty_operations in peers.py does the same.

local cuda = require "cudalua"

local a = cuda.range(1, 1024, 1, "float32")
local grid, whole = a:reshape { 32, 32 }, a:astype "int32"
local function check(got, want) assert(math.abs(got - want) <= 1e-5 * want) end

check(whole[9], 9)
check((a + a)[9], 18)
check((a * 3)[9], 27)
check((a / a)[9], 1)
check((whole % 7)[9], 2)
check(cuda.math.sqrt(a)[9], 3)
check(cuda.math.log(a)[9], math.log(9))
check(cuda.where(a:gt(5), a, 0)[9], 9)
check((grid - grid[1])[2][9], 32)
check(grid:transpose():copy()[1][2], 33)
check(a:sum(), 524800)
check(a:max(), 1024)
check(a:argmax(), 1024)
check(grid:sum(1)[1], 15904)
check(grid:mean(2)[1], 16.5)
check(a:cumsum()[9], 45)
check(a:slice(-1, 1, -1):sorted()[9], 9)
check(a:take(whole:slice(1, 16))[9], 9)
check(a:filter(a:gt(5))[1], 6)
check(cuda.bincount(whole, 0, 1024)[9], 1)
print(42)
io.flush()
