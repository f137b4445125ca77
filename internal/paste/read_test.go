package paste

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/iotest"
	"time"

	"terse/internal/auth"
	"terse/internal/password"
	"terse/internal/problem"
	"terse/internal/testutil"
	"terse/internal/wire"
	"terse/shard"
	"terse/shard/storetest"
)

func TestTextReaderReadsRange(t *testing.T) {
	t.Parallel()
	n := newEmbeddedFixture(t).newNode()
	expected := makeText(largeSize)
	text, err := n.Open(t.Context(), ada, n.createPaste(expected, Options{}).ID)
	testutil.RequireNoError(n, err)
	const start, end = chunkSize - 9, chunkSize + 9
	testutil.RequireNoError(n, iotest.TestReader(text.NewReader(t.Context(), start, end), expected[start:end]))
}

func TestPrivatePasteIsHiddenFromOthers(t *testing.T) {
	t.Parallel()
	runOnEachBackend(t, func(f *fixture) {
		f.settings.ReadsPerSecond = 3
		n := f.newNode()
		p := n.createPaste([]byte("mine"), Options{Visibility: Private})
		collectErrors := func(id string) (errs []error) {
			for _, principal := range []auth.Principal{anonymous, bob, {Owner: "ada", Role: auth.Monitor}} {
				_, openErr := n.Open(f.Context(), principal, id)
				_, revealErr := n.Reveal(f.Context(), principal, id, password.Attempt{Password: "guess"}, "")
				deleteErr := n.Delete(f.Context(), principal, id)
				errs = append(errs, openErr, revealErr, deleteErr)
			}
			return errs
		}
		expectHidden := func() {
			f.Helper()
			actual := fmt.Sprint(collectErrors(p.ID))
			expected := fmt.Sprint(collectErrors(newID()))
			if actual != expected {
				f.Fatalf("other principals get %s, expected %s as for an absent paste", actual, expected)
			}
		}
		expectHidden()
		for range 3 { // the rejected reads did not count against the limit
			n.expectText(p.ID, []byte("mine"))
		}
		n.expectOpenFails(ada, p.ID, problem.Throttled)
		expectHidden()
		testutil.RequireNoError(f, n.deletePaste(p.ID))
		n.expectOpenFails(ada, p.ID, problem.Gone)
		expectHidden()
		f.sweepAfter(3 * time.Minute)
		expectHidden()
	})
}

func TestReadLimiterSeparatesOwnerAndPastes(t *testing.T) {
	t.Parallel()
	f := newEmbeddedFixture(t)
	f.settings.ReadsPerSecond = 5
	n := f.newNode()
	hot := n.createPaste([]byte("hot"), Options{})
	cold := n.createPaste([]byte("cold"), Options{})
	countAdmitted := func(id string) int {
		return f.runConcurrently(20, problem.Throttled, func(int) error {
			_, err := n.Open(t.Context(), anonymous, id)
			return err
		})
	}
	expectAdmitted := func(id string, expected int) {
		t.Helper()
		if actual := countAdmitted(id); actual != expected {
			t.Fatalf("admitted %d reads, expected %d", actual, expected)
		}
	}
	expectAdmitted(hot.ID, 5)
	calls := n.faults.CountCalls()
	expectAdmitted(hot.ID, 0)
	if callCount := n.faults.CountCalls() - calls; callCount != 0 {
		t.Fatalf("throttled reads made %d store calls, expected 0", callCount)
	}
	expectAdmitted(cold.ID, 5)
	n.expectText(hot.ID, []byte("hot"))
	f.clock.Advance(time.Second)
	if hottest := n.getMetric("terse_paste_hottest_reads_per_second"); hottest != 6 {
		t.Fatalf("the hottest paste has %v reads, expected 6", hottest)
	}
	expectAdmitted(hot.ID, 5)
}

func TestOpenMakesOneStoreCall(t *testing.T) {
	t.Parallel()
	f := newEmbeddedFixture(t)
	n := f.newNode()
	p := n.createPaste(makeText(smallSize), Options{})
	n.expectText(p.ID, makeText(smallSize))
	calls := n.faults.CountCalls()
	n.expectText(p.ID, makeText(smallSize))
	if callCount := n.faults.CountCalls() - calls; callCount != 1 {
		t.Errorf("a cached read made %d store calls, expected 1", callCount)
	}
	n.faults.Fail(storetest.Match{})
	if _, err := n.Open(t.Context(), ada, p.ID); !errors.Is(err, shard.ErrUnavailable) {
		t.Errorf("without the store Open of a cached paste returned %v, expected ErrUnavailable", err)
	}
}

