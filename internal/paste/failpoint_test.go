package paste

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"terse/internal/password"
	"terse/internal/problem"
	"terse/internal/testutil"
	"terse/shard/storetest"
)

func TestCrashBeforePublication(t *testing.T) {
	t.Parallel()
	runOnEachBackend(t, func(f *fixture) {
		for _, crash := range []struct {
			failpoint string
			request   CreateRequest
		}{
			{"check enqueued", newRequest(makeText(smallSize), titledOptions)},
			{"reserved", newRequest(makeText(smallSize), titledOptions)},
			{"reserved", newRequest(makeText(largeSize), titledOptions)},
			{"chunk stored", newUnsizedRequest(makeText(largeSize), titledOptions)},
			{"uploaded", newRequest(makeText(largeSize), titledOptions)},
			{"request key bound", newRequest(makeText(smallSize), Options{RequestKey: "k", Title: "secret"})},
		} {
			n := f.newNode()
			n.crashAt(crash.failpoint, func() { _, _ = n.tryCreate(crash.request) })
		}
		for _, row := range f.scanRows() {
			if id := strings.TrimPrefix(row.Key, recordPrefix); isValidID(id) {
				f.newNode().expectOpenFails(ada, id, problem.NotFound)
			}
		}
		sweeper := f.sweepAfter(abandonDelay)
		f.expectOnlyStored()
		const expected float64 = chunkSize + largeSize + smallSize
		if actual := sweeper.getMetric("terse_paste_orphan_bytes_total"); actual != expected {
			f.Errorf("counted %v orphan bytes, expected %v", actual, expected)
		}
		f.expectEmptyAfterExpiry()
	})
}

func TestCrashAfterPublication(t *testing.T) {
	t.Parallel()
	runOnEachBackend(t, func(f *fixture) {
		var pastes []Paste
		for _, key := range []string{"small", "large"} {
			text := makeText(map[string]int{"small": smallSize, "large": largeSize}[key])
			options := Options{RequestKey: key}
			n := f.newNode()
			n.crashAt("published", func() { _, _ = n.tryCreate(newRequest(text, options)) })
			f.clock.Advance(time.Second)
			retry := f.newNode()
			first := retry.listAll()[0]
			if again := retry.createPaste(text, options); again != first {
				f.Fatalf("the retry returned %+v, expected %+v", again, first)
			}
			retry.expectText(first.ID, text)
			pastes = append(pastes, first)
		}
		f.sweepAfter(abandonDelay)
		f.expectOnlyStored(pastes...)
		f.expectEmptyAfterExpiry()
	})
}

func TestCreateRetryAfterCrashWithBoundRequestKey(t *testing.T) {
	t.Parallel()
	runOnEachBackend(t, func(f *fixture) {
		text := makeText(largeSize)
		var pastes []Paste
		// The first retry publishes the pending paste; the second finds it abandoned.
		for _, delay := range []time.Duration{time.Second, abandonDelay} {
			options := Options{RequestKey: delay.String()}
			n := f.newNode()
			n.crashAt("request key bound", func() { _, _ = n.tryCreate(newRequest(text, options)) })
			f.sweepAfter(delay)
			first, second := f.newNode().createPaste(text, options), f.newNode().createPaste(text, options)
			if first != second {
				f.Fatalf("two retries returned %+v and %+v, expected one paste", first, second)
			}
			pastes = append(pastes, first)
		}
		f.expectOnlyStored(pastes...)
		f.expectEmptyAfterExpiry()
	})
}

func TestCrashAfterTombstone(t *testing.T) {
	t.Parallel()
	runOnEachBackend(t, func(f *fixture) {
		for _, size := range []int{smallSize, largeSize} {
			n, other := f.newNode(), f.newNode()
			p := n.createPaste(makeText(size), titledOptions)
			f.sweepAfter(3 * time.Minute) // leaves the delete's own task as the only one due
			other.expectText(p.ID, makeText(size))
			n.crashAt("tombstone written", func() { _ = n.deletePaste(p.ID) })
			other.expectOpenFails(ada, p.ID, problem.Gone)
			f.sweepAfter(2 * time.Minute)
			f.expectOnlyStored()
			other.expectOpenFails(ada, p.ID, problem.Gone)
		}
		f.expectEmptyAfterExpiry()
	})
}

func TestCrashAfterChunkDeletion(t *testing.T) {
	t.Parallel()
	runOnEachBackend(t, func(f *fixture) {
		p := f.newNode().createPaste(makeText(largeSize), Options{Expiry: expireIn(time.Minute)})
		f.clock.Advance(3 * time.Minute)
		n := f.newNode()
		n.crashAt("chunks deleted", n.sweepAll)
		f.newNode().expectOpenFails(ada, p.ID, problem.Gone)
		f.sweepAfter(time.Minute)
		f.expectOnlyStored()
		f.expectEmptyAfterExpiry()
	})
}

