package bench

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestPlotsHandleSingleSliceAndStall(t *testing.T) {
	latency := Latency{P50: 1, P90: 2, P99: 3}
	for name, timeline := range map[string][]TimelinePoint{
		"single slice": {{1, 10, latency}},
		"stall":        {{1, 10, latency}, {2, 0, Latency{}}, {3, 10, latency}},
	} {
		plots := (&Report{Result: &Measurement{Timeline: timeline}}).buildPlots()
		rate, p50 := plots[0].Lines[0].points, plots[1].Lines[0].points
		if len(rate) < 2 || len(p50) != 2 || p50[0][1] != 1 || p50[1][1] != 1 {
			t.Errorf("%s: rate points = %v and p50 points = %v, expected two lines with p50 at 1", name, rate, p50)
		}
	}
}

func TestProgressShowsStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		load := newOfflineLoad(Unknown, 1)
		workers := NewCorpus(100, 0).newWorkers(load)
		formatProgress := newProgressFormatter(load, workers, time.Now())
		workers[0].outcomeCounts[outcomeCorrect].Store(1000)
		for _, expected := range []string{" 1,000 a second", " 0 a second"} {
			time.Sleep(time.Second)
			if line := formatProgress(); !strings.Contains(line, expected) {
				t.Errorf("progress = %q, expected it to contain %q", line, expected)
			}
		}
	})
}

func TestMissedRateIsRoundedDown(t *testing.T) {
	misses := Settings{MinRate: 1000}.listMisses(&Measurement{CorrectCount: 1, Rate: 999.996})
	if len(misses) != 1 || !strings.Contains(misses[0], "999.99 a second is under 1,000") {
		t.Errorf("misses = %q, expected one with the rate 999.99", misses)
	}
}
