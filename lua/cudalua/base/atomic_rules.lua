--- Which dtypes each atomic operation takes. Kernels and the host form are both checked from here.

local check = require "cudalua.base.check"

local INTEGERS = { "int32", "uint32", "int64", "uint64" }
local WORDS = { "int32", "uint32", "int64", "uint64", "float32", "float64" }
local SUMMABLE = { "int32", "uint32", "int64", "uint64", "float16", "bfloat16", "float32", "float64" }
local UNSIGNED = { "uint32", "uint64" }

---@class cudalua.AtomicRule
---@field dtypes string[]
---@field operands string[] the parameters after the array
---@field kernel? string the function in kernels/atomic.cuh, if its name is not the operation's

local INDEXED = { "index", "value" }

local rules = {}

---@type table<string, cudalua.AtomicRule>
rules.of = {
  add = { dtypes = SUMMABLE, operands = INDEXED },
  sub = { dtypes = SUMMABLE, operands = INDEXED },
  min = { dtypes = WORDS, operands = INDEXED },
  max = { dtypes = WORDS, operands = INDEXED },
  nanmin = { dtypes = WORDS, operands = INDEXED },
  nanmax = { dtypes = WORDS, operands = INDEXED },
  exch = { dtypes = WORDS, operands = INDEXED },
  store = { dtypes = WORDS, operands = INDEXED },
  load = { dtypes = WORDS, operands = { "index" } },
  cas = { dtypes = WORDS, operands = { "index", "expected", "new" } },
  compare_and_swap = { dtypes = WORDS, operands = { "expected", "new" }, kernel = "cas" },
  band = { dtypes = INTEGERS, operands = INDEXED },
  bor = { dtypes = INTEGERS, operands = INDEXED },
  bxor = { dtypes = INTEGERS, operands = INDEXED },
  inc = { dtypes = UNSIGNED, operands = INDEXED },
  dec = { dtypes = UNSIGNED, operands = INDEXED },
}

rules.names = check.sorted_keys(rules.of)

--- What is wrong with a call, if anything. The operands' own types are left to the caller.
---@param operation string
---@param count integer of arguments
---@param array? {dtype: cudalua.DType, ndim: integer} nil if the first argument is no array
---@param mention string the first argument, as in "'out' is float64[:]"
---@param indices? integer how many entries the index has
---@return string?
function rules.problem(operation, count, array, mention, indices)
  local rule, title = rules.of[operation], "cuda.atomic." .. operation
  if count ~= 1 + #rule.operands then
    return string.format(
      "%s takes %d arguments, got %d\n  call it as %s(array, %s)",
      title,
      1 + #rule.operands,
      count,
      title,
      table.concat(rule.operands, ", ")
    )
  end
  if not array then
    return string.format("%s needs an array, but %s\n  pass the array and the index apart", title, mention)
  end
  if not check.contains(rule.dtypes, array.dtype.name) then
    local kind = rule.dtypes == INTEGERS and "an integer dtype"
      or rule.dtypes == UNSIGNED and "an unsigned dtype"
      or "one of those dtypes"
    return string.format(
      '%s needs an array of %s or %s, but %s\n  create it with %s, such as cuda.zeros(n, "%s")',
      title,
      table.concat(rule.dtypes, ", ", 1, #rule.dtypes - 1),
      rule.dtypes[#rule.dtypes],
      mention,
      kind,
      rule.dtypes[1]
    )
  end
  if indices and indices ~= array.ndim then
    return string.format(
      "%s needs an index with one entry for each axis, got %d, but %s\n  pass %s",
      title,
      indices,
      mention,
      array.ndim == 1 and "one integer" or "a list, such as {i, j}"
    )
  end
end

return rules
