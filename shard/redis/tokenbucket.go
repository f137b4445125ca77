package redis

import (
	"context"
	"strconv"
	"time"

	"github.com/redis/rueidis"
)

// takeTokensScript stores the number of tokens used and a timestamp. The limit is not
// stored, so a new limit applies immediately. It returns the microseconds to wait.
const takeTokensScript = `
local n, rate, burst = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local used, state = 0, redis.call('GET', KEYS[1])
if state then
  local was, at = struct.unpack('<dd', state)
  used = math.max(0, math.min(was, burst) - math.max(0, now - at) * rate)
end
used = used + n
if used > burst then return math.ceil((used - burst) / rate * 1e6) end
redis.call('SET', KEYS[1], struct.pack('<dd', used, now), 'PX', math.ceil(used / rate * 1e3) + 1000)
return 0`

// TakeTokens removes tokenCount tokens from the bucket at key, which has capacity
// burst and refills at perSecond by Redis's clock. If it has too few, TakeTokens
// removes none, and returns the time until it will have enough.
func (c *Client) TakeTokens(
	ctx context.Context, key string, tokenCount int, perSecond float64, burst int,
) (retryAfter time.Duration, err error) {
	// EVAL takes one round trip even after a failover, when EVALSHA would not find the script.
	microseconds, err := c.runCommand(ctx, func(b rueidis.Builder) rueidis.Completed {
		return b.Eval().Script(takeTokensScript).Numkeys(1).Key(c.getBucketKey(key)).
			Arg(strconv.Itoa(tokenCount), strconv.FormatFloat(perSecond, 'g', -1, 64), strconv.Itoa(burst)).Build()
	}).AsInt64()
	return time.Duration(microseconds) * time.Microsecond, err
}
