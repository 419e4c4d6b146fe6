-- For each task, finds the earliest time at which the front of one of its queues came due, or false.

local times = {}
for at, task in ipairs(Call.request.tasks) do
  times[at] = false
  for _, tenant in ipairs(Sorted.call(Layout.tenantsWithWork(task), 'ZRANGE', 0, Constants.WATCHED_TENANTS - 1)) do
    local since = Operation.dueAt(Operation.get(Sorted.lowest(Layout.queue(task, tenant))))
    times[at] = math.min(since, times[at] or since)
  end
end
return Call.answer(times)
