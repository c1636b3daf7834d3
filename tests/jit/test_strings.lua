local t, cuda, oracle = require "support", require "cudalua", require "oracle"
local mix, digest, bit = oracle.mix, oracle.digest_text, oracle.bit
local tests = {}

local WORDS = { "", "a", "ab", "Hello, World", "a\0b", "exactly8", "nine long", "@AZ[`az{" }

tests["strings are data"] = function()
  oracle.agree {
    function(i) return digest(WORDS[i]) end,
    function(i)
      local order = 0
      for _, word in ipairs(WORDS) do
        local own = WORDS[i]
        order = order * 8 + bit(own < word) + 2 * bit(own <= word) + 4 * bit(own == word)
      end
      return mix(order, bit("a" .. string.char(96 + i) == "ab") + 2 * bit(string.char(i * 31) < "z"))
    end,
    function(i) return digest(WORDS[i] .. i .. "-" .. tostring(-i * 1001) .. tostring(math.mininteger + i - 1)) end,
    function(i) return digest(tostring(i > 4) .. tostring(i > 6 and i or nil) .. type(WORDS[i]) .. WORDS[i]:len()) end,
    function(i)
      local sum = 0
      for first = -11, 11 do
        sum = mix(sum, digest(WORDS[i]:sub(first)) + (WORDS[i]:byte(first) or -1))
        for last = -11, 11 do
          sum = mix(sum, digest(WORDS[i]:sub(first, last)))
        end
      end
      return mix(sum, digest(WORDS[i]:sub(math.mininteger, math.maxinteger)))
    end,
    function(i)
      local a, b, c = WORDS[i]:byte(1, 3)
      return mix(mix(a or -1, b or -1), (c or -1) + digest(string.char(i, 0, 256 - i)))
    end,
    function(i) return digest(WORDS[i]:rep(i - 3) .. ("ab"):rep(i - 2, ", ") .. WORDS[i]:reverse()) end,
    function(i) return digest(WORDS[i]:upper() .. WORDS[i]:lower()) end,
    function(i)
      local stem = "stem" .. i
      local left = stem .. "left"
      local right = stem .. "right"
      return mix(mix(digest(left), digest(right)), digest(stem .. stem))
    end,
    function(i)
      local counts, text = {}, ("mississippi"):rep(i)
      for k = 1, #text - 1 do
        local pair = text:sub(k, k + 1)
        counts[pair] = (counts[pair] or 0) + 1
      end
      return mix(mix(counts.ss, counts.im or 0), counts["i" .. (i > 3 and "p" or "s")])
    end,
    function(i) return digest(("%5d|%-4d|%04d|%x|%X|%o"):format(i * 99, i, 4 - i, -i, i * 43, i * 9)) end,
    function(i) return digest(("%s=%d%c%%"):format(WORDS[i % 4 + 1], i, 64 + i)) + tonumber "0x10" end,
  }
end

tests["a string is an argument, which may change"] = function()
  local out = cuda.zeros(1, "int64")
  local kernel = cuda.jit(function(a, text) a[1] = digest(text) end)
  for _, word in ipairs { "first", "", "a\0b", ("long "):rep(2000) } do
    kernel[{ 1, 1 }](out, word)
    t.same(out, { digest(word) })
  end
end

tests["a fault's message holds strings and numbers that are made at run time"] = function()
  oracle.faults {
    { function(one) error(WORDS[one + 3]) end },
    { function(one) error("no " .. WORDS[one + 2]:upper() .. " at " .. one .. ", " .. one / 4 .. " 100%") end },
    { function(one) error(("%d%s"):format(one, ("%d"):rep(one + 1))) end },
    { function(one) error("got " .. (one > 0 and one or 0.5) .. " and " .. (one > 1 and one or 2.0)) end },
    { function(one) error(("x"):rep(30 + one)) end },
    { function(one) error(("x"):rep(50 * one)) end, ": " .. ("x"):rep(31) .. "...\n" },
    { function(one) assert(one > 1, WORDS[one + 6]) end, ": nine long\n" },
    { function(one) return #string.char(65, 255 + one) end },
  }
end

tests["print writes strings and mixed numbers as Lua does"] = function()
  local body = [[local words, Named = { "one", "50%d", "" }, { __tostring = function(self) return "#" .. self.n end }
    local function show(n)
      local sum = 0
      for i = 1, n do
        print(words[i], words[i]:upper() .. i, ("ab"):rep(i * 20), setmetatable({ n = i }, Named))
        print(sum, math.type(sum), math.max(i, 2.5), "sum " .. sum, i > 1 and "many" or i)
        sum = sum + i / 2
      end
      print(math.min(math.huge, math.maxinteger - n), n > 5 and 0.5 or n)
    end ]]
  local printed, status = t.run(body .. "cuda.jit(show)[{1, 1}](3)")
  t.equal({ printed, status }, { t.run(body .. "show(3)"), 0 })
end

tests["methods come from the strings' metatable, as the program has left it"] = function()
  local meta = getmetatable ""
  local _ <close> = setmetatable({}, { __close = function() meta.__index = string end })
  local added = { upper = function() return "mine" end }
  function added.starts(text, prefix) return string.sub(text, 1, #prefix) == prefix end
  meta.__index = setmetatable(added, { __index = string })
  oracle.agree {
    function(i) return #("a" .. i):upper() end,
    function(i) return oracle.bit(("a" .. i):starts "a3") + ("b"):byte() end,
  }
  meta.__index = function(text, key) return math.type(key) and string.sub(text, key, key) or string[key] end
  oracle.agree { function(i) return oracle.bit(("abc")[i] == "b") + ("abc"):len() end }
  meta.__index = nil
  local kernel = cuda.jit(function(text) print(text:len()) end)
  local _, message = pcall(kernel.inspect, kernel, "a")
  meta.__index = string
  t.contains(message, "strings have no methods here")
end

return tests
