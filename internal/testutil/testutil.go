// Package testutil holds the assertions and fakes that tests of several packages share.
package testutil

import (
	"context"
	"errors"
	"time"

	"terse/internal/retry"
)

const (
	// waitTimeout is generous because it only bounds a test that is going to fail.
	waitTimeout  = time.Minute
	pollInterval = 5 * time.Millisecond
)

// T is the part of testing.TB that rapid.T has too.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// RequireNoError ends the test if err is not nil.
func RequireNoError(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}

// WaitUntil polls condition until it is true, and ends the test after waitTimeout.
// description completes "waiting until".
func WaitUntil(t T, description string, condition func() bool) {
	t.Helper()
	errConditionFalse := errors.New("the condition is false")
	WaitForSuccess(t, description, func() error {
		if condition() {
			return nil
		}
		return errConditionFalse
	})
}

// WaitForSuccess is WaitUntil for a check that explains its failure.
func WaitForSuccess(t T, description string, check func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	defer cancel()
	if err := retry.Poll(ctx, pollInterval, check); err != nil {
		t.Fatalf("timed out after %v waiting until %s: %v", waitTimeout, description, err)
	}
}
