//go:build linux

package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gocql/gocql"
	"github.com/redis/rueidis"
	"github.com/valyala/fasthttp"
	"golang.org/x/sync/errgroup"

	"terse/bench"
)

// The target "usual" is the conventional design of a URL shortener: a redirect is a GET and an
// INCR in Redis, and a create is a conditional insert of a random key in Cassandra. It has no
// tokens, indexes or click breakdowns.

const (
	// maxConcurrentInserts bounds the inserts of one batch.
	maxConcurrentInserts = 64
	// insertTimeout is high enough for contention to show as latency, and not as errors.
	insertTimeout = 30 * time.Second
)

func dialRedis(address string) (rueidis.Client, error) {
	// One connection and a short flush delay maximize pipelining, and so minimize CPU time.
	return rueidis.NewClient(rueidis.ClientOption{
		InitAddress:       []string{address},
		ForceSingleClient: true,
		DisableCache:      true,
		AlwaysPipelining:  true,
		PipelineMultiplex: -1,
		MaxFlushDelay:     200 * time.Microsecond,
	})
}

func newRedirectBaseline(address string) (fasthttp.RequestHandler, error) {
	redis, err := dialRedis(address)
	return func(ctx *fasthttp.RequestCtx) {
		key := string(ctx.Path()[1:])
		results := redis.DoMulti(context.Background(),
			redis.B().Get().Key(key).Build(),
			redis.B().Incr().Key("clicks:"+key).Build())
		destination, err := results[0].AsBytes()
		err = cmp.Or(err, results[1].Error())
		switch {
		case rueidis.IsRedisNil(err):
			ctx.NotFound()
		case err != nil:
			ctx.Error(err.Error(), fasthttp.StatusServiceUnavailable)
		default:
			writeRedirect(ctx, destination)
		}
	}, err
}

// seedRedis stores the corpus's links, as the conventional design would have done when it created them.
func seedRedis(ctx context.Context, address string, corpus *bench.Corpus) error {
	redis, err := dialRedis(address)
	if err != nil {
		return err
	}
	defer redis.Close()
	const keysPerCommand = 10_000
	var group errgroup.Group
	group.SetLimit(2) // one command is built while another runs
	for first := 0; first < len(corpus.Keys); first += keysPerCommand {
		group.Go(func() error {
			command := redis.B().Mset().KeyValue()
			for number := first; number < min(first+keysPerCommand, len(corpus.Keys)); number++ {
				command = command.KeyValue(corpus.Keys[number], string(corpus.AppendDestination(nil, number)))
			}
			return redis.Do(ctx, command.Build()).Error()
		})
	}
	return group.Wait()
}

type baselineLink struct {
	Key string `json:"key"`
	URL string `json:"url"`
}

type baselineResult struct {
	Status int          `json:"status"`
	Link   baselineLink `json:"link"`
}

type baselineStore struct{ *gocql.Session }

func newCreateBaseline(address string) (fasthttp.RequestHandler, error) {
	cluster := gocql.NewCluster(address)
	cluster.Consistency = gocql.LocalQuorum
	cluster.SerialConsistency = gocql.LocalSerial
	cluster.Timeout = insertTimeout
	cluster.WriteCoalesceWaitTime = 0 // coalescing would add a millisecond to a create on an idle connection
	session, err := cluster.CreateSession()
	if err != nil {
		return nil, err
	}
	for _, statement := range []string{
		"CREATE KEYSPACE IF NOT EXISTS usual WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
		"CREATE TABLE IF NOT EXISTS usual.links (key text PRIMARY KEY, url text, created timestamp)",
	} {
		if err := session.Query(statement).Exec(); err != nil {
			return nil, err
		}
	}
	return baselineStore{session}.handleCreate, nil
}

func (s baselineStore) handleCreate(ctx *fasthttp.RequestCtx) {
	var request struct {
		URL   string         `json:"url"`
		Links []baselineLink `json:"links"`
	}
	var response any
	err := json.Unmarshal(ctx.PostBody(), &request)
	if err == nil && string(ctx.Path()) == "/v1/links/batch" {
		response, err = s.createBatch(request.Links)
	} else if err == nil {
		ctx.SetStatusCode(fasthttp.StatusCreated)
		response, err = s.createLink(request.URL)
	}
	if err := cmp.Or(err, json.MarshalWrite(ctx, response)); err != nil {
		ctx.Error(err.Error(), fasthttp.StatusServiceUnavailable)
	}
}

func (s baselineStore) createBatch(links []baselineLink) (map[string][]baselineResult, error) {
	results := make([]baselineResult, len(links))
	var group errgroup.Group
	group.SetLimit(maxConcurrentInserts)
	for i, link := range links {
		group.Go(func() (err error) {
			results[i].Status = fasthttp.StatusCreated
			results[i].Link, err = s.createLink(link.URL)
			return err
		})
	}
	return map[string][]baselineResult{"results": results}, group.Wait()
}

func (s baselineStore) createLink(destination string) (baselineLink, error) {
	link := baselineLink{URL: destination}
	_, err := url.ParseRequestURI(destination)
	applied := false
	for !applied && err == nil {
		var random [6]byte
		_, _ = rand.Read(random[:])
		link.Key = base64.RawURLEncoding.EncodeToString(random[:])
		insert := s.Query("INSERT INTO usual.links (key, url, created) VALUES (?, ?, ?) IF NOT EXISTS",
			link.Key, destination, time.Now())
		applied, err = insert.MapScanCAS(map[string]any{})
	}
	return link, err
}