func TestDeleteReenqueuesPurgeAfterEarlySweep(t *testing.T) {
	t.Parallel()
	runOnEachBackend(t, func(f *fixture) {
		n := f.newNode()
		p := n.createPaste(makeText(smallSize), titledOptions)
		n.pauseAt("purge enqueued", func() { f.sweepAfter(3 * time.Minute) })
		testutil.RequireNoError(f, n.deletePaste(p.ID))
		f.sweepAfter(2 * time.Minute)
		f.expectOnlyStored()
	})
}

func TestCreateFailsAfterAbandonment(t *testing.T) {
	t.Parallel()
	runOnEachBackend(t, func(f *fixture) {
		for _, delayed := range []struct {
			failpoint string
			size      int
		}{{"reserved", smallSize}, {"reserved", largeSize}, {"chunk stored", largeSize}, {"uploaded", largeSize}} {
			n := f.newNode()
			n.pauseAt(delayed.failpoint, func() {
				f.sweepAfter(abandonDelay)
				n.clockSkew -= abandonDelay // keeps the upload within its deadline by its own clock
			})
			if _, err := n.tryCreate(newRequest(makeText(delayed.size), titledOptions)); !errors.Is(err, errAbandoned) {
				f.Fatalf("%+v: Create returned %v, expected errAbandoned", delayed, err)
			}
			f.expectOnlyStored()
		}
		f.expectEmptyAfterExpiry()
	})
}

func TestSweepKeepsConcurrentlyPublishedPaste(t *testing.T) {
	t.Parallel()
	runOnEachBackend(t, func(f *fixture) {
		n, sweeper := f.newNode(), f.newNode()
		sweeper.clockSkew = abandonDelay
		reached, resume := sweeper.faults.Pause(storetest.Match{Op: storetest.CompareAndSwap, Prefix: "p/"})
		swept := make(chan error)
		n.pauseAt("uploaded", func() {
			go func() {
				_, err := sweeper.Sweep(f.Context())
				swept <- err
			}()
			<-reached
		})
		p := n.createPaste(makeText(largeSize), titledOptions)
		resume()
		testutil.RequireNoError(f, <-swept)
		f.expectOnlyStored(p)
		f.expectEmptyAfterExpiry()
	})
}

func TestCreateReenqueuesCheckAfterEarlySweep(t *testing.T) {
	t.Parallel()
	runOnEachBackend(t, func(f *fixture) {
		n := f.newNode()
		n.pauseAt("check enqueued", func() { f.sweepAfter(3 * time.Minute) })
		f.expectOnlyStored(n.createPaste(makeText(smallSize), titledOptions))
		f.expectEmptyAfterExpiry()
	})
}

func TestRevealResolvesUnknownBurnOutcome(t *testing.T) {
	t.Parallel()
	runOnEachBackend(t, func(f *fixture) {
		n, other := f.newNode(), f.newNode()
		swap := storetest.Match{Op: storetest.CompareAndSwap, Prefix: "p/", Times: 1}
		for _, fault := range []func(storetest.Match){n.faults.DropResponse, n.faults.Fail} {
			p := n.createPaste(makeText(smallSize), Options{Burn: true})
			fault(swap)
			actual, err := f.readText(n.Reveal(f.Context(), anonymous, p.ID, password.Attempt{}, ""))
			if err != nil || !bytes.Equal(actual, makeText(smallSize)) {
				f.Fatalf("read %d bytes with error %v, expected %d", len(actual), err, smallSize)
			}
			other.expectOpenFails(anonymous, p.ID, problem.Gone)
		}

		p := n.createPaste(makeText(smallSize), Options{Burn: true})
		n.faults.Fail(swap)
		n.pauseAt("purge enqueued", func() {
			_, err := other.Reveal(f.Context(), anonymous, p.ID, password.Attempt{}, "")
			testutil.RequireNoError(f, err)
		})
		_, err := n.Reveal(f.Context(), anonymous, p.ID, password.Attempt{}, "")
		f.expectProblem(err, problem.Gone)
		f.expectEmptyAfterExpiry()
	})
}

// Whichever store call of a create or a delete fails, before or after taking effect,
// retries converge on one paste and then on none.
func TestCreateAndDeleteSurviveAnyStoreFailure(t *testing.T) {
	t.Parallel()
	for _, text := range [][]byte{makeText(smallSize), makeText(chunkSize + 1)} {
		wasInjected := true
		for attempt := 0; wasInjected; attempt++ {
			f := newEmbeddedFixture(t)
			f.quota = 1 << 20
			n := f.newNode()
			faults := []func(storetest.Match){n.faults.Fail, n.faults.DropResponse}
			skipCount := attempt / len(faults)
			faults[attempt%len(faults)](storetest.Match{Skip: skipCount, Times: 1})
			retryOnce := func(work func() error) {
				if work() != nil {
					testutil.RequireNoError(f, work())
				}
			}
			var p Paste
			retryOnce(func() (err error) {
				p, err = n.tryCreate(newUnsizedRequest(text, Options{RequestKey: "k"}))
				return err
			})
			f.sweepAfter(abandonDelay)
			f.expectOnlyStored(p)
			retryOnce(func() error { return n.deletePaste(p.ID) })
			wasInjected = n.faults.CountCalls() > skipCount
			f.sweepAfter(2 * time.Minute)
			f.expectOnlyStored()
		}
	}
}
