-- Puts the programs that tests start under compute-sanitizer, when the test itself runs under it. The tool does not
-- follow io.popen, so each program gets one of its own, which reports to a file.

local wrapper = os.getenv "TEST_WRAPPER" or ""
local watch = { is_on = wrapper:find "compute%-sanitizer" ~= nil, prefix = "", preamble = "" }
local log

if watch.is_on then
  log = os.tmpname()
  -- These name the test's own sanitizer, and make NCCL hang.
  watch.preamble = "unset $(env | grep -o '^NV[A-Z_]*_INJECTION[A-Z0-9_]*'); "
  -- NCCL never finishes starting under compute-sanitizer.
  watch.prefix = ("env CUDALUA_TRANSPORT=mpi %s -q --require-cuda-init no --log-file %s.%%p "):format(wrapper, log)
end

-- Returns the reports that have been made since the last call.
function watch.take_reports()
  if not log then return "" end
  local pipe <close> = assert(io.popen(("cat %s.* 2>/dev/null; rm -f %s %s.*"):format(log, log, log)))
  return (pipe:read "a":gsub("=+ Target application returned an error\n", ""))
end

return watch
