-- The change log: a sorted set by `at`, whose members are `at`, a space and the rest of the row.
-- A hash has the `at` of each page's entries.

local function log_changes(changes)
  if #changes == 0 then return end
  local last = call('ZREVRANGE', key('changes'), 0, 0, 'WITHSCORES')[2]
  local start = math.max(clock[1] * 1e6 + clock[2], tonumber(last or 0))
  for place, change in ipairs(changes) do
    local page, given, row = unpack(change)
    local at = string.format('%.0f', given > 0 and given or start + place) -- Lua would round it
    if call('ZADD', key('changes'), at, at .. ' ' .. row) == 1 then
      call('HSET', key('page_changes'), page, (call('HGET', key('page_changes'), page) or '') .. at .. ' ')
    end
  end
end

function operations.changes(args)
  local command, stop = 'ZRANGEBYSCORE', '+inf'
  if args.backwards then command, stop = 'ZREVRANGEBYSCORE', '-inf' end
  return call(command, key('changes'), args.start, stop, 'LIMIT', 0, args.limit)
end

function operations.changes_of(pages)
  local found = {}
  for _, times in ipairs(each_portion('HMGET', key('page_changes'), pages)) do
    for at in (times or ''):gmatch('%d+') do
      found[#found + 1] = call('ZRANGEBYSCORE', key('changes'), at, at)[1]
    end
  end
  return found
end
