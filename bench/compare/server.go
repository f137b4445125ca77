//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"terse/bench"
	"terse/deploy/local"
	"terse/internal/client"
	"terse/internal/retry"
)

// A server is a running target.
type server struct {
	target    string
	dir, url  string
	pid       int   // of the process that receives the requests
	storePIDs []int // of Redis and Cassandra
	corpus    *bench.Corpus
	// seed fills the corpus and the server. It is nil if starting the server did that.
	seed      func(context.Context) error
	initialMB float64 // resident after seeding

	// Only Terse has these.
	node  *local.Node
	audit *bench.Audit
	redis *local.Redis // if clustered
}

func (s *server) listPIDs() []int { return append([]int{s.pid}, s.storePIDs...) }

// sendLoad returns an error if any response is incorrect, or if none is correct.
func (s *server) sendLoad(ctx context.Context, load bench.Load) (*bench.Measurement, error) {
	load.Targets = []string{s.url}
	load.Connections = cmp.Or(load.Connections, defaultConnectionCount)
	load.Threads = 1
	load.BatchSize = bench.MaxBatchSize
	load.Timeout = time.Minute
	m, err := bench.SendLoad(ctx, load, s.corpus, nil)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	if m.IncorrectCount > 0 || m.CorrectCount == 0 {
		return nil, fmt.Errorf("%d responses were correct and %d incorrect:\n%s",
			m.CorrectCount, m.IncorrectCount, strings.Join(m.Examples, "\n"))
	}
	return m, nil
}

// sendCaseLoads sends a case's load together with its background load, and measures the former.
func (s *server) sendCaseLoads(ctx context.Context, c benchmarkCase) (*bench.Measurement, error) {
	var background errgroup.Group
	if c.backgroundLoad.Workload != "" {
		c.backgroundLoad.Duration = c.load.Duration
		background.Go(func() error {
			m, err := s.sendLoad(ctx, c.backgroundLoad)
			if err == nil {
				logf("background load of %s: %.0f %s a second, %d rejected, %d transport errors",
					c.getName(), m.Rate, c.backgroundLoad.Workload, m.RejectedCount, m.TransportErrorCount)
			}
			return err
		})
	}
	m, err := s.sendLoad(ctx, c.load)
	if err == nil && m.RejectedCount+m.TransportErrorCount > 0 {
		logf("%s: %s", c.getName(), m.Examples[0])
	}
	return m, cmp.Or(err, background.Wait())
}

// waitUntilIdle waits for the work that follows a load: Terse's next flush of clicks,
// and then anything else that keeps the server's processes busy.
func (s *server) waitUntilIdle(ctx context.Context) {
	const (
		clickFlushDelay = 2 * time.Second
		// A server is idle if it uses less than maxIdleCPUTime in one sampleInterval.
		sampleInterval = 100 * time.Millisecond
		maxIdleCPUTime = 20 * time.Millisecond
		// idleTimeout ends the wait for a server that never becomes idle.
		idleTimeout = 20 * time.Second
	)
	for elapsed := sampleInterval; elapsed < idleTimeout; elapsed += sampleInterval {
		cpuTimeBefore := s.readCPUTime()
		if retry.Sleep(ctx, sampleInterval) != nil {
			return
		}
		if s.readCPUTime()-cpuTimeBefore < maxIdleCPUTime && (s.node == nil || elapsed >= clickFlushDelay) {
			return
		}
	}
}

// replaceCorpus seeds new links, which have never been visited.
func (s *server) replaceCorpus(ctx context.Context) error {
	if err := s.finishAudit(ctx); err != nil {
		return err
	}
	s.corpus = bench.NewCorpus(destinationSize, 0)
	defer s.waitUntilIdle(ctx)
	return s.seed(ctx)
}

func (s *server) finishAudit(ctx context.Context) error {
	if s.audit == nil {
		return nil
	}
	audit, err := s.audit.Finish(ctx, bench.ClickDelay)
	if err != nil {
		return err
	}
	logf("%s: checked the clicks of %d links (%d sent, %d counted) and read back %d creates",
		s.target, audit.LinksChecked, audit.ClicksSent, audit.ClicksCounted, audit.ReadBackCount)
	if audit.MismatchCount > 0 {
		return fmt.Errorf("%d totals or creates are incorrect:\n%s",
			audit.MismatchCount, strings.Join(audit.Examples, "\n"))
	}
	return nil
}

func (s *server) measureStartup(ctx context.Context) (sample, error) {
	if err := s.node.Stop(); err != nil {
		return nil, err
	}
	startTime := time.Now()
	if err := s.node.Restart(ctx); err != nil {
		return nil, err
	}
	elapsed := time.Since(startTime)
	s.pid = s.node.PID()
	// A short load proves that the node really serves its links.
	_, err := s.sendLoad(ctx, bench.Load{Workload: bench.Uniform, Duration: 100 * time.Millisecond})
	return sample{readyMillis: elapsed.Seconds() * 1000, residentMB: readMemoryMB(s.pid, residentField)}, err
}

// fetchAdminPage returns the body of one of Terse's operational endpoints.
func (s *server) fetchAdminPage(ctx context.Context, path string, query url.Values) ([]byte, error) {
	api, err := client.New(s.url, adminToken)
	if err != nil {
		return nil, err
	}
	response, err := api.Send(ctx, client.Request{Method: http.MethodGet, Path: path, Query: query})
	if err != nil {
		return nil, fmt.Errorf("GET %s: %w", path, err)
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}
