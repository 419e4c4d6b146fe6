-- Each task's state in the hash `paces`, and what its limits allow, which also depends on `starts:TASK`.

local states, get, put = Layout.taskStates, Hash.get, Hash.put

-- `running` counts leases, and `stopping` the canceled ones among them. A state may have `waiting`, `paused` and
-- `meanRunMs` too.
function Tasks.state(name)
  return get(states, name) or {queued = 0, ready = 0, running = 0, stopping = 0, failed = 0}
end

function Tasks.count(name, field, change)
  local state = Tasks.state(name)
  state[field] = (state[field] or 0) + change
  put(states, name, state)
  return state
end

-- `state` is from `Tasks.count`.
function Tasks.addRunTime(state, ms)
  local mean = state.meanRunMs
  state.meanRunMs = mean and mean + Constants.RUN_TIME_SMOOTHING * (ms - mean) or ms
end

function Tasks.roomToRun(task)
  return task.maxRunning and task.maxRunning - Tasks.state(task.name).running or math.huge
end

-- Returns how many more starts the rate limit allows, and how many logged starts have left its window.
function Tasks.roomInWindow(task)
  local starts = Layout.starts(task.name)
  local past = Sorted.call(starts, 'ZCOUNT', '-inf', Call.now - task.rateLimit.perMs)
  return task.rateLimit.max - (Sorted.call(starts, 'ZCARD') - past), past
end

-- How soon the oldest start leaves the window.
function Tasks.windowMovesIn(task)
  local starts, from = Layout.starts(task.name), string.format('(%.17g', Call.now - task.rateLimit.perMs)
  local oldest = Sorted.call(starts, 'ZRANGE', from, '+inf', 'BYSCORE', 'LIMIT', 0, 1, 'WITHSCORES')[2]
  return (tonumber(oldest) or Call.now) + task.rateLimit.perMs - Call.now
end
