-- What all operations share. The files are joined in the order that connection.py lists them.

local call = redis.call
local request = cmsgpack.unpack(ARGV[1])
local me = request.worker
local clock = call('TIME')
local now = clock[1] + clock[2] / 1e6
local operations = {}

-- Stored names.
local RECORDS, CRAWL_STATE, STATE_VERSIONS, HOST_METADATA = 'entries', 'facts', 'fact_versions', 'host_memos'

local function key(name, of)
  return request.prefix .. name .. (of and ':' .. of or '')
end

-- Lua unpacks only some thousand values at a time. The portion is even, so pairs stay together.
local function each_portion(command, name, values)
  local results = {}
  for from = 1, #values, 1000 do
    local result = call(command, name, unpack(values, from, math.min(from + 999, #values)))
    if type(result) == 'table' then
      for _, value in ipairs(result) do results[#results + 1] = value end
    end
  end
  return results
end

-- A hash's names and values, in turn, as pairs.
local function items(name)
  local flat, at = call('HGETALL', name), -1
  return function()
    at = at + 2
    return flat[at], flat[at + 1]
  end
end

local function drain(name)
  local members = call('SMEMBERS', name)
  call('DEL', name)
  return members
end

-- The rest of up to `limit` members of a sorted set that start with `start`, which is 8 bytes long.
local function starting_with(name, start, limit)
  local found = call('ZRANGEBYLEX', name, '[' .. start, '[' .. start .. string.rep('\255', 16), 'LIMIT', 0, limit)
  for at, member in ipairs(found) do found[at] = member:sub(9) end
  return found
end

-- Add or remove `owner` under each of the bands, which are 8 bytes each.
local function index_bands(name, bands, owner, adding)
  local values = {}
  for at = 1, #bands, 8 do
    if adding then values[#values + 1] = 0 end
    values[#values + 1] = bands:sub(at, at + 7) .. owner
  end
  each_portion(adding and 'ZADD' or 'ZREM', name, values)
end

local function set_crawl_state(values, tallies)
  local version = call('HINCRBY', key('counters'), CRAWL_STATE, 1)
  for name, value in pairs(values) do
    call('HSET', key(CRAWL_STATE), name, value)
    call('ZADD', key(STATE_VERSIONS), version, name)
  end
  for name, amount in pairs(tallies) do
    call('HINCRBY', key(CRAWL_STATE), name, amount)
    call('ZADD', key(STATE_VERSIONS), version, name)
  end
end
