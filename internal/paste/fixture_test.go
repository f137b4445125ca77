package paste

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"terse/internal/audit"
	"terse/internal/auth"
	"terse/internal/password"
	"terse/internal/paste/cleanup"
	"terse/internal/paste/quota"
	"terse/internal/problem"
	"terse/internal/testutil"
	"terse/internal/units"
	"terse/shard"
	"terse/shard/storetest"
)

var (
	anonymous auth.Principal
	ada       = auth.Principal{Owner: "ada", Role: auth.User}
	bob       = auth.Principal{Owner: "bob", Role: auth.User}
	admin     = auth.Principal{Owner: "root", Role: auth.Admin}

	titledOptions = Options{Title: "quarterly figures"}
)

const (
	smallSize = 10_000           // one chunk
	largeSize = 2*chunkSize + 77 // three chunks
	// abandonDelay is long enough for the sweeper to abandon a crashed upload.
	abandonDelay = 8 * time.Minute

	// The key prefixes of the usage tree, which are part of the stored format.
	usageRootPrefix  = "pa/"
	usageGroupPrefix = "pv/"
	usagePagePrefix  = "pl/"
)

// getCursorKey returns the cursor key of the preferred queue partition for ada's usage page.
// It is also the prefix of that partition's slot keys.
func getCursorKey(pageIndex int64) string {
	return fmt.Sprint("pq/", quota.Page{Owner: ada.Owner, Index: pageIndex}.Hash()%cleanup.PartitionCount)
}

func isTaskRow(row shard.Row) bool { return cleanup.IsQueueKey(row.Key) && row.ClusteringKey != "" }

// A fixture is a store and a clock that any number of nodes share.
type fixture struct {
	testing.TB
	backend  shard.Backend
	settings Settings
	quota    units.Size
	clock    testutil.Clock
}

func newFixture(t testing.TB, backend shard.Backend) *fixture {
	f := &fixture{TB: t, backend: backend, settings: DefaultSettings()}
	f.settings.Lifetime = units.Duration(20 * time.Minute)
	f.clock.Set(time.Date(2030, 1, 1, 0, 0, 30, 0, time.UTC))
	return f
}

func newEmbeddedFixture(t testing.TB) *fixture { return newFixture(t, storetest.NewEmbedded(t)) }

func runOnEachBackend(t *testing.T, test func(f *fixture)) {
	storetest.ForEachBackend(t, func(t *testing.T, backend shard.Backend) { test(newFixture(t, backend)) })
}

// setFirstUsagePage stores an empty usage tree for ada in which pageIndex is the current page.
func (f *fixture) setFirstUsagePage(pageIndex int64) {
	root := encoder{}.appendInt(pageIndex).appendInt(pageIndex).appendText("")
	row := shard.Row{Key: usageRootPrefix + ada.Owner, Value: root}
	testutil.RequireNoError(f, f.backend.CompareAndSwap(f.Context(), row))
}

func (f *fixture) expectProblem(err error, expected problem.Kind) {
	f.Helper()
	if problem.KindOf(err) != expected {
		f.Fatalf("error is %v (kind %d), expected a problem of kind %d", err, problem.KindOf(err), expected)
	}
}

// A testNode is a Service with its own store faults and clock skew. It acts as ada by default.
type testNode struct {
	*Service
	*fixture
	faults         *storetest.Faulty
	registry       *prometheus.Registry
	clockSkew      time.Duration
	failedPrefixes []string
	auditErr       error
}

func (f *fixture) newNode() *testNode {
	n := &testNode{fixture: f, faults: storetest.NewFaulty(f.backend), registry: prometheus.NewRegistry()}
	n.Service = New(Dependencies{
		Settings:  f.settings,
		Store:     n.faults,
		Passwords: password.New(n.faults),
		Audit:     n,
		IsHealthy: func(key string) bool {
			return !slices.ContainsFunc(n.failedPrefixes, func(prefix string) bool {
				return strings.HasPrefix(key, prefix)
			})
		},
		Admit:   func(context.Context, auth.Principal) (units.Size, error) { return f.quota, nil },
		Now:     func() time.Time { return f.clock.Now().Add(n.clockSkew) },
		Log:     slog.New(slog.DiscardHandler),
		Metrics: n.registry,
	})
	return n
}

