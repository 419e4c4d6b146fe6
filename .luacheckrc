-- Lints the Redis store's Lua: `luacheck src`. src/store/redis/script.ts says how the files refer to each other.
local lfs = require('lfs')

local function listLua(folder, found)
  for name in lfs.dir(folder) do
    local path = folder .. '/' .. name
    if name:find('%.lua$') then found[path] = io.open(path):read('*a'):gsub('%-%-[^\n]*', '') end
    if not name:find('%.') then listLua(path, found) end
  end
  return found
end
local sources = listLua('src/store/redis', {})

local function isUsedElsewhere(reference, home)
  for path, code in pairs(sources) do
    if path ~= home and code:find('%f[%w]' .. reference .. '%f[%W]') then return true end
  end
end

local packer, writable = {fields = {'pack', 'unpack'}}, {other_fields = true, read_only = false}

std = 'lua51'
not_globals = {'io', 'os', 'package', 'require', 'print', 'debug', 'dofile', 'loadfile', 'module'}
-- script.ts refuses a field of Constants that it does not have.
read_globals = {
  'KEYS', 'ARGV', 'Constants', redis = {fields = {'call', 'pcall', 'sha1hex', 'acl_check_cmd'}},
  cjson = {fields = {'encode', 'decode'}}, cmsgpack = packer, struct = {fields = {'pack', 'size', 'unpack'}},
}

-- A module's fields are those that its own file defines and another file uses. So a misspelt name is reported as an
-- undefined field where it is used, and an export that no other file uses is reported where it is defined.
for path, code in pairs(sources) do
  local file = path:match('/modules/(.+)%.lua$')
  if file then
    local module, fields = ('-' .. file):gsub('%-(%l)', string.upper), {}
    for line in code:gmatch('[^\n]+') do
      local defined = line:match('^function ([%w.]+)') or line:match('^ *([%w., ]+) = ') or ''
      for name in defined:gmatch(module .. '%.(%w+)') do
        if isUsedElsewhere(module .. '%.' .. name, path) then fields[name] = writable end
      end
    end
    read_globals[module] = {fields = fields}
  end
end
