-- Compares a sample of a result, cudalua's or a peer's, with the case's answer in plain Lua. A case has:
--   want(models..., index...)  the element at that index; an integer must be met exactly
--   tolerance, scale           if given, the error allowed is tolerance * (|want| + scale)
--   size(models...)            if given, the number of elements, for a result whose size depends on the values
--   gives_indices              if the result holds indices, which the peers count from 0
--   lookup(models..., index)   if given, what to compare in place of such an index
-- or, for random draws:
--   draws = { low, high, mean, deviation }

local verify = {}

local TOLERANCES = { bfloat16 = 2e-2, float16 = 3e-3, float32 = 1e-4 }

function verify.sample_count(case) return case.draws and 2000 or 32 end

local function index_at(shape, position)
  local index = {}
  for axis = #shape, 1, -1 do
    index[axis], position = position % shape[axis] + 1, position // shape[axis]
  end
  return index
end

-- A result's shape, and some of its elements by position: the first, the last, and others scattered between.
function verify.sample(case, result)
  if type(result) == "number" then return {}, { [0] = result } end
  local samples, size = {}, case.size and case.size(table.unpack(case.models))
  if size and result.size ~= size then error(("got %d elements, not %d"):format(result.size, size), 0) end
  for k = -1, verify.sample_count(case) - 2 do
    local position, value = k < 0 and result.size - 1 or k * 2654435761 % result.size, result
    for _, index in ipairs(index_at(result.shape, position)) do
      value = value[index]
    end
    samples[position] = value == true and 1 or value or 0
  end
  return result.shape, samples
end

-- The mean and the deviation must be within about six standard errors.
local function check_draws(draws, samples)
  local count, sum, squares = 0, 0, 0
  for _, value in pairs(samples) do
    if not (value >= draws.low and value <= draws.high) then error(("drew %s"):format(value), 0) end
    count, sum, squares = count + 1, sum + value, squares + (value - draws.mean) ^ 2
  end
  local mean, deviation, allowed = sum / count, math.sqrt(squares / count), 6 * draws.deviation / math.sqrt(count)
  if math.abs(mean - draws.mean) > allowed or math.abs(deviation - draws.deviation) > allowed then
    error(("drew a mean of %g and a deviation of %g"):format(mean, deviation), 0)
  end
end

local function call_with_models(case, fn, rest)
  local arguments = { table.unpack(case.models) }
  return fn(table.unpack(table.move(rest, 1, #rest, #arguments + 1, arguments)))
end

local function is_near(case, got, want)
  if math.type(want) == "integer" then return got == want end
  local tolerance = case.tolerance or TOLERANCES[case.models[1].dtype] or 1e-9
  return math.abs(got - want) <= tolerance * (math.abs(want) + (case.scale or 0))
end

-- Raises an error if the sample is wrong.
function verify.check(case, shape, samples, is_peer)
  local extents, ours = table.concat(shape, " x "), case.shape and table.concat(case.shape, " x ")
  if ours and extents ~= ours then error(("the shape is {%s}, and cudalua's {%s}"):format(extents, ours), 0) end
  if case.draws then return check_draws(case.draws, samples) end
  case.answers = case.answers or {}
  for position, got in pairs(samples) do
    local index = index_at(shape, position)
    local want = case.answers[position] or call_with_models(case, case.want, index)
    case.answers[position] = want
    if is_peer and case.gives_indices then got = got + 1 end
    if case.lookup then got = call_with_models(case, case.lookup, { got }) end
    if not is_near(case, got, want) then
      error(("got %s at {%s}, not %s"):format(got, table.concat(index, ", "), want), 0)
    end
  end
end

return verify
