-- A host with URLs waiting is in one place: held by a worker, `resting`, or `ready` in its region.
-- Queues and ready hosts are sorted by minus the priority, and then by 8 bytes for the score.

local QUEUES = { 'first_visits', 'returns' }

-- Lua's own `<` on strings follows the locale.
local function comes_before(one, other)
  if one.order ~= other.order then return one.order < other.order end
  for at = 1, 8 do
    local mine, theirs = one.member:byte(at), other.member:byte(at)
    if mine ~= theirs then return mine < theirs end
  end
  return false
end

local function best_of(name, limit, into)
  local flat = call('ZRANGE', name, 0, limit - 1, 'WITHSCORES')
  for at = 1, #flat, 2 do into[#into + 1] = { member = flat[at], order = tonumber(flat[at + 1]) } end
  return into
end

local function best_url(host)
  local best = {}
  for _, queue in ipairs(QUEUES) do best_of(key(queue, host), 1, best) end
  table.sort(best, comes_before)
  return best[1]
end

local function waiting_on(host)
  return call('ZCARD', key(QUEUES[1], host)) + call('ZCARD', key(QUEUES[2], host))
end

local function place(host)
  local old = call('HGET', key('host_places'), host)
  if old then
    call('ZREM', unpack(cmsgpack.unpack(old)))
    call('HDEL', key('host_places'), host)
  end
  local best = call('HEXISTS', key('holders'), host) == 0 and best_url(host)
  if not best then return end
  local name, order, member = key('resting'), call('HGET', key('host_rests'), host), host
  if not order then
    local region = call('HGET', key('host_regions'), host) or ''
    call('SADD', key('regions'), region)
    name, order = key('ready', region), best.order
    member = (call('HGET', key('host_scores'), host) or best.member:sub(1, 8)) .. host
  end
  call('ZADD', name, order, member)
  call('HSET', key('host_places'), host, cmsgpack.pack({ name, member }))
end

local function let_go(worker, host)
  local region = call('HGET', key('held', worker), host)
  if region then
    call('HINCRBY', key('holdings', worker), region, -1)
    call('HDEL', key('held', worker), host)
    call('HDEL', key('holders'), host)
    place(host)
  end
end

local function end_rests(up_to)
  for _, host in ipairs(call('ZRANGEBYSCORE', key('resting'), '-inf', up_to)) do
    call('HDEL', key('host_rests'), host)
    place(host)
  end
end

local function ready_counts()
  local counts = {}
  for _, region in ipairs(call('SMEMBERS', key('regions'))) do
    counts[#counts + 1] = { region, call('ZCARD', key('ready', region)) }
  end
  return counts
end

function operations.lease(args)
  for _, host in ipairs(args.released) do let_go(me, host) end
  end_rests(args.now)
  local leased = {}
  for _, room in ipairs(args.rooms) do
    local left, candidates = math.min(room.hosts, args.limit - #leased), {}
    for _, region in ipairs(left > 0 and room.regions or {}) do
      for _, found in ipairs(best_of(key('ready', region), left + args.barred_count, {})) do
        found.region = region
        candidates[#candidates + 1] = found
      end
    end
    table.sort(candidates, comes_before)
    for _, found in ipairs(candidates) do
      local host = found.member:sub(9)
      if left > 0 and not args.barred[host] and (not args.above or comes_before(found, args.above)) then
        left = left - 1
        call('HSET', key('holders'), host, me)
        call('HSET', key('held', me), host, found.region)
        call('HINCRBY', key('holdings', me), found.region, 1)
        place(host)
        local metadata, held_until = call('HGET', key(HOST_METADATA), host), call('HGET', key('held_until'), host)
        local last_holder = call('HGET', key('last_holders'), host) or me
        call('HSET', key('last_holders'), host, me)
        leased[#leased + 1] = { host, waiting_on(host), metadata, held_until, last_holder ~= me }
      end
    end
  end
  return leased
end

function operations.wake_hosts()
  end_rests('+inf')
  call('DEL', key('host_rests'))
end

function operations.heads(limits)
  local heads = {}
  for host, limit in pairs(limits) do
    local keys = {}
    for _, queue in ipairs(QUEUES) do
      for _, member in ipairs(call('ZRANGE', key(queue, host), 0, limit - 1)) do keys[#keys + 1] = member:sub(9) end
    end
    heads[#heads + 1] = { host, waiting_on(host), keys, each_portion('HMGET', key(RECORDS), keys) }
  end
  return heads
end

function operations.next_resume()
  for _, count in ipairs(ready_counts()) do
    if count[2] > 0 then return 0 end
  end
  return call('ZRANGE', key('resting'), 0, 0, 'WITHSCORES')[2]
end

function operations.waiting_on(hosts)
  for at, host in ipairs(hosts) do hosts[at] = waiting_on(host) end
  return hosts
end
