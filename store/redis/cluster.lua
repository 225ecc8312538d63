-- Workers, and what each holds beside hosts: roles, permits, and claims to texts.

-- Stored names.
local ROLES, INITIALISER, STATUS = 'roles', 'opening', 'card'
local PERMITS, PERMIT_UPDATES, LIMITERS_OF = 'seats', 'seat_news', 'seated'

function operations.take_role(role)
  call('HSETNX', key(ROLES), role, me)
  return call('HGET', key(ROLES), role) == me
end

function operations.end_role(role)
  if call('HGET', key(ROLES), role) == me then call('HDEL', key(ROLES), role) end
end

local function tell_sharers(limiter)
  for _, worker in ipairs(call('HKEYS', key(PERMITS, limiter))) do call('SADD', key(PERMIT_UPDATES, worker), limiter) end
end

local function leave_limiter(worker, limiter)
  call('HDEL', key(PERMITS, limiter), worker)
  call('SREM', key(LIMITERS_OF, worker), limiter)
  tell_sharers(limiter)
end

local function ask_permits(limiter, wanted, limit)
  for worker, permits in items(key(PERMITS, limiter)) do
    if worker ~= me then limit = limit - permits end
  end
  if call('HSET', key(PERMITS, limiter), me, math.max(math.min(wanted, limit), 0)) == 1 then
    call('SADD', key(LIMITERS_OF, me), limiter)
    tell_sharers(limiter)
  end
  call('SADD', key(PERMIT_UPDATES, me), limiter)
end

local function withdraw_claim(worker, number)
  local ticket = call('HGET', key('claims_of', worker), number)
  if ticket then
    index_bands(key('claim_bands'), call('HGET', key('claim', ticket), 'bands'), ticket, false)
    call('DEL', key('claim', ticket))
    call('HDEL', key('claims_of', worker), number)
  end
end

local function settle_claims(settled)
  for _, claim in ipairs(settled) do
    local ticket = call('HGET', key('claims_of', me), claim[1])
    if ticket and claim[2] then call('HSET', key('claim', ticket), 'kept', 1) else withdraw_claim(me, claim[1]) end
  end
end

-- Enter a claim, unless it has been, and give the stored documents and earlier claims that share its bands.
function operations.claim(args)
  local ticket, bands = call('HGET', key('claims_of', me), args.number), table.concat(args.starts)
  if not ticket then
    ticket = string.format('%014d', call('HINCRBY', key('counters'), 'claims', 1))
    call('HSET', key('claims_of', me), args.number, ticket)
    call('HSET', key('claim', ticket), 'worker', me, 'bands', bands, 'body', args.body)
    index_bands(key('claim_bands'), bands, ticket, true)
  end
  local earlier = {}
  for _, band in ipairs(call('ZCARD', key('workers')) > 1 and args.starts or {}) do
    local tickets = {}
    for _, other in ipairs(starting_with(key('claim_bands'), band, -1)) do
      if other < ticket and call('HGET', key('claim', other), 'worker') ~= me then tickets[#tickets + 1] = tonumber(other) end
    end
    earlier[#earlier + 1] = tickets
  end
  return { operations.sharing(args), earlier }
end

function operations.claims(tickets)
  for at, ticket in ipairs(tickets) do
    tickets[at] = call('HMGET', key('claim', string.format('%014d', ticket)), 'body', 'kept')
  end
  return tickets
end

local function dismiss(worker)
  local last_moment = math.min(tonumber(call('ZSCORE', key('workers'), worker)) or now, now)
  for _, host in ipairs(call('HKEYS', key('held', worker))) do
    call('HSET', key('held_until'), host, last_moment)
    let_go(worker, host)
  end
  for _, limiter in ipairs(drain(key(LIMITERS_OF, worker))) do leave_limiter(worker, limiter) end
  for _, number in ipairs(call('HKEYS', key('claims_of', worker))) do withdraw_claim(worker, number) end
  for role, holder in items(key(ROLES)) do
    if holder == worker then call('HDEL', key(ROLES), role) end
  end
  call('DEL', key('worker', worker), key('holdings', worker), key('changed', worker), key(PERMIT_UPDATES, worker))
  call('ZREM', key('workers'), worker)
end

local function dismiss_silent()
  for _, worker in ipairs(call('ZRANGEBYSCORE', key('workers'), '-inf', now)) do dismiss(worker) end
end

function operations.workers()
  local workers, flat = {}, call('ZRANGEBYSCORE', key('workers'), now, '+inf', 'WITHSCORES')
  for at = 1, #flat, 2 do
    local status = call('HGET', key('worker', flat[at]), STATUS)
    workers[#workers + 1] = { flat[at], flat[at + 1], status, call('HGETALL', key('holdings', flat[at])) }
  end
  return workers
end

-- The first worker gets the role of initialising the run, and none joins until that is done.
function operations.join(args)
  dismiss_silent()
  local initialiser = call('HGET', key(ROLES), INITIALISER)
  if args.may_initialise and initialiser and initialiser ~= args.name then return 'later' end
  call('ZADD', key('workers'), now + args.lease, args.name)
  call('HSET', key('worker', args.name), 'serial', 0, STATUS, args.status)
  if not args.may_initialise or call('ZCARD', key('workers')) > 1 then return 'joined' end
  call('HSET', key(ROLES), INITIALISER, args.name)
  return 'first'
end

function operations.heartbeat(args)
  dismiss_silent()
  call('HSET', key('worker', me), STATUS, args.status)
  for _, limiter in ipairs(args.left) do leave_limiter(me, limiter) end
  for limiter, ask in pairs(args.permits) do ask_permits(limiter, ask[1], ask[2]) end
  local permits = {}
  for _, limiter in ipairs(drain(key(PERMIT_UPDATES, me))) do
    permits[#permits + 1] = { limiter, call('HGET', key(PERMITS, limiter), me), call('HKEYS', key(PERMITS, limiter)) }
  end
  return { operations.workers(), ready_counts(), drain(key('changed', me)), permits }
end

function operations.leave(state_if_last)
  dismiss(me)
  dismiss_silent()
  if call('ZCARD', key('workers')) == 0 then set_crawl_state(state_if_last, {}) end
end

-- Set the version and the mark, unless a worker of format 1 has a lease: then give when the last one ends.
function operations.begin_migration(args)
  if tonumber(call('HGET', request.registry, request.spider)) >= args.version then return end
  local last = call('ZREVRANGEBYSCORE', key('workers'), '+inf', '(' .. now, 'WITHSCORES', 'LIMIT', 0, 1)
  if last[2] then return last[2] end
  set_crawl_state({ [args.mark] = 'true' }, {})
  dismiss_silent()
  -- A stalled worker of format 1 would join anew without a look at the version. It fails on this, its hash of roles.
  call('SET', key('duties'), 'closed')
  call('HSET', request.registry, request.spider, args.version)
end
