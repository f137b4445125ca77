package reshard

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestThrottleEnforcesRateAndAppliesChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var limiter throttle
		measureWait := func(rows int) time.Duration {
			startTime := time.Now()
			if err := limiter.waitForTokens(t.Context(), rows); err != nil {
				t.Fatal(err)
			}
			return time.Since(startTime).Round(time.Second)
		}
		limiter.setRate(1000)
		if elapsed := measureWait(10_000); elapsed != 10*time.Second {
			t.Errorf("10,000 rows at 1,000 a second took %v, expected 10s", elapsed)
		}
		time.AfterFunc(10*time.Millisecond, func() { limiter.setRate(1) })
		time.AfterFunc(time.Second, func() { limiter.setRate(0) })
		if elapsed := measureWait(10_000); elapsed > 2*time.Second {
			t.Errorf("10,000 rows took %v, expected at most 2s with the limit removed after 1s", elapsed)
		}
	})
}
