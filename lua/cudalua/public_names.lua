--- The name of each public function and value, such as "cuda.grid". The compiler recognises them by
--- identity, so that `local grid = cuda.grid` works.
---@type table<any, string>
return {}
