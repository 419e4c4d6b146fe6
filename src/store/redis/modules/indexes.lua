-- Lists operations by tag and by parent. Version 2 of the schema adds these keys, which are a stored format.
--
-- The sorted sets `tag:TAG`, `tenant-tag:TENANT+TAG` and `children:ID` hold ids. A score is the seq plus an offset for
-- the status, so each set is four runs in the order of acceptance. A list can then find the few children that have
-- succeeded among a million that are queued, and a change of status is one ZADD.

local RUN = 2 ^ 45

-- A claim changes no index, so the two live statuses share a run.
Indexes.offsets = {queued = 0, running = 0, succeeded = RUN, failed = 2 * RUN, canceled = 3 * RUN}

Indexes.ofParent = Text.memoize(function(id) return Sorted.named('children:' .. id) end)

function Indexes.ofTag(tag, tenant)
  return Sorted.named(tenant and 'tenant-tag:' .. Text.join(tenant, tag) or 'tag:' .. tag)
end

local function inIndexes(op, visit)
  local flow = op.flow
  if flow.parent then visit(Indexes.ofParent(flow.parent), op) end
  for at = 1, flow.tags and #flow.tags or 0 do
    visit(Indexes.ofTag(flow.tags[at]), op)
    visit(Indexes.ofTag(flow.tags[at], op.tenant), op)
  end
end

-- Redis would print the score as a float, which is slower.
local function add(index, op) Sorted.add(index, string.format('%d', Indexes.offsets[op.status] + op.seq), op.id) end
local function remove(index, op) Sorted.remove(index, op.id) end

-- For an operation with a flow, when it is created, ends, is reopened or gains a tag.
function Indexes.save(op) inIndexes(op, add) end

function Indexes.remove(op) inIndexes(op, remove) end
