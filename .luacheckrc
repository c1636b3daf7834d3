std = "lua54"
max_line_length = 120
exclude_files = { "build", ".*/" }
-- A <close> variable is used when its block ends.
ignore = { "211/_.*", "212/self", "212/_.*" }
