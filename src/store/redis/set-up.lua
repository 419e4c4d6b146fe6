-- Creates the key `store` if it is missing. It first checks Lua's libraries and the user's rights, since a later script
-- that stopped midway would leave half a write. A server that only speaks Redis's protocol may lack a library, or any
-- way to ask about rights.

if not pcall(function() return struct.pack, cmsgpack.pack end) then return Call.answer({lacksLibraries = true}) end

-- The commands that the scripts run, each with arguments of the right form to follow its key.
local COMMANDS = {
  'HGET _', 'HKEYS', 'HRANDFIELD', 'HSET _ _', 'HDEL _', 'UNLINK',
  'RPUSH _', 'LPUSH _', 'LPOP', 'LLEN', 'LRANGE 0 0', 'LSET 0 _',
  'XADD 1 _ _', 'XDEL 1', 'XRANGE - +', 'XREVRANGE + -', 'ZADD 0 _', 'ZREM _', 'ZCARD', 'ZCOUNT 0 0',
  'ZRANGE 0 0', 'ZRANK _', 'ZSCORE _', 'ZMSCORE _', 'ZREMRANGEBYRANK 0 0', 'ZREMRANGEBYSCORE 0 0',
}
local key, forbidden = Layout.operations.key, {}
for _, command in ipairs(redis.acl_check_cmd and COMMANDS or {}) do
  local words = {}
  for word in string.gmatch(command, '%S+') do words[#words + 1] = word end
  if not redis.acl_check_cmd(words[1], key, unpack(words, 2)) then forbidden[#forbidden + 1] = words[1] end
end
if #forbidden > 0 then return Call.answer({forbidden = table.concat(forbidden, ', ')}) end
return Commit.answer({})
