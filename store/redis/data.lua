-- Writing a batch, and reading.

local function drop_document(page)
  local bands = call('HGET', key('document_bands'), page)
  if bands then
    index_bands(key('bands'), bands, page, false)
    call('HDEL', key('document_bands'), page)
    call('HDEL', key('documents'), page)
  end
end

-- A record's row starts with a version of 4 bytes. Unless all are as they were read, nothing is written.
local function changed_rows(keys, versions)
  local changed = {}
  for at, row in ipairs(each_portion('HMGET', key(RECORDS), keys)) do
    if (row and row:sub(1, 4) or '') ~= versions[at] then changed[#changed + 1] = { at - 1, row } end
  end
  return changed
end

function operations.commit(batch)
  local changed = changed_rows(batch.keys, batch.versions)
  if #changed > 0 then return { changed, {} } end
  -- A full Redis refuses only a script's first write, and only if that adds something, as this does.
  set_crawl_state(batch.crawl_state, batch.tallies)
  for _, write in ipairs(batch.writes) do each_portion(write[1], key(write[2]), write[3]) end
  for field, amount in pairs(batch.counts) do
    if call('HINCRBY', key('counts'), field, amount) == 0 then call('HDEL', key('counts'), field) end
  end
  for _, page in ipairs(batch.dropped) do drop_document(page) end
  for _, document in ipairs(batch.documents) do
    local page, bands, body = unpack(document)
    drop_document(page)
    call('HSET', key('documents'), page, body)
    call('HSET', key('document_bands'), page, bands)
    index_bands(key('bands'), bands, page, true)
  end
  log_changes(batch.changes)
  for _, number in ipairs(batch.delivered) do call('ZREMRANGEBYSCORE', key('inbox'), number, number) end
  local queues = {}
  for _, host in ipairs(batch.hosts) do
    local holder, best = call('HGET', key('holders'), host), best_url(host)
    if not holder then
      place(host)
    elseif holder ~= me then
      call('SADD', key('changed', holder), host)
    end
    if best then
      call('HSETNX', key(HOST_METADATA), host, '{}')
      queues[#queues + 1] = { host, waiting_on(host), best.member:sub(1, 8) }
    end
  end
  return { {}, queues }
end

-- Take out a record whose row cannot be read, and so cannot tell its place in its host's queues.
function operations.discard(args)
  if call('HGET', key(RECORDS), args.key) ~= args.row then return end
  call('HDEL', key(RECORDS), args.key)
  call('ZREM', key('keys'), args.key)
  call('ZREM', key('due'), args.key)
  if not args.host then return end
  for _, queue in ipairs(QUEUES) do
    for _, member in ipairs(call('ZRANGE', key(queue, args.host), 0, -1)) do
      if member:sub(9) == args.key then
        call('ZREM', key(queue, args.host), member)
        local field = 'queued ' .. args.host
        if queue == 'first_visits' and call('HINCRBY', key('counts'), field, -1) <= 0 then
          call('HDEL', key('counts'), field)
        end
      end
    end
  end
  place(args.host)
end

local function rate_hosts(scores)
  for host, score in pairs(scores) do
    call('HSET', key('host_scores'), host, score)
    place(host)
  end
end

function operations.unlink(names)
  for _, name in ipairs(names) do call('UNLINK', key(name)) end
end

function operations.values(args)
  return each_portion('HMGET', key(args.name), args.fields)
end

function operations.scan(args)
  return call('HSCAN', key(args.name), args.cursor, 'MATCH', args.pattern, 'COUNT', 500)
end

-- The next keys in their order, and what a hash holds for each.
function operations.stretch(args)
  local keys = call('ZRANGEBYLEX', key('keys'), args.after, '+', 'LIMIT', 0, args.limit)
  return { keys, each_portion('HMGET', key(args.name), keys) }
end

function operations.page_links(pages)
  return { each_portion('HMGET', key('page_links'), pages), each_portion('HMGET', key('link_wordings'), pages) }
end

-- Of the next pages in a hash of packed keys, those that have a key. Its bytes may stand across two others.
function operations.referrers(args)
  local cursor, flat = unpack(call('HSCAN', key(args.name), args.cursor, 'COUNT', 2000))
  local pages, find, wanted = {}, string.find, args.key
  for at = 2, #flat, 2 do
    local start = find(flat[at], wanted, 1, true)
    while start and start % 8 ~= 1 do start = find(flat[at], wanted, start + 1, true) end
    if start then pages[#pages + 1] = flat[at - 1] end
  end
  return { cursor, pages }
end

function operations.due(args)
  local keys = call('ZRANGEBYSCORE', key('due'), '-inf', args.now, 'LIMIT', 0, args.limit)
  return { keys, each_portion('HMGET', key(RECORDS), keys) }
end

function operations.sharing(args)
  local found = {}
  for at, start in ipairs(args.starts) do found[at] = starting_with(key(args.name), start, args.limit) end
  return found
end

function operations.send(messages)
  for _, message in ipairs(messages) do
    local number = call('HINCRBY', key('counters'), 'inbox', 1)
    call('ZADD', key('inbox'), number, '[' .. number .. ',' .. message .. ']')
  end
end

function operations.inbox(args)
  if me and not operations.take_role('inbox') then return {} end
  return call('ZRANGEBYSCORE', key('inbox'), '(' .. args.after, '+inf', 'LIMIT', 0, args.limit)
end
