package faultinject

import (
	"path/filepath"
	"testing"
	"time"

	"terse/internal/testutil"
)

func TestClockSkewsOnlyWallTime(t *testing.T) {
	path := filepath.Join(t.TempDir(), "clock")
	writer, err := OpenClock(path)
	testutil.RequireNoError(t, err)
	reader, err := OpenClock(path)
	testutil.RequireNoError(t, err)
	for _, skew := range []time.Duration{time.Hour, -time.Hour, 0} {
		writer.SetSkew(skew)
		trueTime := time.Now()
		skewedTime := reader.Now()
		if offset := skewedTime.Round(0).Sub(trueTime); offset.Round(time.Hour) != skew {
			t.Errorf("wall time offset = %v, expected %v", offset, skew)
		}
		if offset := skewedTime.Sub(trueTime); offset.Round(time.Hour) != 0 {
			t.Errorf("monotonic offset = %v with a skew of %v, expected 0", offset, skew)
		}
	}
}
