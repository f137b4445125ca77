package e2e

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"
	"testing"
	"time"

	"terse/bench/chaos/history"
	"terse/bench/chaos/workload"
	"terse/internal/client"
	"terse/internal/testutil"
)

const (
	// failureDelay follows a failed write, and leaves the CPU to the process that is restarting.
	failureDelay = 50 * time.Millisecond
	// maxLinksPerWait splits a long wait, so that its timeout applies to a lack of progress.
	maxLinksPerWait = 1000
	// allLinks is a maxCount of readBackLinks.
	allLinks = math.MaxInt
)

// A writeLoad creates links as fast as it can, and visits what it wrote on the next node.
// Unlike workload.Workload it has no think time, so a kill finds many writes in flight.
type writeLoad struct {
	t testing.TB
	// stop waits for the requests in flight.
	stop      func()
	linkCount atomic.Int64
}

// A writeStep sends a few requests, and returns the last write.
type writeStep func(*writeLoad, context.Context, workload.Client) history.Op

// allWriteSteps cover every code path by which a link reaches the store.
var allWriteSteps = []writeStep{
	(*writeLoad).createLink, newBatchStep(10), (*writeLoad).createAlias, (*writeLoad).editLink,
}

// startWriteLoad distributes writerCount writers over nodes. Each cycles through steps.
func startWriteLoad(
	t testing.TB, recorder *workload.Recorder, nodes []node, writerCount int, steps ...writeStep,
) *writeLoad {
	cluster := newWorkloadCluster(t, recorder, nodes...)
	load := &writeLoad{t: t}
	load.stop = startWorkers(t, writerCount, func(ctx context.Context, writer, iteration int) {
		step := steps[(writer/len(nodes)+iteration)%len(steps)]
		if op := step(load, ctx, cluster.NewClient(writer)); !op.IsSuccess() {
			time.Sleep(failureDelay)
		}
	})
	return load
}

// waitForLinks waits until count more links are acknowledged, so that no test passes for lack of traffic.
func (l *writeLoad) waitForLinks(count int) {
	l.t.Helper()
	finalCount := l.linkCount.Load() + int64(count)
	for l.linkCount.Load() < finalCount {
		nextCount := min(finalCount, l.linkCount.Load()+maxLinksPerWait)
		testutil.WaitUntil(l.t, fmt.Sprint(nextCount, " links are acknowledged"), func() bool {
			return l.linkCount.Load() >= nextCount || l.t.Failed()
		})
		if l.t.Failed() {
			l.t.FailNow()
		}
	}
}

func (l *writeLoad) createAndVisit(ctx context.Context, c workload.Client, alias string) history.Op {
	op := c.CreateLink(ctx, client.CreateLinkRequest{URL: generateURL(), Alias: alias}, nil)
	if op.IsSuccess() {
		l.linkCount.Add(1)
		c.OnNextNode().VisitLink(ctx, op.Subject)
	}
	return op
}

func (l *writeLoad) createLink(ctx context.Context, c workload.Client) history.Op {
	return l.createAndVisit(ctx, c, "")
}

func (l *writeLoad) createAlias(ctx context.Context, c workload.Client) history.Op {
	return l.createAndVisit(ctx, c, generateName())
}

// editLink changes a link that the next node has just cached.
func (l *writeLoad) editLink(ctx context.Context, c workload.Client) history.Op {
	op := l.createLink(ctx, c)
	if op.IsSuccess() {
		op = c.EditLink(ctx, op.Subject, generateURL())
		c.OnNextNode().VisitLink(ctx, op.Subject)
	}
	return op
}

func (l *writeLoad) createPaste(ctx context.Context, c workload.Client) history.Op {
	op := c.UploadPaste(ctx, workload.Paste{Text: generateName(), ExpiresIn: "1d"}, nil)
	if op.IsSuccess() {
		c.OnNextNode().ReadPaste(ctx, op.Subject)
	}
	return op
}

// newBatchStep returns a step that creates batchSize links in one request, and visits the last.
func newBatchStep(batchSize int) writeStep {
	return func(l *writeLoad, ctx context.Context, c workload.Client) history.Op {
		prefix := generateURL()
		urls := make([]string, batchSize)
		for i := range urls {
			urls[i] = fmt.Sprint(prefix, "/", i)
		}
		ops := c.CreateBatch(ctx, urls)
		lastKey := ""
		for _, op := range ops {
			if op.IsSuccess() {
				l.linkCount.Add(1)
				lastKey = op.Subject
			}
		}
		if lastKey != "" {
			c.OnNextNode().VisitLink(ctx, lastKey)
		}
		return ops[batchSize-1]
	}
}
