package redis

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/redis/rueidis"

	"terse/shard"
)

const (
	// These timeouts bound how long an abandoned call keeps its goroutine.
	dialTimeout      = time.Second
	connWriteTimeout = 2 * time.Second
	// slotRefreshInterval bounds how long rueidis routes by outdated slots after a failover.
	slotRefreshInterval = 2 * time.Second
	// maxMovedRedirections ends a redirection loop while servers disagree about a slot.
	maxMovedRedirections = 3
	// maxFlushDelay lets concurrent commands share one write. A single command does not wait.
	maxFlushDelay = 200 * time.Microsecond
	// connBufferSize fits a batch of small entries.
	connBufferSize = 64 << 10
)

// Settings is the [redis] table of the config file.
type Settings struct {
	// Addrs names a single server, or any members of a cluster.
	Addrs []string `toml:"addrs"`
	shard.Access
}

// DefaultSettings uses no Redis.
func DefaultSettings() Settings { return Settings{} }

// IsEnabled reports whether a Redis is configured.
func (s Settings) IsEnabled() bool { return len(s.Addrs) > 0 }

// Validate checks the addresses, and that the password and TLS files are readable.
func (s Settings) Validate() error {
	if !s.IsEnabled() && s.Access == (shard.Access{}) {
		return nil
	}
	_, err := s.buildClientOption()
	return err
}

func (s Settings) buildClientOption() (option rueidis.ClientOption, err error) {
	if !s.IsEnabled() {
		return option, errors.New("redis.addrs: name at least one server")
	}
	for _, addr := range s.Addrs {
		if _, port, err := net.SplitHostPort(addr); err != nil || port == "" {
			return option, errors.New("redis.addrs: write each address as host:port, such as 127.0.0.1:6379")
		}
	}
	option = rueidis.ClientOption{
		InitAddress:      s.Addrs,
		Username:         s.Username,
		Dialer:           net.Dialer{Timeout: dialTimeout},
		ConnWriteTimeout: connWriteTimeout,
		ClusterOption: rueidis.ClusterOption{
			ShardsRefreshInterval: slotRefreshInterval,
			MaxMovedRedirections:  maxMovedRedirections,
		},
		PipelineMultiplex:   -1, // one connection per server gives the longest pipelines
		MaxFlushDelay:       maxFlushDelay,
		ReadBufferEachConn:  connBufferSize,
		WriteBufferEachConn: connBufferSize,
		DisableRetry:        true,
		DisableCache:        true,
		ClientSetInfo:       rueidis.DisableClientSetInfo, // so that the ACL needs no CLIENT SETINFO
	}
	option.Password, err = s.ReadPassword()
	if err != nil {
		return option, fmt.Errorf("redis.%w", err)
	}
	option.TLSConfig, err = s.LoadTLSConfig()
	if err != nil {
		return option, fmt.Errorf("redis.%w", err)
	}
	return option, nil
}
