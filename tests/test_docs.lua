-- Runs the Lua blocks of the README and the docs. A block's "--> text" comments, if it has any, are all that it prints.

local t, cuda = require "support", require "cudalua"
local tests = {}

local END_OF_BLOCK = "\30"

local function squeeze(text) return (text:gsub("%s+", " "):match "^ ?(.-) ?$") end

-- The script keeps the page's line numbers, so that an error points into the page.
local function read_page(page)
  local script, blocks, open = {}, {}, nil
  for line in io.lines(t.root .. "/" .. page) do
    local code = ""
    if not open and line:find "^%s*```lua%s*$" then
      open, code = { line = #script + 1 }, "do"
      blocks[#blocks + 1] = open
    elseif open and line:find "^%s*```%s*$" then
      open, code = nil, ("end io.write(%q);"):format(END_OF_BLOCK)
    elseif open then
      open[#open + 1], code = line:match "%-%-> (.*)", line
    end
    script[#script + 1] = code
  end
  return table.concat(script, "\n"), blocks
end

local function check_page(page, script, blocks)
  if script:find "cuda%.compile" then t.need_nvrtc() end
  if script:find "cuda%.plot" then require("gnuplot").need() end
  for _, kind in ipairs { "linalg", "fft" } do
    if script:find("cuda." .. kind .. ".", 1, true) then require("numerics").need(kind) end
  end
  local variables = { CUDALUA_DEVICE = tostring(cuda.device()) }
  if script:find "cudalua%.mpi" then
    t.need_mpi()
    -- Open MPI keeps memory until the process ends.
    variables.LSAN_OPTIONS = "detect_leaks=0"
  end
  local output, status = t.run(script, variables)
  t.equal(status, 0, ("%s, run as script.lua:\n%s"):format(page, output))
  local next_output = output:gmatch("(.-)" .. END_OF_BLOCK)
  for _, block in ipairs(blocks) do
    local place = ("the block at %s:%d"):format(page, block.line)
    local printed = assert(next_output(), place .. " did not finish")
    if #block > 0 then t.equal(squeeze(printed), squeeze(table.concat(block, " ")), place) end
  end
end

local listing, status = t.shell(("cd %s && ls README.md docs/*.md"):format(t.quote(t.root)))
assert(status == 0, listing)
for page in listing:gmatch "[^\n]+" do
  local script, blocks = read_page(page)
  if #blocks > 0 then tests["the examples of " .. page .. " run"] = function() check_page(page, script, blocks) end end
end

return tests
