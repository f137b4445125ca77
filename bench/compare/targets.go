//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/pelletier/go-toml/v2"

	"terse/bench"
	"terse/deploy/local"
)

// minCacheSize is the lower bound of Terse's cache in a scenario with hasSmallCache.
const minCacheSize = 1 << 20

var adminToken = "compare-" + rand.Text()

// targets maps the name of each system under test to the method that starts its server.
// Each method adds what stops the server to the run's stopFuncs.
var targets = map[string]func(*benchmarkRun, context.Context, *server) error{
	"epoll":                    (*benchmarkRun).startConstantBaseline,
	"fasthttp":                 (*benchmarkRun).startConstantBaseline,
	"nginx":                    (*benchmarkRun).startNginx,
	"nginx-log":                (*benchmarkRun).startNginx,
	"usual":                    (*benchmarkRun).startStoreBaseline,
	"embedded":                 (*benchmarkRun).startEmbedded,
	"embedded" + commitSuffix:  (*benchmarkRun).startEmbedded,
	"clustered":                (*benchmarkRun).startClustered,
	"clustered" + commitSuffix: (*benchmarkRun).startClustered,
}

// startConstantBaseline starts a server that redirects every request to one destination.
func (r *benchmarkRun) startConstantBaseline(ctx context.Context, s *server) error {
	s.corpus.GenerateKeys(0, r.linkCount)
	s.corpus.HasConstantDestination = true
	return r.startBaseline(ctx, s, s.target, string(s.corpus.AppendDestination(nil, 0)))
}

func (r *benchmarkRun) startBaseline(ctx context.Context, s *server, kind, argument string) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	address, err := findFreeAddress()
	if err != nil {
		return err
	}
	return r.startProcess(ctx, s, address, executable, baselineCommand, kind, address, argument)
}

// startStoreBaseline starts the half of the conventional design that the scenario uses, in its
// best case: for redirects, every link is already in one Redis server with no replica.
func (r *benchmarkRun) startStoreBaseline(ctx context.Context, s *server) error {
	if r.linkCount == 0 {
		if err := r.attachCassandra(ctx, s); err != nil {
			return err
		}
		return r.startBaseline(ctx, s, "creates", r.cassandra.Addrs[0])
	}
	redis, err := r.startRedis(ctx, s, false)
	if err != nil {
		return err
	}
	seededCount := 0
	s.seed = func(ctx context.Context) error {
		s.corpus.GenerateKeys(seededCount, r.linkCount)
		seededCount += r.linkCount
		return seedRedis(ctx, redis.Addrs[0], s.corpus)
	}
	return r.startBaseline(ctx, s, "redirects", redis.Addrs[0])
}

func (r *benchmarkRun) startEmbedded(ctx context.Context, s *server) error {
	return r.startTerse(ctx, s, "")
}

func (r *benchmarkRun) startClustered(ctx context.Context, s *server) error {
	if err := r.attachCassandra(ctx, s); err != nil {
		return err
	}
	redis, err := r.startRedis(ctx, s, true)
	if err != nil {
		return err
	}
	s.redis = redis
	keyspacePrefix := "terse_"
	if isCommitTarget(s.target) { // the two builds are separate clusters on one Cassandra
		keyspacePrefix = "commit_"
	}
	type table = map[string]any
	var shards []table
	for _, name := range []string{"a", "b"} {
		cassandra := table{"hosts": r.cassandra.Addrs, "keyspace": keyspacePrefix + name, "replication": 1}
		shards = append(shards, table{"name": name, "cassandra": cassandra})
	}
	config, err := toml.Marshal(table{"shards": shards, "redis": table{"addrs": redis.Addrs}})
	if err != nil {
		return err
	}
	return r.startTerse(ctx, s, string(config))
}

func (r *benchmarkRun) startTerse(ctx context.Context, s *server, config string) error {
	binary := r.options.Binary
	if isCommitTarget(s.target) {
		binary = r.commit.binary
	}
	env := []string{"TERSE_ADMIN_TOKEN=" + adminToken}
	if r.hasSmallCache {
		env = append(env, fmt.Sprintf("TERSE_CACHE_SIZE=%d", max(r.linkCount*destinationSize/10, minCacheSize)))
	}
	if r.pasteSize > 0 {
		env = append(env, "TERSE_PASTES_READS_PER_SECOND=1000000000")
	}
	node, err := local.StartNode(ctx, local.NodeOptions{
		Binary: binary,
		Dir:    s.dir,
		Config: config,
		Env:    slices.Concat(env, r.options.Env),
	})
	if err != nil {
		return err
	}
	r.stopFuncs = append(r.stopFuncs, node.Stop)
	s.node = node
	s.url = node.URL
	s.pid = node.PID()
	s.seed = func(ctx context.Context) error { return r.seedTerse(ctx, s) }
	return nil
}

func (r *benchmarkRun) seedTerse(ctx context.Context, s *server) error {
	settings := bench.Settings{Links: r.linkCount, Pastes: 1}
	if !r.needsFreshLinks {
		settings.KeyFile = filepath.Join(s.dir, "links")
		if err := s.corpus.LoadKeyFile(settings.KeyFile); err != nil {
			return err
		}
	}
	session, err := bench.OpenSession(ctx, s.url, adminToken, s.corpus, func(line string) { logf("%s", line) })
	if err != nil {
		return err
	}
	for _, c := range r.cases {
		settings.Workload = c.load.Workload
		if err := session.Seed(ctx, settings); err != nil {
			return err
		}
	}
	s.audit, err = session.BeginAudit(ctx, false)
	return err
}

func (r *benchmarkRun) startRedis(ctx context.Context, s *server, isCluster bool) (*local.Redis, error) {
	dir := filepath.Join(s.dir, "redis")
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	redis, err := local.StartRedis(ctx, local.RedisOptions{Dir: dir, Cluster: isCluster})
	if err != nil {
		return nil, err
	}
	r.stopFuncs = append(r.stopFuncs, redis.Kill)
	for _, node := range redis.Nodes {
		s.storePIDs = append(s.storePIDs, node.PID())
		_, configErr := redis.Do(ctx, node, "CONFIG", "SET", "maxmemory", "0")
		err = errors.Join(err, configErr)
	}
	return redis, err
}

// attachCassandra starts the run's Cassandra on first use, and counts its process towards s.
func (r *benchmarkRun) attachCassandra(ctx context.Context, s *server) error {
	if r.cassandra == nil {
		port, err := loadOrChoosePort(filepath.Join(r.dir, "cassandra.port"))
		if err != nil {
			return err
		}
		options := local.CassandraOptions{Dir: r.dir, Port: port, StoragePort: port + 1, Tuned: true}
		r.cassandra, err = local.StartCassandra(ctx, options)
		if err != nil {
			return err
		}
		r.stopFuncs = append(r.stopFuncs, r.cassandra.Kill) // safe, because it syncs before it acknowledges
	}
	s.storePIDs = append(s.storePIDs, r.cassandra.Nodes[0].PID())
	return nil
}

// loadOrChoosePort returns the same port in every run, because the stored ring contains it.
func loadOrChoosePort(path string) (int, error) {
	if text, err := os.ReadFile(path); err == nil {
		return strconv.Atoi(string(text))
	}
	port, err := local.FindFreePorts(2)
	if err != nil {
		return 0, err
	}
	return port, os.WriteFile(path, []byte(strconv.Itoa(port)), 0o600)
}
