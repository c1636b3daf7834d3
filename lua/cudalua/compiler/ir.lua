--- The typed IR: scalar operations in SSA form, in blocks that take parameters where other IRs have phis.

--- "float" is a Lua float, which gives way to the other two in arithmetic.
---@alias cudalua.Type "bool"|"int"|"float"|"f32"|"f64"|"pointer"|"descriptor"

--- A node is an operation and its result. Its operands are its list part.
---@class cudalua.Node: cudalua.Value
---@field [integer] cudalua.Node
---@field op string
---@field type? cudalua.Type nil if it has no result
---@field id integer
---@field value? any a constant's
---@field detail? any see `ir.ops`
---@field dtype? cudalua.DType what a pointer, a descriptor or a parameter holds
---@field is_read_only? boolean a descriptor's elements are const
---@field foreign? cudalua.Declaration the function that an effect calls
---@field low? integer an integer's bounds, where they are known
---@field high? integer
---@field path? string the Lua file and line that it comes from
---@field line? integer
---@field has_place? boolean a check's text starts with them
---@field note? string why it costs time, and what to do; see back/notes.lua
---@field source? cudalua.Source what a parameter is read from
---@field is_varied? boolean it would be a constant, but for captures that have changed; see infer/decisions.lua
---@field fold? function what a call does on the host
---@field whole? cudalua.Whole
---@field mixed? cudalua.Mixed a float that is an integer on some paths; see infer/numbers.lua
---@field is_whole? boolean a float constant that comes from rounding
---@field is_of_tag? boolean a comparison is of a union's tag
---@field is_of_rounding? boolean a check is that a rounded float fits an integer; see back/roundings.lua
---@field test? cudalua.Test what a condition says of a union
---@field allocates? boolean it takes from the heap, or writes there
---@field routine? cudalua.Routine that an `invoke` calls
---@field caller? cudalua.Routine the one that it is in
---@field needs_frame? boolean
---@field is_tail? boolean and whether it never comes back
---@field escape? cudalua.Escape what to do if a check cannot be proved; see infer/escapes.lua
---@field accesses? cudalua.Access[] what the option `races` checks; see infer/accesses.lua
---@field array_name? string a name of the array that a pointer leads into, for the same
---@field replacement? cudalua.Node
---@field uses? integer
---@field known? boolean range analysis found that a condition always has this value
---@field is_redundant? boolean and that a check cannot fail
---@field base? cudalua.Node see back/facts.lua
---@field offset? integer
---@field is_positive? boolean range analysis found that a `within`'s index is at least 1
---@field ceilings? cudalua.Ordering[] and that it is at most these
---@field assumed? integer[][] the bounds of each operand of a `continues`, where it runs
---@field is_small? boolean a position is in a launch with fewer than SMALL threads on each axis
---@field has_narrow_operands? boolean range analysis found that they fit in 32 bits where it runs
---@field is_unsigned? boolean it is held in an `unsigned`; see back/widths.lua
---@field counts_from_zero? boolean a merge's variable holds one less than its value; see back/widths.lua
---@field is_exact? boolean range analysis found that the plain C++ operator gives Lua's result

---@class cudalua.Block
---@field parameters cudalua.Node[]
---@field code cudalua.Node[]
---@field exit? cudalua.Exit nil if the thread has stopped by then
---@field position? integer in the list of blocks
---@field branch? cudalua.Block the one whose branch is the only way here
---@field is_root? boolean it starts the kernel, or a routine
---@field version? cudalua.Version the loop that starts here, if it is written twice
---@field unrolling? "whole"|"part" how the C++ compiler is asked to unroll the loop that starts here
---@field predecessors? cudalua.Block[]
---@field dominated? cudalua.Block[] its children in the dominator tree

--- A jump has `target`, and its operands are that block's arguments. A branch has a condition, and goes to
--- `target` or `otherwise`, which take no arguments. An exit with no target returns its operands.
---@class cudalua.Exit
---@field [integer] cudalua.Node
---@field target? cudalua.Block
---@field otherwise? cudalua.Block

local ir = {
  --- Extents, launches and integer arguments below this are specialised on, so that the sum of two fits in 32 bits.
  SMALL = 1 << 30,
  --- The most threads along each side of a block.
  BLOCK_LIMITS = { 1024, 1024, 64 },
  --- The most bytes of static shared memory for a block, and of local arrays for a thread.
  STORAGE_LIMITS = { shared = 48 << 10, ["local"] = 256 << 10 },
  --- The default of the option `heap`.
  HEAP_BYTES = 16 << 10,
}

