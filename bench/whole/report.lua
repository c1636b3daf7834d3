-- Prints a set: a row for each case, and the geometric mean and the worst ratio of each group and of the whole.

local measure = require "measure"

local COMPILED = "torch.compile"

local function print_row(name, cells, remark)
  local line = ("%-32s"):format(name)
  for _, cell in ipairs(cells) do
    line = line .. (" %9s"):format(cell)
  end
  print(((line .. "  " .. (remark or "")):gsub(" +$", "")))
end

-- Sets the case's two ratios, to the quickest eager form and to torch.compile, and prints them. The remark names the
-- quickest form, if that is not the peer's plain one.
local function print_times(case, eager_peers)
  local cells, remarks, quickest = { measure.duration(case.seconds), "-" }, {}, nil
  for _, peer in ipairs(eager_peers) do
    local time = case.peers[peer]
    table.insert(cells, time and measure.duration(time.seconds) or "-")
    if time and not (quickest and quickest.seconds <= time.seconds) then
      quickest, remarks[1] = time, time.form ~= peer and time.form or nil
    end
  end
  if quickest then
    case.eager_ratio = case.seconds / quickest.seconds
    cells[2] = ("%.2f"):format(case.eager_ratio)
  end
  local compiled = case.peers[COMPILED]
  if compiled then
    case.compiled_ratio = case.seconds / compiled.seconds
    table.insert(remarks, ("%.2f x %s (%s)"):format(case.compiled_ratio, COMPILED, measure.duration(compiled.seconds)))
  end
  print_row("  " .. case.name, cells, table.concat(remarks, "; "))
end

local function print_case(case, eager_peers)
  if case.failure then
    print_row("  " .. case.name, {}, "FAILED: " .. case.failure)
  else
    print_times(case, eager_peers)
  end
  for _, note in ipairs(case.notes) do
    print("    " .. note)
  end
end

local function print_mean(title, cases, ratio, baseline)
  local count, logarithms, worst = 0, 0, nil
  for _, case in ipairs(cases) do
    if case[ratio] then
      count, logarithms = count + 1, logarithms + math.log(case[ratio])
      if not worst or case[ratio] > worst[ratio] then worst = case end
    end
  end
  if count == 0 then return end
  local format = "= %s: geometric mean %.2f x %s (%d of %d); worst %.2f (%s)"
  print(format:format(title, math.exp(logarithms / count), baseline, count, #cases, worst[ratio], worst.name))
end

local function print_means(title, cases)
  print_mean(title, cases, "eager_ratio", "the best eager peer")
  print_mean(title, cases, "compiled_ratio", COMPILED)
end

-- Returns whether all of cudalua's results were right.
return function(title, cases, eager_peers, seconds)
  local group, failures, peer_failures = {}, 0, 0
  print_row(title, { "cudalua", "ratio", table.unpack(eager_peers) })
  for i, case in ipairs(cases) do
    if #group == 0 then print(case.group.name) end
    print_case(case, eager_peers)
    group[#group + 1] = case
    failures, peer_failures = failures + (case.failure and 1 or 0), peer_failures + #case.notes
    if i == #cases or cases[i + 1].group ~= case.group then
      print_means(case.group.name, group)
      group = {}
    end
  end
  print_means(title, cases)
  print(("= %d cases in %.0f s; failures: %d of cudalua, %d of peers"):format(#cases, seconds, failures, peer_failures))
  return failures == 0
end