func TestOpenDoesNotShareEarlierLoad(t *testing.T) {
	t.Parallel()
	f := newEmbeddedFixture(t)
	n := f.newNode()
	p := n.createPaste(makeText(smallSize), Options{})
	_, err := n.Open(t.Context(), anonymous, p.ID)
	testutil.RequireNoError(f, err)
	n.faults.Inject(storetest.Match{Op: storetest.Get, Times: 1}, func(_ context.Context, get func() error) error {
		err := get() // reads the live record, and returns it only after the delete
		testutil.RequireNoError(f, f.newNode().deletePaste(p.ID))
		n.expectOpenFails(anonymous, p.ID, problem.Gone)
		return err
	})
	_, err = n.Open(t.Context(), anonymous, p.ID)
	testutil.RequireNoError(f, err)
}

func TestDownloadFailsOnCorruptionPurgeAndTimeout(t *testing.T) {
	t.Parallel()
	f := newEmbeddedFixture(t)
	n := f.newNode()
	p := n.createPaste(makeText(largeSize), Options{})
	text, err := n.Open(t.Context(), ada, p.ID)
	testutil.RequireNoError(f, err)
	last := chunkID{p.ID, 2}
	_, err = shard.Update(t.Context(), f.backend, last.getKey(), last.getClusteringKey(), func(row *shard.Row) error {
		row.Value[0] ^= 1
		return nil
	})
	testutil.RequireNoError(f, err)
	if actual, err := f.readText(text, nil); !errors.Is(err, wire.ErrCorrupt) || len(actual) != 2*chunkSize {
		t.Errorf("read %d bytes with error %v, expected %d with ErrCorrupt", len(actual), err, 2*chunkSize)
	}
	testutil.RequireNoError(f, n.deletePaste(p.ID))
	f.sweepAfter(time.Minute)
	_, err = f.readText(text, nil)
	f.expectProblem(err, problem.Gone)
	f.clock.Advance(5 * time.Minute)
	_, err = f.readText(text, nil)
	f.expectProblem(err, problem.Timeout)
}

func TestRevealBurnsPasswordPasteOnce(t *testing.T) {
	t.Parallel()
	runOnEachBackend(t, func(f *fixture) {
		nodes := []*testNode{f.newNode(), f.newNode()}
		p := nodes[0].createPaste([]byte("once"), Options{Burn: true, Password: "right"})
		for _, principal := range []auth.Principal{anonymous, ada, admin} {
			expected := RevealRequiredError{Burn: true, Password: true}
			if _, err := nodes[0].Open(f.Context(), principal, p.ID); !errors.Is(err, expected) {
				f.Fatalf("Open returned %v, expected %#v", err, expected)
			}
		}
		for _, wrong := range []string{"", "wrong"} {
			_, err := nodes[1].Reveal(f.Context(), anonymous, p.ID, password.Attempt{Password: wrong}, "")
			f.expectProblem(err, problem.Unauthenticated)
		}
		attempt := password.Attempt{Password: "right"}
		readerCount := f.runConcurrently(10, problem.Gone, func(i int) error {
			actual, err := f.readText(nodes[i%2].Reveal(f.Context(), anonymous, p.ID, attempt, ""))
			if err == nil && string(actual) != "once" {
				return fmt.Errorf(`revealed %q, expected "once"`, actual)
			}
			return err
		})
		if readerCount != 1 {
			f.Fatalf("%d readers received the text, expected 1", readerCount)
		}
		f.sweepAfter(3 * time.Minute)
		f.expectOnlyStored()
	})
}

func TestSweepRetainsBurntTextDuringDownload(t *testing.T) {
	t.Parallel()
	runOnEachBackend(t, func(f *fixture) {
		n := f.newNode()
		p := n.createPaste(makeText(largeSize), Options{Burn: true})
		text, err := n.Reveal(f.Context(), anonymous, p.ID, password.Attempt{}, "")
		testutil.RequireNoError(f, err)
		testutil.RequireNoError(f, n.deletePaste(p.ID))
		f.sweepAfter(5 * time.Minute)
		if actual, err := f.readText(text, nil); err != nil || !bytes.Equal(actual, makeText(largeSize)) {
			f.Fatalf("read %d bytes with error %v, expected %d", len(actual), err, largeSize)
		}
		f.sweepAfter(3 * time.Minute)
		f.expectOnlyStored()
	})
}

func TestOpenFailsExactlyAtExpiry(t *testing.T) {
	t.Parallel()
	runOnEachBackend(t, func(f *fixture) {
		n := f.newNode()
		p := n.createPaste(makeText(smallSize), Options{Title: "soon gone", Expiry: expireIn(5 * time.Minute)})
		f.sweepAfter(5*time.Minute - time.Nanosecond)
		n.expectText(p.ID, makeText(smallSize))
		f.clock.Advance(time.Nanosecond)
		n.expectOpenFails(ada, p.ID, problem.Gone)
		if actual := n.getMetric("terse_paste_expired_reads_total"); actual != 1 || len(n.listAll()) != 0 {
			f.Errorf("counted %v expired reads and listed %v, expected 1 and none", actual, n.listAll())
		}
		f.sweepAfter(time.Minute)
		f.expectOnlyStored()
		n.expectOpenFails(ada, p.ID, problem.Gone)
	})
}
