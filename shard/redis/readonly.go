package redis

import (
	"context"
	"strings"

	"github.com/redis/rueidis"
)

// writeProbeKey never exists, so SET XX on it changes nothing.
const writeProbeKey = "terse:probe"

// probeReadOnly reports whether server is a read-only replica, which still responds to PING.
// Other write errors, such as OOM, leave reads working and do not count.
func (c *Client) probeReadOnly(ctx context.Context, server rueidis.Client) bool {
	result := runWithTimeout(ctx, c.timeout, func() rueidis.RedisResult {
		return server.Do(context.Background(), server.B().Set().Key(writeProbeKey).Value("").Xx().Build())
	})
	return isReadOnlyError(result.Error())
}

func isReadOnlyError(err error) bool {
	serverError, ok := rueidis.IsRedisErr(err)
	return ok && strings.HasPrefix(serverError.Error(), "READONLY")
}

// findReadOnly returns a primary that has responded with READONLY, or nil.
func (t *topology) findReadOnly() *primary {
	for _, server := range t.primaries {
		if server.isReadOnly.Load() {
			return server
		}
	}
	return nil
}
