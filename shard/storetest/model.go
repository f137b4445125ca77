package storetest

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"pgregory.net/rapid"

	"terse/shard"
)

// modelRunCount is small, and the seeds are fixed, because some stores take milliseconds per call.
const modelRunCount = 15

// A step is one call. Not every op uses every field.
type step struct {
	op               Op
	clusteringKey    string
	version          int64
	useStoredVersion bool // CompareAndSwap expects the stored version instead of version
	span             shard.Span
}

func drawStep(t *rapid.T) step {
	clusteringKeys := rapid.SampledFrom(edgeCaseStrings[:7])
	ops := rapid.SampledFrom([]Op{Insert, CompareAndSwap, Range, Insert, CompareAndSwap, Delete})
	return step{
		op:               ops.Draw(t, "op"),
		clusteringKey:    clusteringKeys.Draw(t, "sub"),
		version:          rapid.Int64Range(0, 4).Draw(t, "version"),
		useStoredVersion: rapid.Bool().Draw(t, "current"),
		span: shard.Span{
			From:    clusteringKeys.Draw(t, "from"),
			To:      clusteringKeys.Draw(t, "to"),
			Limit:   rapid.IntRange(0, 3).Draw(t, "limit"),
			Reverse: rapid.Bool().Draw(t, "reverse"),
		},
	}
}

// A model is a reference implementation of shard.Store for one key.
type model struct {
	fixture
	rows map[string]shard.Row
	// lastOverride is each clustering key's latest CompareAndSwap or Delete, which overrides any Insert.
	lastOverride map[string]Op
}

func testAgainstModel(f fixture) {
	scripts := rapid.SliceOfN(rapid.Custom(drawStep), 25, 40)
	for seed := range modelRunCount {
		f.key = newKey()
		m := model{fixture: f, rows: map[string]shard.Row{}, lastOverride: map[string]Op{}}
		script := scripts.Example(seed)
		for i, step := range script {
			if err := m.apply(step); err != nil {
				f.Fatalf("%v\nafter %+v", err, script[:i+1])
			}
		}
		f.expectRange(f.key, shard.Span{}, m.selectSpan(shard.Span{})...)
	}
}

func (m model) apply(step step) error {
	switch step.op {
	case Insert:
		version := max(step.version, 1)
		value := fmt.Sprint("inserted ", version)
		m.insert(m.newRow(step.clusteringKey, value, step.version))
		if m.lastOverride[step.clusteringKey] == "" && version > m.rows[step.clusteringKey].Version {
			m.rows[step.clusteringKey] = m.newRow(step.clusteringKey, value, version)
		}
	case CompareAndSwap:
		m.applyCompareAndSwap(step)
	case Delete:
		m.delete(step.clusteringKey)
		delete(m.rows, step.clusteringKey)
		m.lastOverride[step.clusteringKey] = Delete
	default:
		m.expectRange(m.key, step.span, m.selectSpan(step.span)...)
	}
	expected := m.rows[step.clusteringKey]
	expected.Key = m.key
	expected.ClusteringKey = step.clusteringKey
	if diff := diffRows(expected, m.get(m.key, step.clusteringKey)); diff != "" {
		return errors.New("Get (-expected +actual):\n" + diff)
	}
	return nil
}

func (m model) applyCompareAndSwap(step step) {
	stored := m.rows[step.clusteringKey].Version
	if step.useStoredVersion {
		step.version = stored
	}
	row := m.newRow(step.clusteringKey, fmt.Sprint("swapped ", step.version), step.version)
	switch {
	case step.version != stored:
		m.expectConflict(row)
	case m.lastOverride[step.clusteringKey] != Delete: // a deleted address must not be used again
		m.compareAndSwap(row)
		row.Version++
		m.rows[step.clusteringKey] = row
		m.lastOverride[step.clusteringKey] = CompareAndSwap
	}
}

func (m model) selectSpan(span shard.Span) (rows []shard.Row) {
	for _, clusteringKey := range slices.Sorted(maps.Keys(m.rows)) {
		if clusteringKey >= span.From && (span.To == "" || clusteringKey < span.To) {
			rows = append(rows, m.rows[clusteringKey])
		}
	}
	if span.Reverse {
		slices.Reverse(rows)
	}
	if span.Limit > 0 {
		rows = rows[:min(span.Limit, len(rows))]
	}
	return rows
}
