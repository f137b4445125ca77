package link_test

import (
	"testing"
	"time"

	"terse/internal/link"
	"terse/internal/link/internal/record"
	"terse/internal/patch"
	"terse/internal/problem"
	"terse/internal/testutil"
	"terse/internal/units"
)

func (f *fixture) sweepAfter(duration time.Duration) {
	f.t.Helper()
	f.clock.Advance(duration)
	testutil.RequireNoError(f.t, f.links.Sweep(f.t.Context()))
}

func (f *fixture) expectSoftDeleted(key string, expected bool) {
	f.t.Helper()
	if actual := f.getLink(key).SoftDeleted; actual != expected {
		f.t.Errorf("SoftDeleted of %q = %t, expected %t", key, actual, expected)
	}
}

func TestResolveRejectsCachedLinkAtExpiry(t *testing.T) {
	t.Parallel()
	for expiredStatus, expected := range map[int]problem.Kind{410: problem.Gone, 404: problem.NotFound} {
		settings := link.DefaultSettings()
		settings.ExpiredStatus = expiredStatus
		f := newFixture(t, settings)
		key := f.createLink(ada, newExpiringRequest("", time.Hour)).Key
		f.clock.Advance(time.Hour - time.Millisecond)
		f.expectDestination(key, firstURL)

		f.clock.Advance(time.Millisecond)
		f.expectResolveError(key, expected)
		if _, isHit := f.links.Peek(new([]byte), []byte(key), f.clock.Now()); isHit {
			t.Error("Peek returned an expired link")
		}
	}
}

func TestMaxLifetimeIsDefaultAndUpperBound(t *testing.T) {
	t.Parallel()
	settings := link.DefaultSettings()
	settings.MaxLifetime = units.Duration(time.Hour)
	f := newFixture(t, settings)
	created := f.createLink(ada, newRequest("", firstURL))
	if expected := f.clock.Now().Add(time.Hour); !created.ExpiresAt.Equal(expected) {
		t.Errorf("ExpiresAt = %v, expected %v", created.ExpiresAt, expected)
	}
	err := f.links.Create(t.Context(), ada, newExpiringRequest("", 2*time.Hour), "").Err
	expectErrorKind(t, "Create with a lifetime of 2h", err, problem.Invalid)
}

func TestExpiredAliasIsReusableByItsOwner(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	f.createLink(ada, newExpiringRequest("docs", time.Hour))
	request := newRequest("docs", otherURL)
	expectErrorKind(t, "Create before expiry", f.links.Create(t.Context(), ada, request, "").Err, problem.Conflict)

	f.clock.Advance(time.Hour)
	f.createLink(ada, request)
	f.sweepAfter(time.Hour)
	f.expectDestination("docs", otherURL)
	f.expectSoftDeleted("docs", false)
}

func TestSweepSoftDeletesOnlyExpiredLinks(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	expiredKey := f.createLink(ada, newExpiringRequest("", time.Hour)).Key
	f.createLink(ada, newExpiringRequest("later", 3*time.Hour))
	f.createLink(ada, newExpiringRequest("extended", time.Hour))
	f.editLink(ada, "extended", link.Patch{ExpiresIn: patch.NewField(new(units.Duration(3 * time.Hour)))})

	f.sweepAfter(2 * time.Hour)
	f.expectSoftDeleted(expiredKey, true)
	f.expectSoftDeleted("later", false)
	f.expectSoftDeleted("extended", false)
	if version := f.getLink(expiredKey).Version; version != 1 {
		t.Errorf("Version after the sweep = %d, expected 1", version)
	}

	f.sweepAfter(2 * time.Hour)
	f.expectSoftDeleted("later", true)
	f.expectSoftDeleted("extended", true)
}

func TestEditOfExpiryReactivatesSoftDeletedLink(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	f.createLink(ada, newExpiringRequest("docs", time.Hour))
	f.sweepAfter(time.Hour)
	f.expectSoftDeleted("docs", true)

	f.editLink(ada, "docs", link.Patch{ExpiresAt: patch.NewField[*time.Time](nil)})
	f.expectSoftDeleted("docs", false)
	f.expectDestination("docs", firstURL)
}

func TestSweepErasesLinksAfterRetention(t *testing.T) {
	t.Parallel()
	const retention = 48 * time.Hour
	settings := link.DefaultSettings()
	settings.Retention = units.Duration(retention)
	f := newFixture(t, settings)
	f.createLink(ada, newExpiringRequest("docs", time.Hour))

	f.sweepAfter(time.Hour + retention - time.Millisecond)
	f.expectListed(link.Filter{Owner: "ada"}, "docs")

	f.sweepAfter(time.Millisecond)
	f.expectListed(link.Filter{Owner: "ada"})
	_, err := f.links.Get(t.Context(), ada, docsRef)
	expectErrorKind(t, "Get", err, problem.Gone)
	f.expectResolveError("docs", problem.Gone)
}

func TestSweepDeletesUseCountAfterGracePeriod(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	f.createLimitedLink("docs", 2)
	_, err := f.admitVisit("docs", link.AdmitRequest{})
	testutil.RequireNoError(t, err)
	f.deleteLink(ada, "docs")
	for _, step := range []struct {
		delay            time.Duration
		expectedUseCount int64
	}{
		{23 * time.Hour, 1},
		{time.Hour, 0},
	} {
		f.sweepAfter(step.delay)
		row, err := f.node.Store.Get(t.Context(), record.FormatUsesKey("docs"), "")
		testutil.RequireNoError(t, err)
		if actual := record.DecodeUseCount(row); actual != step.expectedUseCount {
			t.Errorf("use count after another %v = %d, expected %d", step.delay, actual, step.expectedUseCount)
		}
	}
}
