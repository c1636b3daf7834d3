-- Writes random programs from ordinary_grammar.lua, and makes them smaller.
--
-- A program is a list of statements. A statement is a list of parts, each a line or a further list of statements. Its
-- source is a chunk that returns a function, which takes a positive integer and gives an integer and a number.
-- Each program draws on only a few features, so that its statements meet on the same variables.

local grammar = require "ordinary_grammar"

local FEWEST_LINES, MOST_LINES, WORD_DEPTH, BLOCK_DEPTH = 10, 40, 2, 2

local programs = { FEATURES = {} }

local function pick(list) return list[math.random(#list)] end

local function sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

-- In the order in which they are written: a feature's declarations may use those of an earlier one by name.
local declarations, declared = {}, {}
for _, feature in ipairs(sorted_keys(grammar)) do
  if feature ~= "base" then table.insert(programs.FEATURES, feature) end
  for _, scope in ipairs { "captures", "locals" } do
    for _, entry in ipairs(grammar[feature][scope] or {}) do
      local declaration = { name = entry[1], text = entry[2], fold = entry[3], feature = feature, scope = scope }
      assert(not declared[declaration.name], declaration.name .. " is declared twice")
      declarations[#declarations + 1], declared[declaration.name] = declaration, declaration
    end
  end
end

-- The set of declarations that a text uses, directly or through others.
local function uses(text, found)
  found = found or {}
  for before, name in text:gsub("%.%.", " "):gmatch '([.:$"]?)([%a_][%w_]*)' do
    local declaration = before == "" and declared[name]
    if declaration and not found[declaration] then
      found[declaration] = true
      uses(declaration.text, found)
    end
  end
  return found
end

-- Choosing templates --------------------------------------------------------------------------------------------------

-- The templates whose names and bracketed feature are on, without the brackets.
local function allowed(templates, is_on)
  local kept = {}
  for _, template in ipairs(templates or {}) do
    local feature, text = template:match "^%[(%a+)%] (.*)"
    local fits = not feature or is_on[feature]
    for declaration in pairs(uses(text or template)) do
      fits = fits and is_on[declaration.feature]
    end
    if fits then kept[#kept + 1] = text or template end
  end
  return kept
end

local function with_known_words(templates, leaves)
  local kept = {}
  for _, template in ipairs(templates) do
    local fits = true
    for word in template:gmatch "%$([%a_]+)" do
      fits = fits and (word == "block" or leaves[word])
    end
    if fits then kept[#kept + 1] = template end
  end
  return kept
end

local function append(lists, key, item)
  lists[key] = lists[key] or {}
  table.insert(lists[key], item)
end

-- What some features can say: by kind, all the `words` and the `leaves` among them; and each feature's `statements`.
local function language_of(features)
  local is_on = { base = true }
  for _, feature in ipairs(features) do
    is_on[feature], is_on[grammar[feature].needs or feature] = true, true
  end
  local language = { words = {}, leaves = {}, statements = {}, labels = 0 }
  for _, feature in ipairs(sorted_keys(is_on)) do
    for kind, templates in pairs(grammar[feature].words or {}) do
      for _, template in ipairs(allowed(templates, is_on)) do
        append(language.words, kind, template)
        if not template:find "%$" then append(language.leaves, kind, template) end
      end
    end
  end
  for kind, templates in pairs(language.words) do
    language.words[kind] = with_known_words(templates, language.leaves)
  end
  for _, feature in ipairs(sorted_keys(is_on)) do
    table.insert(language.statements, with_known_words(allowed(grammar[feature].statements, is_on), language.leaves))
  end
  return language
end

-- Filling them in -----------------------------------------------------------------------------------------------------

local function fill_words(language, template, depth)
  local numbered = {}
  return (
    template:gsub("%$([%a_]+)(%d?)", function(kind, number)
      if kind == "block" then return nil end
      local text = numbered[kind .. number]
        or fill_words(language, pick(depth > 0 and language.words[kind] or language.leaves[kind]), depth - 1)
      if number ~= "" then numbered[kind .. number] = text end
      return text
    end)
  )
end

local function spell_out(text) return (text:gsub("%f[%w]see(%b())", "sum = (sum * 31 + %1) %% 1000003")) end

local write_block

local function write_statement(language, depth)
  local template
  repeat
    template = pick(pick(language.statements))
  until depth > 0 or not template:find "%$block"
  language.labels = language.labels + 1
  local text = spell_out(fill_words(language, template:gsub("@", language.labels), math.random(WORD_DEPTH)))
  local parts = {}
  for line in (text .. "$block"):gmatch " *(.-) *%$block" do
    if parts[1] then table.insert(parts, write_block(language, math.random(3), depth - 1)) end
    -- Lua would read a line that starts with a bracket as a call of the line before.
    table.insert(parts, (line:gsub("^%(", ";(")))
  end
  return parts
end

function write_block(language, count, depth)
  local block = {}
  for i = 1, count do
    block[i] = write_statement(language, depth)
  end
  return block
end

-- Programs ------------------------------------------------------------------------------------------------------------

local function add_lines(lines, text, indent)
  for line in text:gmatch "[^\n]+" do
    lines[#lines + 1] = indent .. line
  end
end

local function add_block(lines, block, indent)
  for _, statement in ipairs(block) do
    for _, part in ipairs(statement) do
      if type(part) == "string" then
        add_lines(lines, part, indent)
      else
        add_block(lines, part, indent .. "  ")
      end
    end
  end
  return lines
end

local function body_of(program) return table.concat(add_block({}, program, "  "), "\n") end

-- Returns the source, and whether it needs the option `scratch`.
function programs.source(program)
  local body, lines, needs_scratch = body_of(program), {}, false
  local used = uses(body)
  local function declare(scope, indent)
    for _, declaration in ipairs(declarations) do
      if used[declaration] and declaration.scope == scope then
        add_lines(lines, declaration.text, indent)
        needs_scratch = needs_scratch or declaration.feature == "scratch"
      end
    end
  end
  declare("captures", "")
  add_lines(lines, "return function(i)\n  local sum, k = 0, i % 3", "")
  declare("locals", "  ")
  add_lines(lines, ("%s\n  return sum, %s\nend"):format(body, used[declared.num] and "num" or "0"), "")
  return table.concat(lines, "\n"), needs_scratch
end

-- Some variables are left unread, since a compiler may treat what is dead differently.
local function add_folds(program)
  local used = uses(body_of(program))
  for _, declaration in ipairs(declarations) do
    if used[declaration] and declaration.fold and math.random(8) > 1 then
      table.insert(program, { spell_out(declaration.fold) })
    end
  end
end

-- A program that draws on up to four of the features. It depends only on them and on the state of `math.random`.
function programs.write(features)
  while true do
    local chosen = {}
    for i = 1, math.random(2, 4) do
      chosen[i] = pick(features)
    end
    local program = write_block(language_of(chosen), math.random(4, 10), BLOCK_DEPTH)
    add_folds(program)
    local lines = select(2, programs.source(program):gsub("\n", "")) + 1
    if lines >= FEWEST_LINES and lines <= MOST_LINES then return program end
  end
end

-- Shrinking -----------------------------------------------------------------------------------------------------------

-- Puts some statements in the place of one, and keeps the change only if the program still fails.
local function try_replacing(block, position, statements, still_fails)
  local removed = table.remove(block, position)
  for i, statement in ipairs(statements) do
    table.insert(block, position + i - 1, statement)
  end
  if still_fails() then return true end
  for _ = 1, #statements do
    table.remove(block, position)
  end
  table.insert(block, position, removed)
  return false
end

local function shrink_block(block, still_fails)
  local has_shrunk = false
  for position = #block, 1, -1 do
    local statement = block[position]
    local is_gone = try_replacing(block, position, {}, still_fails)
    for _, part in ipairs(statement) do
      if type(part) == "table" and not is_gone then
        is_gone = try_replacing(block, position, part, still_fails)
        has_shrunk = not is_gone and shrink_block(part, still_fails) or has_shrunk
      end
    end
    has_shrunk = has_shrunk or is_gone
  end
  return has_shrunk
end

-- Drops statements from the program, and the loops and branches around others, for as long as `still_fails()`.
function programs.shrink(program, still_fails)
  repeat
    local has_shrunk = shrink_block(program, still_fails)
  until not has_shrunk
end

return programs
