package redis

import (
	"context"
	"time"

	"github.com/redis/rueidis"
	"golang.org/x/time/rate"

	"terse/internal/concurrency"
	"terse/internal/retry"
)

const (
	// A message on notificationChannel is the sender's key prefix. Redis Cluster forwards
	// it to every server, so publishers and subscribers can use any healthy one.
	notificationChannel = "terse:bell"
	// resubscribeInterval keeps a failing subscription from becoming a busy loop.
	resubscribeInterval = 100 * time.Millisecond
)

// Notify tells every node in the namespace, including this one, to poll the
// control log now. It does not block, and the notification may be lost.
func (c *Client) Notify() { concurrency.TrySignal(c.publishRequests) }

// Notifications returns the channel for a single receiver. Pending notifications are coalesced.
func (c *Client) Notifications() <-chan struct{} { return c.notifications }

func (c *Client) runPublisher(ctx context.Context) {
	for waitForSignal(ctx, c.publishRequests) {
		p, server := c.findHealthyServer()
		if server == nil {
			continue
		}
		p.runCall(ctx, c.timeout, func() rueidis.RedisResult {
			command := server.B().Publish().Channel(notificationChannel).Message(*c.prefix.Load()).Build()
			return server.Do(context.Background(), command)
		})
	}
}

// runSubscriber maintains one subscription. rueidis ends it when the server
// closes the connection or stops responding to pings.
func (c *Client) runSubscriber(ctx context.Context) {
	warnings := rate.Sometimes{Interval: warningInterval}
	for retry.Sleep(ctx, resubscribeInterval) == nil {
		_, server := c.findHealthyServer()
		if server == nil {
			continue
		}
		command := server.B().Subscribe().Channel(notificationChannel).Build()
		err := server.Receive(ctx, command, func(message rueidis.PubSubMessage) {
			if message.Message == *c.prefix.Load() {
				concurrency.TrySignal(c.notifications)
			}
		})
		if _, isRejected := rueidis.IsRedisErr(err); isRejected {
			warnings.Do(func() { c.log.Warn("Redis rejects SUBSCRIBE", "channel", notificationChannel, "error", err) })
		}
		c.log.Debug("Redis subscription ended", "error", err)
	}
}

func (c *Client) findHealthyServer() (*primary, rueidis.Client) {
	t := c.topology.Load()
	if t == nil {
		return nil, nil
	}
	healthy := t.listHealthyPrimaries()
	if len(healthy) == 0 {
		return nil, nil
	}
	return healthy[0], t.foreground.Nodes()[healthy[0].addr]
}
