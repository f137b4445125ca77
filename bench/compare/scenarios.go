//go:build linux

package main

import (
	"cmp"
	"slices"
	"time"

	"terse/bench"
)

const (
	destinationSize = 90
	million         = 1_000_000

	defaultRoundCount      = 3
	defaultConnectionCount = 64
	defaultTrialDuration   = 2 * time.Second
	// defaultWarmup also gives a server's GOMAXPROCS time to follow its CPU affinity.
	defaultWarmup = 1500 * time.Millisecond
)

// A scenario is one comparison, and the objectives that Terse should meet in it.
type scenario struct {
	name, description string
	linkCount         int
	pasteSize         int
	roundCount        int
	warmup            time.Duration // for each case

	isPinned          bool // the servers get one core and the load another; otherwise all share both
	fillsCache        bool // every link is visited once beforehand
	hasSmallCache     bool // Terse's cache is a tenth of the size of the links
	needsFreshLinks   bool // each trial gets new links
	usesHalfRate      bool // an open loop at half the warmed-up rate of the first case
	measuresStartup   bool // a trial times a restart instead of a load
	measuresFootprint bool // it measures storage, and times nothing

	cases      []benchmarkCase
	objectives []objective
}

// A benchmarkCase is a target under a load, and one row of the results.
type benchmarkCase struct {
	target, variant string
	load            bench.Load
	backgroundLoad  bench.Load // sent concurrently and checked, but not timed
}

func (c benchmarkCase) getName() string {
	if c.variant == "" {
		return c.target
	}
	return c.target + "/" + c.variant
}

func newCases(variant string, load bench.Load, targets ...string) (cases []benchmarkCase) {
	for _, target := range targets {
		cases = append(cases, benchmarkCase{target: target, variant: variant, load: load})
	}
	return cases
}

var (
	zipfLoad        = bench.Load{Workload: bench.Zipf}
	slowZipfLoad    = bench.Load{Workload: bench.Zipf, Rate: 2000}
	createLoad      = bench.Load{Workload: bench.Create}
	loneCreateLoad  = bench.Load{Workload: bench.Create, Connections: 1, Duration: time.Second}
	batchLoad       = bench.Load{Workload: bench.Batch, Connections: 4}
	statsLoad       = bench.Load{Workload: bench.Stats, Connections: 1}
	pasteReadLoad   = bench.Load{Workload: bench.PasteRead}
	pasteCreateLoad = bench.Load{Workload: bench.PasteCreate}
)

