-- Runs one operation. For a worker, that also renews its lease and tells it of changed crawl state.

local function run()
  rate_hosts(request.host_scores or {})
  return operations[request.operation](request.args) or false
end

if call('HEXISTS', request.registry, request.spider) == 0 then return cmsgpack.pack({ 'gone' }) end
if not me then return cmsgpack.pack({ 'done', run() }) end

-- The serial counts the worker's calls that changed something. Behind the worker's own count, it shows
-- that Redis has come back from an older snapshot; ahead of it, that the last reply was lost.
local serial = tonumber(call('HGET', key('worker', me), 'serial'))
if not serial or serial < request.serial then
  dismiss(me)
  return cmsgpack.pack({ 'lapsed' })
end
call('ZADD', key('workers'), now + request.lease, me)
if request.after_outage then -- the others have been as silent, for the same reason
  for _, worker in ipairs(call('ZRANGEBYSCORE', key('workers'), '-inf', now + request.lease / 2)) do
    call('ZADD', key('workers'), now + request.lease / 2, worker)
  end
end
if serial > request.serial then return call('HGET', key('worker', me), 'reply') end

settle_claims(request.settled)
local result = run()
local names = call('ZRANGEBYSCORE', key(STATE_VERSIONS), '(' .. request.state_version, '+inf')
local version = call('HGET', key('counters'), CRAWL_STATE) or 0
local reply = cmsgpack.pack({ 'done', result, version, names, each_portion('HMGET', key(CRAWL_STATE), names) })
if request.once and call('EXISTS', key('worker', me)) == 1 then
  call('HSET', key('worker', me), 'serial', serial + 1, 'reply', reply)
end
return reply
