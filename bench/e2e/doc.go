// Package e2e tests Terse's guarantees on real processes under real faults. Its tests belong
// to the slow suite, and use small inputs by default:
//
//	SLOW_TESTS=1 go test ./bench/e2e                       # small inputs
//	SLOW_TESTS=1 go test ./bench/e2e -v -full -timeout 1h  # full size, with measurements
//	go test ./bench/e2e -run '^$' -bench . -benchtime 1x -full -timeout 1h
//
// fixture_test.go starts the processes. The load is sent by package workload, and the recorded
// history is checked by package history when a test ends. Most tests share one Cassandra and
// one Redis Cluster, so they run sequentially, and each reverts the faults that it injects.
package e2e
