package link_test

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"terse/internal/link"
	"terse/internal/password"
	"terse/internal/problem"
	"terse/internal/retrytoken"
	"terse/internal/testutil"
)

func (f *fixture) createLimitedLink(alias string, maxClicks int64) {
	f.t.Helper()
	f.createLink(ada, link.Request{Alias: alias, Options: link.Options{URL: firstURL, MaxClicks: maxClicks}})
}

func (f *fixture) admitVisit(key string, request link.AdmitRequest) (link.Admission, error) {
	return f.links.Admit(f.t.Context(), link.AppendName(nil, key, ""), request)
}

func TestAdmitEnforcesClickLimitOnConcurrentVisits(t *testing.T) {
	t.Parallel()
	const maxClicks, visitCount = 5, 40
	f := newFixture(t, link.DefaultSettings())
	f.createLimitedLink("docs", maxClicks)
	var admittedCount atomic.Int64
	var visitors sync.WaitGroup
	for range visitCount {
		visitors.Go(func() {
			_, err := f.admitVisit("docs", link.AdmitRequest{})
			if err == nil {
				admittedCount.Add(1)
			} else {
				expectErrorKind(t, "Admit", err, problem.Gone)
			}
		})
	}
	visitors.Wait()
	if admittedCount.Load() != maxClicks {
		t.Errorf("%d visits were admitted, expected %d", admittedCount.Load(), maxClicks)
	}
}

func TestAdmitAcceptsRetryTokenUntilItExpires(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	f.createLimitedLink("docs", 1)
	request := link.AdmitRequest{RetryToken: retrytoken.Digest(strings.Repeat("a", retrytoken.DigestSize))}
	for _, expectedIsRetry := range []bool{false, true} {
		admission, err := f.admitVisit("docs", request)
		if err != nil || admission.IsRetry != expectedIsRetry {
			t.Errorf("Admit = %+v, %v, expected IsRetry %t", admission, err, expectedIsRetry)
		}
	}
	f.clock.Advance(retrytoken.Lifetime)
	_, err := f.admitVisit("docs", request)
	expectErrorKind(t, "Admit with an expired retry token", err, problem.Gone)
}

func TestAdmitConsumesNoUseForPossibleScanner(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	f.createLimitedLink("docs", 1)
	_, err := f.admitVisit("docs", link.AdmitRequest{MayBeScanner: true})
	if !errors.Is(err, link.ErrNeedsConfirmation) {
		t.Errorf("Admit returned %v, expected ErrNeedsConfirmation", err)
	}
	_, err = f.admitVisit("docs", link.AdmitRequest{})
	testutil.RequireNoError(t, err)
}

func TestAdmitConsumesNoUseForWrongPassword(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	options := link.Options{URL: firstURL, MaxClicks: 1}
	f.createLink(ada, link.Request{Alias: "docs", Password: "secret", Options: options})
	_, err := f.admitVisit("docs", link.AdmitRequest{PasswordAttempt: password.Attempt{Password: "wrong"}})
	expectErrorKind(t, "Admit with a wrong password", err, problem.Unauthenticated)

	admission, err := f.admitVisit("docs", link.AdmitRequest{PasswordAttempt: password.Attempt{Password: "secret"}})
	if err != nil || string(admission.Target.URL) != firstURL {
		t.Errorf("Admit = %q, %v, expected %q", admission.Target.URL, err, firstURL)
	}
}

func TestRecreatedAliasStartsWithNoUses(t *testing.T) {
	t.Parallel()
	f := newFixture(t, link.DefaultSettings())
	for range 2 {
		f.createLimitedLink("docs", 1)
		_, err := f.admitVisit("docs", link.AdmitRequest{})
		testutil.RequireNoError(t, err)
		f.deleteLink(ada, "docs")
	}
}