var scenarios = []scenario{{
	name:        "hot",
	description: "Zipf redirects from memory",
	linkCount:   million,
	isPinned:    true,
	fillsCache:  true,
	cases: newCases("", bench.Load{Workload: bench.Zipf, Duration: 4 * time.Second},
		"epoll", "fasthttp", "nginx", "nginx-log", "usual", "embedded", "clustered"),
	objectives: []objective{
		atMost("embedded", cpuMicros, 1, "nginx-log"),
		atMost("embedded", cpuMicros, 1, "nginx"),
		atMost("clustered", cpuMicros, 1, "nginx"),
		atLeast("usual", cpuMicros, 2.75, "embedded"),
		atLeast("usual", cpuMicros, 2.75, "clustered"),
		atMost("embedded", peakMB, 400, ""),
	},
}, {
	name:        "folds",
	description: "hot, for long enough to include the roll-up of clicks (6 minutes for each Terse)",
	linkCount:   million,
	roundCount:  1,
	isPinned:    true,
	fillsCache:  true,
	cases: slices.Concat(
		newCases("", bench.Load{Workload: bench.Zipf, Duration: 10 * time.Second}, "nginx", "nginx-log"),
		newCases("", bench.Load{Workload: bench.Zipf, Duration: 330 * time.Second}, "embedded")),
	objectives: []objective{
		atMost("embedded", cpuMicros, 1, "nginx-log"),
		atMost("embedded", cpuMicros, 1, "nginx"),
		atMost("embedded", peakMB, 400, ""),
	},
}, {
	name:        "varied",
	description: "hot, with varied user agents and referrers",
	linkCount:   million,
	isPinned:    true,
	fillsCache:  true,
	cases: slices.Concat(
		newCases("", zipfLoad, "embedded"),
		newCases("varied", bench.Load{Workload: bench.Zipf, Varied: true}, "embedded")),
	objectives: []objective{atMost("embedded/varied", cpuMicros, 1.05, "embedded")},
}, {
	name:         "latency",
	description:  "hot, in an open loop at half of nginx's rate",
	linkCount:    million,
	isPinned:     true,
	fillsCache:   true,
	usesHalfRate: true,
	cases: newCases("", bench.Load{Workload: bench.Zipf, Duration: 3 * time.Second},
		"nginx", "embedded", "clustered"),
	objectives: []objective{
		atMost("embedded", p99Millis, 1.5, "nginx"),
		atMost("clustered", p99Millis, 1.5, "nginx"),
	},
}, {
	name:          "uniform",
	description:   "uniform redirects, with a cache a tenth the size of the links",
	linkCount:     10 * million,
	warmup:        20 * time.Second, // in which the index deletes the garbage from seeding
	isPinned:      true,
	hasSmallCache: true,
	cases:         newCases("", bench.Load{Workload: bench.Uniform}, "usual", "embedded"),
	objectives:    []objective{atLeast("embedded", requestRate, 1, "usual")},
}, {
	name:            "campaign",
	description:     "fresh links, each visited about once",
	linkCount:       100_000,
	warmup:          10 * time.Second,
	isPinned:        true,
	needsFreshLinks: true,
	cases: newCases("", bench.Load{Workload: bench.Campaign, Duration: 10 * time.Second},
		"usual", "embedded", "clustered"),
	objectives: []objective{atLeast("clustered", requestRate, 1, "usual")},
}, {
	name:        "hot-key",
	description: "one link takes every visit, on both cores",
	linkCount:   million,
	fillsCache:  true,
	cases: slices.Concat(
		newCases("", zipfLoad, "embedded"),
		newCases("one-key", bench.Load{Workload: bench.HotKey}, "embedded")),
	objectives: []objective{atLeast("embedded/one-key", requestRate, 1, "embedded")},
}, {
	name:        "idle",
	description: "10,000 connections, each used once and left open",
	linkCount:   1000,
	roundCount:  1,
	cases: newCases("", bench.Load{Workload: bench.Zipf, Connections: 10_000, Rate: 2000, Duration: 6 * time.Second},
		"nginx", "embedded"),
	objectives: []objective{atMost("embedded", addedMB, 200, "")},
}, {
	name:        "connect",
	description: "a new connection for each redirect",
	linkCount:   100_000,
	isPinned:    true,
	fillsCache:  true,
	cases:       newCases("", bench.Load{Workload: bench.Zipf, RequestsPerConnection: 1}, "nginx", "embedded"),
	objectives:  []objective{atMost("embedded", cpuMicros, 1.2, "nginx")},
}, {
	name:        "create",
	description: "durable creates, embedded",
	cases: slices.Concat(
		newCases("single", createLoad, "embedded"),
		newCases("lone", loneCreateLoad, "embedded"),
		newCases("batch", batchLoad, "embedded")),
	objectives: []objective{
		atLeast("embedded/single", requestRate, 20_000, ""),
		atLeast("embedded/batch", requestRate, 100_000, ""),
	},
}, {
	name:        "create-cluster",
	description: "durable creates on one synced Cassandra node",
	warmup:      20 * time.Second, // for the JVM's compiler
	cases: slices.Concat(
		newCases("single", createLoad, "usual", "clustered"),
		newCases("lone", loneCreateLoad, "usual", "clustered"),
		newCases("batch", batchLoad, "usual", "clustered")),
	objectives: []objective{
		atLeast("clustered/single", requestRate, 4, "usual/single"),
		atLeast("clustered/batch", requestRate, 12, "usual/batch"),
		atMost("clustered/lone", p50Millis, 1, "usual/lone"),
	},
}, {
	name:        "flood",
	description: "cached redirects, while unknown keys flood Cassandra",
	linkCount:   10_000,
	fillsCache:  true,
	cases: append(newCases("", slowZipfLoad, "clustered"), benchmarkCase{
		target:         "clustered",
		variant:        "flooded",
		load:           slowZipfLoad,
		backgroundLoad: bench.Load{Workload: bench.Unknown, Connections: 1024},
	}),
	objectives: []objective{atMost("clustered/flooded", failureCount, 0, "")},
}, {
	name:        "paste-100b",
	description: "pastes of 100 bytes",
	pasteSize:   100,
	cases: slices.Concat(
		newCases("read", pasteReadLoad, "nginx", "embedded", "clustered"),
		newCases("create", pasteCreateLoad, "embedded", "clustered")),
}, {
	name:        "paste-read",
	description: "one hot paste of 10 KB",
	pasteSize:   10_000,
	isPinned:    true,
	cases:       newCases("", pasteReadLoad, "nginx", "embedded", "clustered"),
	objectives:  []objective{atMost("embedded", cpuMicros, 1.25, "nginx")},
}, {
	name:        "paste-create",
	description: "durable pastes of 10 KB",
	pasteSize:   10_000,
	warmup:      4 * time.Second,
	cases:       newCases("", pasteCreateLoad, "embedded", "clustered"),
	objectives:  []objective{atLeast("embedded", requestRate, 5000, "")},
}, {
	name:        "paste-32mib",
	description: "pastes of 32 MiB",
	pasteSize:   32 << 20,
	cases: slices.Concat(
		newCases("read", bench.Load{Workload: bench.PasteRead, Connections: 4}, "nginx", "embedded", "clustered"),
		newCases("create", bench.Load{Workload: bench.PasteCreate, Connections: 4}, "embedded", "clustered")),
}, {
	name:        "uploads",
	description: "twenty concurrent uploads of 32 MiB",
	pasteSize:   32 << 20,
	roundCount:  1,
	cases:       newCases("", bench.Load{Workload: bench.PasteCreate, Connections: 20}, "embedded", "clustered"),
	objectives:  []objective{atMost("embedded", addedMB, 100, ""), atMost("clustered", addedMB, 100, "")},
}, {
	name:        "queries",
	description: "a page of one owner's links, and one link's stats when idle and under load",
	linkCount:   10 * million,
	cases: []benchmarkCase{
		{target: "embedded", variant: "list", load: bench.Load{Workload: bench.List, Connections: 1}},
		{target: "embedded", variant: "stats", load: statsLoad},
		{target: "embedded", variant: "stats-loaded", load: statsLoad, backgroundLoad: zipfLoad},
	},
	objectives: []objective{
		atMost("embedded/list", p99Millis, 20, ""),
		atMost("embedded/stats", p99Millis, 20, ""),
		atMost("embedded/stats-loaded", p99Millis, 200, ""),
	},
}, {
	name:            "ready",
	description:     "time from start to readiness",
	linkCount:       10 * million,
	measuresStartup: true,
	cases:           newCases("", zipfLoad, "embedded"),
	objectives:      []objective{atMost("embedded", readyMillis, 1000, "")},
}, {
	name:              "footprint",
	description:       "bytes per link, on one replica and after compaction",
	linkCount:         100_000,
	measuresFootprint: true,
	cases: slices.Concat(
		newCases("100B", zipfLoad, "clustered", "embedded"),
		newCases("100B-singly", createLoad, "clustered", "embedded"),
		newCases("5KB", zipfLoad, "clustered", "embedded")),
}}

// withOptions returns s with its defaults filled in and the flags applied.
func (s scenario) withOptions(o options) scenario {
	if s.linkCount > 0 {
		s.linkCount = cmp.Or(o.Links, s.linkCount)
	}
	s.roundCount = cmp.Or(o.Rounds, s.roundCount, defaultRoundCount)
	s.warmup = cmp.Or(s.warmup, defaultWarmup)
	// A footprint is measured by opening the store with this commit's code, so it cannot cover another.
	comparesCommit := o.Commit != noCommit && !s.measuresFootprint

	var cases []benchmarkCase
	for _, c := range s.cases {
		c.load.Duration = cmp.Or(time.Duration(o.Seconds*float64(time.Second)), c.load.Duration, defaultTrialDuration)
		cases = append(cases, c)
		if commitCase, exists := c.getCommitCase(); exists && comparesCommit {
			cases = append(cases, commitCase)
		}
	}
	s.cases = slices.DeleteFunc(cases, func(c benchmarkCase) bool {
		return len(o.Only) > 0 && !slices.Contains(o.Only, c.target)
	})
	return s
}
