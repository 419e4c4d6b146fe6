-- The keys that version 2 of the schema adds to layout.lua, for operations that have a `flow`. This is a stored format.
--
-- Suspensions. The sorted set `suspended` holds ids by seq. They are not in `live`.
--
-- Journals. The hash `journal:ID` holds each entry's text by position, its position by `name:NAME`, and each group of
-- children by `group:NAME` (see groups.lua). The sorted set `positions:ID` holds FIRST:LAST:TIME:SIZE for each span of
-- entries (see journal.lua), by its last position.
--
-- Children. `pending:RUN` is sorted as text, and holds a parent's pending children: the group, a space, the padded
-- number of the membership, and the id. By that number, `unadmitted:GROUP` holds the ids that wait for the group's
-- width, and `memberships:NUMBER` a shared child's groups (see memberships.lua). The list `pinned:NUMBER` holds the
-- children whose files a journal needs, and the sorted set `pins:ID` each NUMBER that keeps a child. Three keys hold
-- work for sweeps: the sorted set `closing` has RUN:START, for the members of `pending:RUN` that begin with START; the
-- sorted set `unpinning` has the NUMBER of each `pinned:NUMBER` whose journal has gone; and the list `undelivered` has
-- the outcomes that were too many for one script.

local prefix, sorted = Call.prefix, Sorted.named

FlowLayout.suspended = sorted('suspended')

local function encodeRow(row) return type(row) == 'table' and cmsgpack.pack(row) or row end
local function decodeRow(row, field) return string.find(field, '^group:') and cmsgpack.unpack(row) or row end

FlowLayout.journal = Text.memoize(function(id) return Hash.new('journal:' .. id, encodeRow, decodeRow) end)
FlowLayout.positions = Text.memoize(function(id) return sorted('positions:' .. id) end)

FlowLayout.pending = Text.memoize(function(run) return sorted('pending:' .. run) end)
function FlowLayout.unadmitted(group) return sorted('unadmitted:' .. group) end
function FlowLayout.memberships(number) return sorted(string.format('memberships:%d', number)) end
function FlowLayout.pins(id) return sorted('pins:' .. id) end
function FlowLayout.pinnedKey(number) return prefix .. string.format('pinned:%d', number) end
FlowLayout.closing, FlowLayout.unpinning = sorted('closing'), sorted('unpinning')
FlowLayout.undeliveredKey = prefix .. 'undelivered'
