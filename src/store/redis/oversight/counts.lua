-- Reads from `paces` the counts of each task that has a live operation or a dead letter, or is paused.

local names, tasks = redis.call('HKEYS', Layout.taskStates.key), {}
Hash.preload(Layout.taskStates, names)
for _, name in ipairs(names) do
  local state = Tasks.state(name)
  local running, waiting = state.running - state.stopping, state.waiting or 0
  if state.paused or state.queued ~= 0 or running ~= 0 or waiting ~= 0 or state.failed ~= 0 then
    tasks[#tasks + 1] = {
      task = name, paused = state.paused or false, queued = state.queued, ready = state.ready, running = running,
      waiting = waiting, failed = state.failed,
    }
  end
end
return Call.answer({now = Call.now, tasks = tasks})
