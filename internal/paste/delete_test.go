package paste

import (
	"errors"
	"testing"
	"time"

	"terse/internal/problem"
	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/storetest"
)

func TestDeleteFailsWithoutAuditEvent(t *testing.T) {
	t.Parallel()
	n := newEmbeddedFixture(t).newNode()
	text := makeText(smallSize)
	id := n.createPaste(text, Options{}).ID
	n.auditErr = shard.ErrUnavailable
	if err := n.deletePaste(id); !errors.Is(err, shard.ErrUnavailable) {
		t.Fatalf("Delete returned %v, expected the audit trail's error", err)
	}
	n.expectText(id, text)
	n.auditErr = nil
	testutil.RequireNoError(n, n.deletePaste(id))
	n.expectOpenFails(ada, id, problem.Gone)
}

func TestDeleteRequiresOwnerOrAdmin(t *testing.T) {
	t.Parallel()
	n := newEmbeddedFixture(t).newNode()
	p := n.createPaste([]byte("abuse"), titledOptions)
	err := n.Delete(t.Context(), bob, p.ID)
	n.expectProblem(err, problem.NotFound)
	testutil.RequireNoError(n, n.Delete(t.Context(), admin, p.ID))
	n.expectOpenFails(anonymous, p.ID, problem.Gone)
}

func TestDeleteRetryAfterLostResponse(t *testing.T) {
	t.Parallel()
	runOnEachBackend(t, func(f *fixture) {
		n := f.newNode()
		p := n.createPaste(makeText(largeSize), titledOptions)
		f.sweepAfter(3 * time.Minute)
		n.faults.DropResponse(storetest.Match{Op: storetest.CompareAndSwap, Prefix: "p/", Times: 1})
		if err := n.deletePaste(p.ID); !errors.Is(err, shard.ErrUnavailable) {
			f.Fatalf("Delete returned %v, expected ErrUnavailable", err)
		}
		n.expectOpenFails(ada, p.ID, problem.Gone)
		testutil.RequireNoError(f, n.deletePaste(p.ID))
		f.sweepAfter(2 * time.Minute)
		f.expectOnlyStored()
		testutil.RequireNoError(f, n.deletePaste(p.ID))
	})
}
