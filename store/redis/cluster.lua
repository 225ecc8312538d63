-- Workers, and what each holds beside hosts: duties, seats, and claims to texts.

function operations.take_duty(duty)
  call('HSETNX', key('duties'), duty, me)
  return call('HGET', key('duties'), duty) == me
end

function operations.end_duty(duty)
  if call('HGET', key('duties'), duty) == me then call('HDEL', key('duties'), duty) end
end

local function tell_sharers(lane)
  for _, worker in ipairs(call('HKEYS', key('seats', lane))) do call('SADD', key('seat_news', worker), lane) end
end

local function leave_lane(worker, lane)
  call('HDEL', key('seats', lane), worker)
  call('SREM', key('seated', worker), lane)
  tell_sharers(lane)
end

local function ask_seats(lane, wanted, limit)
  for worker, seats in items(key('seats', lane)) do
    if worker ~= me then limit = limit - seats end
  end
  if call('HSET', key('seats', lane), me, math.max(math.min(wanted, limit), 0)) == 1 then
    call('SADD', key('seated', me), lane)
    tell_sharers(lane)
  end
  call('SADD', key('seat_news', me), lane)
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
  for _, lane in ipairs(drain(key('seated', worker))) do leave_lane(worker, lane) end
  for _, number in ipairs(call('HKEYS', key('claims_of', worker))) do withdraw_claim(worker, number) end
  for duty, holder in items(key('duties')) do
    if holder == worker then call('HDEL', key('duties'), duty) end
  end
  call('DEL', key('worker', worker), key('holdings', worker), key('changed', worker), key('seat_news', worker))
  call('ZREM', key('workers'), worker)
end

local function dismiss_silent()
  for _, worker in ipairs(call('ZRANGEBYSCORE', key('workers'), '-inf', now)) do dismiss(worker) end
end

function operations.workers()
  local workers, flat = {}, call('ZRANGEBYSCORE', key('workers'), now, '+inf', 'WITHSCORES')
  for at = 1, #flat, 2 do
    local card = call('HGET', key('worker', flat[at]), 'card')
    workers[#workers + 1] = { flat[at], flat[at + 1], card, call('HGETALL', key('holdings', flat[at])) }
  end
  return workers
end

-- The first worker gets the duty of opening the run, and none joins until that is done.
function operations.join(args)
  dismiss_silent()
  local opener = call('HGET', key('duties'), 'opening')
  if args.opening and opener and opener ~= args.name then return 'later' end
  call('ZADD', key('workers'), now + args.lease, args.name)
  call('HSET', key('worker', args.name), 'serial', 0, 'card', args.card)
  if not args.opening or call('ZCARD', key('workers')) > 1 then return 'joined' end
  call('HSET', key('duties'), 'opening', args.name)
  return 'first'
end

function operations.check_in(args)
  dismiss_silent()
  call('HSET', key('worker', me), 'card', args.card)
  for _, lane in ipairs(args.left) do leave_lane(me, lane) end
  for lane, ask in pairs(args.seats) do ask_seats(lane, ask[1], ask[2]) end
  local seats = {}
  for _, lane in ipairs(drain(key('seat_news', me))) do
    seats[#seats + 1] = { lane, call('HGET', key('seats', lane), me), call('HKEYS', key('seats', lane)) }
  end
  return { operations.workers(), ready_counts(), drain(key('changed', me)), seats }
end

function operations.leave(facts_if_last)
  dismiss(me)
  dismiss_silent()
  if call('ZCARD', key('workers')) == 0 then set_facts(facts_if_last, {}) end
end