// failPrefix makes the keys that start with prefix unhealthy, and their store calls fail.
func (n *testNode) failPrefix(prefix string) {
	n.failedPrefixes = append(n.failedPrefixes, prefix)
	n.faults.Fail(storetest.Match{Prefix: prefix})
}

// Begin implements AuditTrail.
func (n *testNode) Begin(context.Context, ...audit.Event) (audit.Pending, error) {
	return audit.Pending{}, n.auditErr
}

// makeText returns pseudorandom bytes that depend only on size.
func makeText(size int) []byte {
	text := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(text)
	return text
}

func newRequest(text []byte, options Options) CreateRequest {
	return CreateRequest{Options: options, Text: bytes.NewReader(text), Size: int64(len(text))}
}

func newUnsizedRequest(text []byte, options Options) CreateRequest {
	return CreateRequest{Options: options, Text: bytes.NewReader(text), Size: -1}
}

func expireIn(lifetime time.Duration) units.Expiry {
	return units.Expiry{ExpiresIn: new(units.Duration(lifetime))}
}

func (n *testNode) tryCreate(request CreateRequest) (Paste, error) {
	return n.Create(n.Context(), ada, request)
}

func (n *testNode) createPaste(text []byte, options Options) Paste {
	n.Helper()
	created, err := n.tryCreate(newRequest(text, options))
	testutil.RequireNoError(n, err)
	return created
}

func (n *testNode) deletePaste(id string) error { return n.Delete(n.Context(), ada, id) }

// readText downloads the result of Open or Reveal.
func (f *fixture) readText(text *Text, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	_, err = io.Copy(&content, text.NewReader(f.Context(), 0, text.Size()))
	return content.Bytes(), err
}

func (n *testNode) expectText(id string, expected []byte) {
	n.Helper()
	actual, err := n.readText(n.Open(n.Context(), ada, id))
	if err != nil || !bytes.Equal(actual, expected) {
		n.Fatalf("read %d bytes with error %v, expected the %d that were stored", len(actual), err, len(expected))
	}
}

func (n *testNode) expectOpenFails(principal auth.Principal, id string, expected problem.Kind) {
	n.Helper()
	_, err := n.Open(n.Context(), principal, id)
	n.expectProblem(err, expected)
}

func (n *testNode) listAll() (pastes []Paste) {
	n.Helper()
	query := Query{Limit: 97} // not a divisor of quota.EntriesPerPage
	for {
		listing, err := n.List(n.Context(), ada, query)
		testutil.RequireNoError(n, err)
		pastes = append(pastes, listing.Pastes...)
		if listing.Next == "" {
			return pastes
		}
		query.Cursor = listing.Next
	}
}

func (n *testNode) expectUsedBytes(expected int64) {
	n.Helper()
	actual, err := n.GetUsedBytes(n.Context(), ada.Owner)
	if actual != expected || err != nil {
		n.Fatalf("the owner uses %d bytes (error %v), expected %d", actual, err, expected)
	}
}

func (n *testNode) sweepAll() {
	n.Helper()
	for {
		hasMore, err := n.Sweep(n.Context())
		testutil.RequireNoError(n, err)
		if !hasMore {
			return
		}
	}
}

// sweepAfter advances the clock by delay, and runs all due tasks on a new node, which it returns.
func (f *fixture) sweepAfter(delay time.Duration) *testNode {
	f.Helper()
	f.clock.Advance(delay)
	sweeper := f.newNode()
	sweeper.sweepAll()
	return sweeper
}

// getMetric returns the highest value among the series of a counter or gauge.
func (n *testNode) getMetric(name string) (highest float64) {
	families, err := n.registry.Gather()
	testutil.RequireNoError(n, err)
	for _, family := range families {
		if family.GetName() != name {
			continue
		}
		for _, series := range family.Metric {
			highest = max(highest, series.GetCounter().GetValue()+series.GetGauge().GetValue())
		}
	}
	return highest
}

