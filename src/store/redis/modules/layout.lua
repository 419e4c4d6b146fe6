-- Every key of a namespace, apart from those in flow-layout.lua, gate-layout.lua, side-layout.lua and indexes.lua.
-- Each name follows the prefix `{namespace}:`, and all of this is a stored format.
-- A+B stands for `Text.join(A, B)`. A STREAM or a SENDER is TENANT+NAME. A seq numbers operations as they are accepted.
--
-- The hash `store` holds the store's id, the schema's version, and the counter that gives out seqs and turns. It
-- also has `latest` and `setback`, which say how far the clock has gone back (see commit.lua).
--
-- Operations. The hash `operations` holds each one by id, as record.lua encodes it. The hashes `inputs` and `results`
-- hold long payloads by id, so that an operation is always quick to rewrite. The list `attempts:ID` holds the attempts
-- that did not succeed; a running or successful attempt is read from its operation.
--
-- Listing. The Redis streams `log`, `log:task:TASK` and `log:tenant:TENANT` hold ids by seq, in a third of a sorted
-- set's memory. The sorted sets `live` (queued or leased), `failed` and `canceled` do the same by status.
-- The sorted set `dead:TASK` holds a task's dead letters by when they failed, each as its padded seq and then ID+CODE.
--
-- Queues. A lane is one tenant's operations of one task. The sorted set `queue:TASK+TENANT` holds the lane's ids that
-- can be claimed now, and `tenants:TASK` the tenants that have any. The hash `queued` counts all that each lane has
-- queued. The hash `paces` holds each task's counts, pause and mean run time (see tasks.lua). The sorted set
-- `starts:TASK` holds a rate-limited task's fences by when they started. The hash `notices` counts, by task, the
-- broker's notices: {offered, taken}.
--
-- Leases. The sorted set `leases` holds FENCE:ID by when the lease lapses, less half a millisecond while it is
-- provisional. A canceled attempt's lease can outlast its operation, so the hash `canceled-leases` holds
-- {id, seq, task, stream, attempt, places} for it.
--
-- Timers are sorted sets by time. `delayed` holds SEQ:ID by when the delay or the suspension ends. `expiring` holds ids
-- by when they must have started, and `kept` by when they are to be removed. `gaps` holds NUMBER:SENDER by when the
-- hold ends. `forgetting` holds KIND:NAME, the head of a chain of bindings, by when the chain is to be deleted.
--
-- Bindings tie a name to an operation: {id, seq, previous, ...}. The hash `keys` binds idempotency keys, `numbers`
-- binds senders' numbers, and `outcomes` binds the stream positions at which a retried operation left an outcome.
--
-- Follow-ups. The hash `follow-ups` holds each operation's list of them. The list `debts` holds the pending follow-ups:
-- those that are due, but were too many for one script to accept (see pending-follow-ups.lua).
--
-- Senders. The hash `senders` holds the highest number that each has let in. The sorted set `missing:SENDER` holds the
-- ranges that it skipped, each as its first number, scored by its last. `held:SENDER` holds the numbers that wait at a
-- gap, `holds:SENDER` the same by when their holds end, and `holding` the senders that have any.
--
-- Streams. The hash `streams` holds {last, stopping} for each. Three sorted sets are by position: `entries:STREAM`
-- holds POSITION:ID, `open:STREAM` the ids at open positions, and `blockers:STREAM` the ids of the failures that block
-- the stream. The sorted set `blocked` holds the streams that have such a failure.
--
-- Status records. The hash `notes` holds {at, keptUntil, text} by KIND+NAME, and the sorted set `expiring-notes` holds
-- those fields by when they expire. `posted:KIND` is sorted as text: the padded time of storing, and then the name.

local prefix, hash, sorted = Call.prefix, Hash.new, Sorted.named

Layout.operations = hash('operations', Record.encode, Record.decode)
Layout.payloadKeys = {input = prefix .. 'inputs', result = prefix .. 'results'}
function Layout.attemptsKey(id) return prefix .. 'attempts:' .. id end

function Layout.logKey(suffix) return prefix .. 'log' .. suffix end
Layout.live, Layout.unsuccessful = sorted('live'), {failed = sorted('failed'), canceled = sorted('canceled')}
function Layout.deadLetters(task) return sorted('dead:' .. task) end

function Layout.queue(task, tenant) return sorted('queue:' .. Text.join(task, tenant)) end
function Layout.tenantsWithWork(task) return sorted('tenants:' .. task) end
Layout.queuedCounts, Layout.taskStates, Layout.notices = hash('queued'), hash('paces'), hash('notices')
function Layout.starts(task) return sorted('starts:' .. task) end

Layout.leases, Layout.canceledLeases = sorted('leases'), hash('canceled-leases')
Layout.delayed, Layout.expiring, Layout.kept = sorted('delayed'), sorted('expiring'), sorted('kept')
Layout.gaps, Layout.forgetting = sorted('gaps'), sorted('forgetting')
Layout.bindings = {key = hash('keys'), number = hash('numbers'), outcome = hash('outcomes')}
Layout.followUps, Layout.pendingFollowUpsKey = hash('follow-ups'), prefix .. 'debts'

Layout.senders, Layout.holding = hash('senders'), sorted('holding')
function Layout.missing(sender) return sorted('missing:' .. sender) end
function Layout.held(sender) return sorted('held:' .. sender) end
function Layout.holds(sender) return sorted('holds:' .. sender) end

Layout.streams, Layout.blocked = hash('streams'), sorted('blocked')
function Layout.entries(stream) return sorted('entries:' .. stream) end
function Layout.open(stream) return sorted('open:' .. stream) end
function Layout.blockers(stream) return sorted('blockers:' .. stream) end

Layout.statusRecords, Layout.expiringRecords = hash('notes'), sorted('expiring-notes')
function Layout.recordsByTime(kind) return sorted('posted:' .. kind) end
