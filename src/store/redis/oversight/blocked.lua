-- Describes the first streams in `blocked`, and the first senders in `holding`.

local blockedStreams, heldSenders = {}, {}
for at, stream in ipairs(Sorted.call(Layout.blocked, 'ZRANGE', 0, Constants.TROUBLE_LIMIT - 1)) do
  local tenant, name = Text.unjoin(stream)
  local id, position = Sorted.lowest(Layout.blockers(stream))
  local behind = Hash.get(Layout.streams, stream).last - position
  blockedStreams[at] = {tenant = tenant, stream = name, id = id, position = position, behind = behind}
end
for at, sender in ipairs(Sorted.call(Layout.holding, 'ZRANGE', 0, Constants.TROUBLE_LIMIT - 1)) do
  local tenant, name = Text.unjoin(sender)
  heldSenders[at] = {
    tenant = tenant, name = name, missing = (Hash.get(Layout.senders, sender) or 0) + 1,
    held = math.min(Sorted.call(Layout.held(sender), 'ZCARD'), Constants.HELD_CAP),
    ['until'] = select(2, Sorted.lowest(Layout.holds(sender))),
  }
end
return Call.answer({blockedStreams = blockedStreams, heldSenders = heldSenders})
