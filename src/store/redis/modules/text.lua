-- Builds and splits the texts that serve as keys, fields and members. It touches no key.

-- Lua's own conversion keeps only 14 digits.
function Text.digits(number) return string.format('%.0f', number) end

-- A number in 15 digits, so that it sorts as text.
function Text.padded(number) return string.format('%015d', number) end
function Text.afterPadded(text) return string.sub(text, 16) end

-- The length keeps the two parts apart, whatever they contain.
function Text.join(first, second) return #first .. ':' .. first .. second end

function Text.unjoin(joined)
  local length, both = string.match(joined, '^(%d+):(.*)$')
  return string.sub(both, 1, length), string.sub(both, length + 1)
end

-- Returns a function that works out `make(text)` only once for each text. Lua hashes every byte of a text that it
-- builds, so that is worth doing for a key that hundreds of children share.
function Text.memoize(make)
  local made = {}
  return function(text)
    local value = made[text]
    if not value then
      value = make(text)
      made[text] = value
    end
    return value
  end
end

function Text.splitAtColon(text) return string.match(text, '^([^:]*):(.*)$') end