--- What an operation does beside giving its result:
---   floating  nothing, and it needs no block, since it has one value throughout a thread
---   pure      nothing
---   reads     its result depends on memory or on other threads
---   acts      it must happen
---   tidies    it must happen if anything is taken from the heap
---@type table<string, "floating"|"pure"|"reads"|"acts"|"tidies">
ir.ops = {
  constant = "floating",
  undefined = "floating", -- what a value that is nil holds in place of a number
  parameter = "floating", -- a kernel's, read from `source` at each launch
  input = "floating", -- what the C++ around the body provides, in the variable named `input`
  position = "floating", -- detail: what, and the axis by name and by number, such as {"threadIdx", "x", 1}
  data = "floating", -- (descriptor)
  extent = "floating", -- (descriptor) detail: the axis
  stride = "floating", -- (descriptor) detail: the axis
  storage = "floating", -- a pointer; detail: {space = "shared"|"local"|"dynamic", count =, is_users =}
  shared_bytes = "floating",

  merge = "pure", -- a block's parameter
  add = "pure",
  sub = "pure",
  mul = "pure",
  div = "pure",
  idiv = "pure",
  mod = "pure",
  pow = "pure",
  neg = "pure",
  abs = "pure",
  band = "pure",
  bor = "pure",
  bxor = "pure",
  bnot = "pure",
  shl = "pure",
  shr = "pure",
  eq = "pure",
  lt = "pure",
  le = "pure", -- (a, b) of one type, or an integer and a float
  both = "pure",
  invert = "pure", -- on booleans
  min = "pure",
  max = "pure", -- as math.min and math.max choose
  select = "pure", -- (condition, a, b)
  pick = "pure", -- (index, items...) any item if the index is out of range
  within = "pure", -- (index, count): 1 <= index <= count
  convert = "pure", -- between numeric types; a float that becomes an integer has an integer's value
  cast = "pure", -- as calling the dtype in `detail` does
  call = "pure", -- detail: the name of a C++ function
  enters = "pure", -- (start, limit, step): does an integer `for` run at all?
  continues = "pure", -- (counter, limit, step): does it run again?
  counter = "pure", -- (index, start, limit, step): the index, known to lie between start and limit
  advance = "pure", -- (offset, index, stride): offset + (index - 1) * stride; detail: it fits in 32 bits
  displace = "pure", -- (pointer, bytes)
  mixed = "pure", -- (float) stands for its operand, and is in no block
  fits = "pure", -- (a, b) detail: "add", "sub" or "mul"; does that not wrap?
  blend = "pure", -- (condition, a, b, integers...) as select, but b serves always if the integers are small
  member = "pure", -- (pointer, offset, bytes) a pointer to a `dtype` that lies that far into the element

  load = "reads", -- (pointer, offset) detail: "real" or "imag" for a part of a complex element

  checked = "reads", -- (condition, shown, value) the value, after a check that happens only if it is used
  assume = "reads", -- (condition) a check that the user has waived, which range analysis may rely on
  consult = "reads", -- detail: a call into kernels/heap.cuh or its kin, with @ for the operands
  argument = "reads", -- detail: the C++ variable in which a routine gets an argument, or gives a result

  tidy = "tidies", -- detail: as for consult

  alter = "acts", -- detail: as for consult
  invoke = "acts", -- (arguments...) calls `routine`; detail: the fault's text, for when its frame has no room
  leave = "acts", -- (results...) returns from `routine`
  store = "acts", -- (pointer, offset, value) detail: as for load
  atomic = "acts", -- (pointer, offset, values...) detail: {name =, in_loop =}
  effect = "acts", -- detail: the name of a C++ function, such as a barrier
  check = "acts", -- (condition, values...) stops the thread unless it holds; detail: the fault's text
  print = "acts", -- (values...) detail: the pieces of the line
}

---@type table<cudalua.Type, integer> numbers join at the higher rank
ir.rank = { int = 1, float = 2, f32 = 3, f64 = 4 }

---@param block cudalua.Block
---@return cudalua.Block? first
---@return cudalua.Block? second
function ir.successors(block)
  local exit = block.exit or {}
  return exit.target, exit.otherwise
end

---@param nodes cudalua.Node[]
---@return string
local function show_list(nodes)
  local words = {}
  for i, node in ipairs(nodes) do
    local is_named = ir.ops[node.op] == "floating" and node.op .. node.id or "%" .. node.id
    words[i] = node.op == "constant" and tostring(node.value) or is_named
  end
  return table.concat(words, ", ")
end

--- The blocks as text.
---@param blocks cudalua.Block[]
---@return string
function ir.show(blocks)
  local lines = {}
  for _, block in ipairs(blocks) do
    lines[#lines + 1] = string.format("block %d(%s)", block.position, show_list(block.parameters))
    for _, node in ipairs(block.code) do
      lines[#lines + 1] = string.format(
        "  %s%s(%s)%s%s",
        node.type and string.format("%%%d: %s = ", node.id, node.type) or "",
        node.op,
        show_list(node),
        type(node.detail) == "string" and " " .. string.match(node.detail, "^[^\n]*") or "",
        node.low and string.format(" in [%d, %d]", node.low, node.high) or ""
      )
    end
    local exit, target, otherwise = block.exit, ir.successors(block)
    lines[#lines + 1] = not exit and "  stop"
      or string.format(
        "  %s(%s)%s%s",
        otherwise and "branch" or target and "jump" or "return",
        show_list(exit --[[@as any]]),
        target and " " .. target.position or "",
        otherwise and " else " .. otherwise.position or ""
      )
  end
  return table.concat(lines, "\n")
end

return ir
