package main

import (
	"fmt"
	"slices"
	"testing"
)

// describeFirstRound lists the events of every group until a fault repeats.
func describeFirstRound(seed uint64) (events []string) {
	var names []string
	for group := range faultGroupCount {
		for event := range generateSchedule(seed, group, listFaultNames()) {
			if slices.Contains(names, event.name) {
				break
			}
			names = append(names, event.name)
			events = append(events,
				fmt.Sprintln(event.name, event.startDelay, event.duration, event.target, event.latency))
		}
	}
	return events
}

func TestScheduleIsDeterminedBySeed(t *testing.T) {
	events := describeFirstRound(1)
	if len(events) != len(faults) {
		t.Errorf("the first round has %d events, expected %d: %q", len(events), len(faults), events)
	}
	if repeated := describeFirstRound(1); !slices.Equal(repeated, events) {
		t.Errorf("seed 1 gave two schedules:\n%q\n%q", events, repeated)
	}
	if slices.Equal(describeFirstRound(2), events) {
		t.Error("seeds 1 and 2 gave the same schedule")
	}
}
