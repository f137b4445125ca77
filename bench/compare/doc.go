// Command compare benchmarks Terse against nginx, other baselines and an earlier commit, on loopback.
//
// A scenario is a row of the table in scenarios.go. All its targets are started and warmed up,
// and their trials are then interleaved for several rounds, so that other activity on the
// machine has little effect on the ratio between two of them.
package main
