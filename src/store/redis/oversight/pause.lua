-- Pauses or resumes a task, in `paces`.

local state = Tasks.state(Call.request.task)
state.paused, Commit.hints.work = Call.request.paused, not Call.request.paused
Hash.put(Layout.taskStates, Call.request.task, state)
return Commit.answer(true)
