/** `keepAfterFetch`: an operation counts the submits that have yet to fetch its result. */
export const FETCHES = `
local function awaitFetch(op)
  op.unfetched = (op.unfetched or 1) + 1
  if op.status == 'succeeded' then keepUntil(op, op.finishedAt + op.keepFor) else save(op) end
end

local function countFetch(fetch)
  local op = get(operations, fetch.id)
  if not op or op.status ~= 'succeeded' or op.unfetched == 0 then return end
  op.unfetched = (op.unfetched or 1) - 1
  if op.unfetched == 0 then keepUntil(op, math.min(op.keptUntil, now + fetch.keepForMs)) else save(op) end
end
`;
