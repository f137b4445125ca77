package reindex

import (
	"bytes"
	"testing"
	"time"
)

func TestComputeDelay(t *testing.T) {
	const millisecond = time.Millisecond
	for _, c := range []struct {
		name                   string
		rowCount, rate         int
		workDuration, expected time.Duration
	}{
		{"fast page is limited by rate", 1000, 10_000, 10 * millisecond, 90 * millisecond},
		{"slow page backs off", 1000, 10_000, 200 * millisecond, 600 * millisecond},
		{"empty page backs off", 0, 10_000, 10 * millisecond, 30 * millisecond},
		{"delay is bounded", 1000, 10_000, time.Minute, maxDelay},
		{"rate 0 is unthrottled", 1000, 0, time.Second, 0},
	} {
		if delay := computeDelay(c.rowCount, c.rate, c.workDuration); delay != c.expected {
			t.Errorf("%s: computeDelay returned %s, expected %s", c.name, delay, c.expected)
		}
	}
}

func FuzzDecodeCursor(f *testing.F) {
	f.Add("id", int64(300), int64(7), []byte("position"))
	f.Add("", int64(0), int64(0), []byte{})
	f.Fuzz(func(t *testing.T, id string, rowCount, linkCount int64, scanCursor []byte) {
		_, _ = decodeCursor(id, "cluster") // arbitrary input must not panic

		original := checkpoint{id: id, counts: Counts{rowCount, linkCount}, scanCursor: scanCursor}
		cursor := original.encodeCursor("cluster")
		decoded, err := decodeCursor(cursor, "cluster")
		if err != nil || decoded.id != id || decoded.counts != original.counts ||
			!bytes.Equal(decoded.scanCursor, scanCursor) {
			t.Errorf("decodeCursor returned %+v and error %v, expected %+v", decoded, err, original)
		}
		if _, err := decodeCursor(cursor, "another"); err == nil {
			t.Error("decodeCursor accepted the cursor of another cluster")
		}
		if _, err := decodeCursor(cursor[:len(cursor)-1], "cluster"); err == nil {
			t.Error("decodeCursor accepted a truncated cursor")
		}
	})
}