// crashAt runs work until failpoint. There its goroutine exits, and all of the node's later store calls fail.
func (n *testNode) crashAt(failpoint string, work func()) {
	n.Helper()
	var reached atomic.Bool
	n.failpoint = func(name string) {
		if name == failpoint {
			reached.Store(true)
			n.faults.Fail(storetest.Match{})
			runtime.Goexit()
		}
	}
	var worker sync.WaitGroup
	worker.Go(work)
	worker.Wait()
	if !reached.Load() {
		n.Fatalf("the failpoint %q was not reached", failpoint)
	}
}

// pauseAt runs hook when the node first reaches failpoint. The node continues when hook returns.
func (n *testNode) pauseAt(failpoint string, hook func()) {
	var reached atomic.Bool
	n.failpoint = func(name string) {
		if name == failpoint && !reached.Swap(true) {
			hook()
		}
	}
	n.Cleanup(func() {
		if !reached.Load() {
			n.Errorf("the failpoint %q was not reached", failpoint)
		}
	})
}

func (f *fixture) scanRows() (allRows []shard.Row) {
	f.Helper()
	var cursor []byte
	for {
		rows, next, err := f.backend.Scan(f.Context(), cursor, 500)
		testutil.RequireNoError(f, err)
		allRows = append(allRows, rows...)
		if len(next) == 0 {
			return allRows
		}
		cursor = next
	}
}

// expectOnlyStored checks that the given pastes are stored completely, and that of
// any other paste there is no text, usage entry or metadata: at most a tombstone with a TTL.
func (f *fixture) expectOnlyStored(pastes ...Paste) {
	f.Helper()
	n := f.newNode()
	expectedKeys := map[string]bool{}
	var expectedTextSize, expectedUsage int64
	for _, p := range pastes {
		_, err := f.readText(n.Open(f.Context(), ada, p.ID))
		testutil.RequireNoError(f, err)
		expectedKeys[getRecordKey(p.ID)] = true
		expectedTextSize += p.Size
		expectedUsage += max(p.Size, quota.MinCharge)
	}
	var textSize int64
	var entryCount, taskCount int
	for _, row := range f.scanRows() {
		switch {
		case strings.HasPrefix(row.Key, usagePagePrefix):
			entryCount++
		case isTaskRow(row):
			taskCount++
		case IsContentKey(row.Key) && !isRecordRow(row):
			textSize += int64(len(row.Value) - checksumSize)
		case isRecordRow(row) && !expectedKeys[row.Key]:
			r, _ := decodeRecordRow(row)
			if !r.isPurged || row.TTL == 0 || r.metadata != (metadata{}) {
				f.Fatalf("found record %+v with TTL %s, expected a purged tombstone with a TTL", r, row.TTL)
			}
		}
	}
	listedCount := len(n.listAll())
	if textSize != expectedTextSize || entryCount != len(pastes) || listedCount != len(pastes) {
		f.Fatalf("found %d bytes of text, %d usage entries and %d listed pastes, expected %d bytes in %d pastes",
			textSize, entryCount, listedCount, expectedTextSize, len(pastes))
	}
	if len(pastes) > 0 && taskCount == 0 {
		f.Fatalf("found no cleanup task for %d pastes", len(pastes))
	}
	n.expectUsedBytes(expectedUsage)
}

// expectEmptyAfterExpiry lets every paste expire, and checks that no paste and no task remains.
func (f *fixture) expectEmptyAfterExpiry() {
	f.Helper()
	f.sweepAfter(25 * time.Minute)
	f.sweepAfter(2 * time.Minute)
	f.expectOnlyStored()
	for _, row := range f.scanRows() {
		if isTaskRow(row) {
			f.Fatalf("found a cleanup task in %s, expected none", row.Key)
		}
	}
}

// runConcurrently calls work in count goroutines, and returns how many calls succeeded.
// The others must fail with allowedKind. If that is 0, none may fail.
func (f *fixture) runConcurrently(count int, allowedKind problem.Kind, work func(index int) error) (successCount int) {
	f.Helper()
	errs := make([]error, count)
	var workers sync.WaitGroup
	for index := range errs {
		workers.Go(func() { errs[index] = work(index) })
	}
	workers.Wait()
	for _, err := range errs {
		if err == nil {
			successCount++
		} else if allowedKind == 0 || problem.KindOf(err) != allowedKind {
			f.Fatal(err)
		}
	}
	return successCount
}
