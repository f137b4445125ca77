package paste

import (
	"bytes"
	"testing"
	"time"

	"terse/internal/password"
	"terse/internal/problem"
	"terse/internal/retrytoken"
	"terse/internal/testutil"
	"terse/shard/storetest"
)

const readerToken, otherToken retrytoken.Digest = "reader", "other"

func (n *testNode) expectReveals(created Paste, passwordText string, token retrytoken.Digest) {
	n.Helper()
	text, err := n.Reveal(n.Context(), anonymous, created.ID, password.Attempt{Password: passwordText}, token)
	content, err := n.readText(text, err)
	testutil.RequireNoError(n, err)
	if !bytes.Equal(content, makeText(int(created.Size))) || text.Paste() != created {
		n.Fatalf("revealed %d bytes of %+v, expected %+v", len(content), text.Paste(), created)
	}
}

func (n *testNode) expectRevealFails(id, passwordText string, token retrytoken.Digest, expected problem.Kind) {
	n.Helper()
	_, err := n.Reveal(n.Context(), anonymous, id, password.Attempt{Password: passwordText}, token)
	n.expectProblem(err, expected)
}

// expectPurged checks that no text, metadata or retry grant is stored.
func (f *fixture) expectPurged() {
	f.Helper()
	f.expectOnlyStored()
	for _, row := range f.scanRows() {
		if stored, _ := decodeRecordRow(row); isRecordRow(row) && stored.retry != (retryGrant{}) {
			f.Fatalf("found record %+v, expected no retry grant", stored)
		}
	}
}

func TestRevealRepeatsForSameTokenWithinLifetime(t *testing.T) {
	t.Parallel()
	runOnEachBackend(t, func(f *fixture) {
		first, second := f.newNode(), f.newNode()
		for _, test := range []struct {
			size       int
			purgeDelay time.Duration
		}{{smallSize, time.Minute}, {largeSize, 7 * time.Minute}} {
			options := Options{Burn: true, Password: "right", Title: "t", Language: "go"}
			created := first.createPaste(makeText(test.size), options)
			first.expectReveals(created, "right", readerToken)
			f.sweepAfter(retrytoken.Lifetime - time.Millisecond)
			second.expectReveals(created, "right", readerToken)
			second.expectRevealFails(created.ID, "wrong", readerToken, problem.Unauthenticated)
			second.expectRevealFails(created.ID, "right", otherToken, problem.Gone)
			second.expectRevealFails(created.ID, "right", "", problem.Gone)
			second.expectOpenFails(ada, created.ID, problem.Gone)

			f.clock.Advance(time.Millisecond)
			second.expectRevealFails(created.ID, "right", readerToken, problem.Gone)
			f.sweepAfter(test.purgeDelay)
			f.expectPurged()
		}
	})
}

func TestLastRetryGetsWholeDownloadTimeout(t *testing.T) {
	t.Parallel()
	f := newEmbeddedFixture(t)
	server := f.newNode()
	created := server.createPaste(makeText(largeSize), Options{Burn: true})
	server.expectReveals(created, "", readerToken)
	f.clock.Advance(retrytoken.Lifetime - time.Millisecond)
	text, err := server.Reveal(t.Context(), anonymous, created.ID, password.Attempt{}, readerToken)
	f.sweepAfter(time.Duration(f.settings.DownloadTimeout))
	if content, err := f.readText(text, err); err != nil || !bytes.Equal(content, makeText(largeSize)) {
		t.Fatalf("the retry got %d bytes and %v, expected %d bytes", len(content), err, largeSize)
	}
}

func TestConcurrentRevealsWithSameTokenBothSucceed(t *testing.T) {
	t.Parallel()
	runOnEachBackend(t, func(f *fixture) {
		first, second := f.newNode(), f.newNode()
		created := first.createPaste(makeText(smallSize), Options{Burn: true})
		first.pauseAt("purge enqueued", func() { second.expectReveals(created, "", readerToken) })
		first.expectReveals(created, "", readerToken)
	})
}

func TestRevealRetrySucceedsAfterUnknownBurnOutcome(t *testing.T) {
	t.Parallel()
	f := newEmbeddedFixture(t)
	failing := f.newNode()
	created := failing.createPaste(makeText(smallSize), Options{Burn: true})
	failing.faults.DropResponse(storetest.Match{Op: storetest.CompareAndSwap, Prefix: recordPrefix})
	failing.pauseAt("purge enqueued", func() {
		failing.faults.Fail(storetest.Match{Op: storetest.Get, Prefix: recordPrefix})
	})
	if _, err := failing.Reveal(t.Context(), anonymous, created.ID, password.Attempt{}, readerToken); err == nil {
		t.Fatal("Reveal succeeded, expected a store error")
	}
	f.newNode().expectRevealFails(created.ID, "", otherToken, problem.Gone)
	f.newNode().expectReveals(created, "", readerToken)
}

func TestDeleteAndExpiryRevokeRetryToken(t *testing.T) {
	t.Parallel()
	f := newEmbeddedFixture(t)
	server := f.newNode()
	for _, size := range []int{smallSize, largeSize} {
		created := server.createPaste(makeText(size), Options{Burn: true})
		server.expectReveals(created, "", readerToken)
		testutil.RequireNoError(f, f.newNode().deletePaste(created.ID))
		server.expectRevealFails(created.ID, "", readerToken, problem.Gone)
	}
	expiring := server.createPaste(makeText(smallSize), Options{Burn: true, Expiry: expireIn(time.Second)})
	server.expectReveals(expiring, "", readerToken)
	f.clock.Advance(time.Second)
	server.expectRevealFails(expiring.ID, "", readerToken, problem.Gone)
	f.sweepAfter(8 * time.Minute)
	f.expectPurged()
}
