package paste

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"terse/internal/paste/quota"
	"terse/internal/problem"
	"terse/internal/testutil"
	"terse/internal/units"
)

func TestQuotaAppliesAcrossNodes(t *testing.T) {
	t.Parallel()
	runOnEachBackend(t, func(f *fixture) {
		f.quota = 10 * smallSize
		nodes := []*testNode{f.newNode(), f.newNode(), f.newNode()}
		create := func(i int) error {
			_, err := nodes[i%3].tryCreate(newRequest(makeText(smallSize), Options{}))
			return err
		}
		createdCount := f.runConcurrently(30, problem.Forbidden, create)
		for create(createdCount) == nil { // racing nodes may both have rolled back
			createdCount++
		}
		if createdCount != 10 {
			f.Fatalf("the quota admitted %d pastes, expected 10", createdCount)
		}
		testutil.RequireNoError(f, nodes[0].deletePaste(nodes[1].listAll()[3].ID))
		testutil.RequireNoError(f, create(2))
		f.expectProblem(create(1), problem.Forbidden)
		f.expectEmptyAfterExpiry()
	})
}

func TestQuotaRejectsConcurrentOverdraft(t *testing.T) {
	t.Parallel()
	f := newEmbeddedFixture(t)
	f.quota = smallSize
	n := f.newNode()
	var first Paste
	n.pauseAt("check enqueued", func() { first = f.newNode().createPaste(makeText(smallSize), Options{}) })
	_, err := n.tryCreate(newRequest(makeText(smallSize), Options{}))
	f.expectProblem(err, problem.Forbidden)
	f.expectOnlyStored(first)
}

func TestQuotaLimitsUploadsAndExemptsReplays(t *testing.T) {
	t.Parallel()
	f := newEmbeddedFixture(t)
	f.quota = largeSize
	n := f.newNode()
	options := Options{RequestKey: "k"}
	_, err := n.tryCreate(newUnsizedRequest(makeText(largeSize+1), Options{}))
	f.expectProblem(err, problem.Forbidden)
	p, err := n.tryCreate(newUnsizedRequest(makeText(largeSize), options))
	testutil.RequireNoError(f, err)
	if again := n.createPaste(makeText(largeSize), options); again != p {
		t.Errorf("with the quota full the replay returned %+v, expected %+v", again, p)
	}
	_, err = n.tryCreate(newRequest(makeText(largeSize), Options{RequestKey: "new"}))
	f.expectProblem(err, problem.Forbidden)
	f.expectOnlyStored(p)
}

// Nodes whose clocks disagree create, delete and sweep in any order.
func TestUsageMatchesModel(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(r *rapid.T) {
		f := newEmbeddedFixture(t)
		f.settings.Lifetime = units.Duration(3 * time.Hour)
		nodes := []*testNode{f.newNode(), f.newNode(), f.newNode()}
		nodes[1].clockSkew = -10 * time.Minute
		nodes[2].clockSkew = 10 * time.Minute
		var stored []Paste
		var used int64
		for range rapid.IntRange(1, 20).Draw(r, "steps") {
			n := nodes[rapid.IntRange(0, 2).Draw(r, "node")]
			step := rapid.IntRange(0, 3).Draw(r, "step")
			switch {
			case step == 0:
				f.clock.Advance(time.Minute)
				n.sweepAll()
			case step == 1 && len(stored) > 0:
				i := rapid.IntRange(0, len(stored)-1).Draw(r, "paste")
				testutil.RequireNoError(f, n.deletePaste(stored[i].ID))
				used -= stored[i].Size
				stored = slices.Delete(stored, i, i+1)
			default:
				p := n.createPaste(makeText(rapid.IntRange(quota.MinCharge, 999).Draw(r, "size")), Options{})
				used += p.Size
				stored = append(stored, p)
			}
			n.expectUsedBytes(used)
		}
		f.sweepAfter(15 * time.Minute)
		f.expectOnlyStored(stored...)
		f.clock.Advance(3 * time.Hour)
		f.expectEmptyAfterExpiry()
	})
}
