-- `Store.offer`: picks the ids for a broker's notices, and counts them in `notices`. It looks at the queues of at most
-- a window of each task's tenants, and reads only the ids that it offers.

-- Returns the queues that hold a task's first `most` claimable operations, and how many operations those are.
local function countClaimable(task, most)
  local queues, count = {}, 0
  if Tasks.state(task).paused then return queues, count end
  for at, tenant in ipairs(Sorted.call(Layout.tenantsWithWork(task), 'ZRANGE', 0, most - 1)) do
    local queue = Layout.queue(task, tenant)
    local size = math.min(Sorted.call(queue, 'ZCARD'), most - count)
    queues[at], count = {queue = queue, size = size}, count + size
    if count == most then break end
  end
  return queues, count
end

local function idsAfter(skip, queues)
  local ids = {}
  for _, each in ipairs(queues) do
    if skip < each.size then
      for _, id in ipairs(Sorted.call(each.queue, 'ZRANGE', skip, each.size - 1)) do ids[#ids + 1] = id end
    end
    skip = math.max(0, skip - each.size)
  end
  return ids
end

local function offerTask(task)
  local byRate = task.rateLimit and Tasks.roomInWindow(task) or math.huge
  local room = math.min(Call.request.window, byRate, Tasks.roomToRun(task))
  -- With no room, one operation is enough to tell whether the limit keeps anything waiting.
  local queues, claimable = countClaimable(task.name, math.max(room, 1))
  local startable = room > 0 and claimable or 0

  local was = Hash.get(Layout.notices, task.name) or {offered = 0, taken = 0}
  local taken = math.max(was.taken, math.min(was.offered, task.taken or 0))
  local count = math.max(startable - (was.offered - taken), task.probe and startable > 0 and 1 or 0)
  local offered = was.offered + count
  if count > 0 or taken > was.taken then Hash.put(Layout.notices, task.name, {offered = offered, taken = taken}) end
  return {
    ids = count > 0 and idsAfter(startable - count, queues) or {}, offered = offered, taken = taken,
    waiting = startable > 0, againInMs = claimable > 0 and byRate <= 0 and Tasks.windowMovesIn(task) or nil,
  }
end

local offers = {}
for at, task in ipairs(Call.request.tasks) do offers[at] = offerTask(task) end
Hash.flushAll()
return Call.answer(offers)
