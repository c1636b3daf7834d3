--- Usage: lua-language-server -E scripts/format.lua check|fix FILE...
--- Formats Lua files by .editorconfig, with the formatter that is built into lua-language-server.

local formatter = require "code_format"
assert(formatter.update_config(1, "file:///", ".editorconfig"))

local is_clean = true
for i = 2, #arg do
  local file = assert(io.open(arg[i], "rb"))
  local text = file:read "a"
  file:close()
  local ok, formatted = formatter.format("file:///" .. arg[i], text, {})
  if not ok or formatted ~= text and arg[1] ~= "fix" then
    print(arg[i] .. ": not formatted; run scripts/lint --fix")
    is_clean = false
  elseif formatted ~= text then
    assert(assert(io.open(arg[i], "wb")):write(formatted)):close()
  end
end
os.exit(is_clean)
