package aggregate

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"terse/internal/wire"
)

func TestInternerMatchesMapModel(t *testing.T) {
	name := rapid.SliceOfN(rapid.ByteRange(0, 1), 0, 11)
	rapid.Check(t, func(t *rapid.T) {
		var names Interner
		model := map[string]uint32{}
		for _, chunk := range rapid.SliceOfN(rapid.SliceOfN(name, 0, ChunkSize), 0, 30).Draw(t, "chunks") {
			var ids [ChunkSize]uint32
			names.AddAll(chunk, &ids)
			for i, name := range chunk {
				if _, known := model[string(name)]; !known {
					model[string(name)] = uint32(len(model))
				}
				if ids[i] != model[string(name)] || !bytes.Equal(names.Get(ids[i]), name) {
					t.Fatalf("%v has ID %d", name, ids[i])
				}
			}
		}
		query := name.Draw(t, "query")
		expected, known := model[string(query)]
		if actual, found := names.Find(query); found != known || found && actual != expected {
			t.Fatalf("Find(%v) = %d, %v", query, actual, found)
		}
	})
}

// counts is a model of a Sum, with its clicks under the empty label.
type counts map[string]uint64

func collectCounts(sum *Sum) counts {
	all := counts{"": sum.Clicks}
	for label, count := range sum.Labels() {
		all[string(label)] = count
	}
	return all
}

func TestSumsRoundTripThroughSectionsAndTotals(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sections, model := drawSections(t)
		if rapid.Bool().Draw(t, "merge") {
			var err error
			sections, err = MergeSections(sections, func(*Sum) {})
			if err != nil {
				t.Fatal(err)
			}
		}
		var merger BatchMerger
		if err := merger.AddBatch(slices.Concat(sections...), 2); err != nil || merger.Subjects.Len() != len(model) {
			t.Fatalf("%d subjects, %v", merger.Subjects.Len(), err)
		}
		for id := range uint32(len(model)) {
			expected := model[string(merger.Subjects.Get(id))]
			sum, err := merger.ComputeSum(id, nil, 1)
			if err != nil || !maps.Equal(collectCounts(sum), expected) {
				t.Fatalf("got %v, %v; expected %v", sum, err, expected)
			}
			sum, err = merger.ComputeSum(id, sum.AppendTotal(nil), 2)
			if err != nil || !maps.Equal(collectCounts(sum), expected) {
				t.Fatalf("after the roll-up, got %v, %v; expected %v", sum, err, expected)
			}
		}
	})
}

func drawSections(t *rapid.T) (sections [][]byte, model map[string]counts) {
	var sum Sum
	var writer Writer
	model = map[string]counts{}
	for range rapid.IntRange(0, 40).Draw(t, "entries") {
		subject := rapid.SampledFrom([]string{"a", "12345678", "a-long-alias"}).Draw(t, "subject")
		sum.Reset()
		sum.Clicks = rapid.Uint64Range(1, 1<<40).Draw(t, "clicks")
		for _, country := range rapid.SliceOf(rapid.Uint64Max(300)).Draw(t, "countries") {
			sum.Add(sum.InternLabel(Country.NewNumberLabel(country)), rapid.Uint64Range(1, sum.Clicks).Draw(t, "count"))
		}
		writer.Add([]byte(subject), &sum)
		if model[subject] == nil {
			model[subject] = counts{}
		}
		for label, count := range collectCounts(&sum) {
			model[subject][label] += count
		}
		if rapid.Bool().Draw(t, "take") {
			sections = append(sections, writer.Take()...)
		}
	}
	return append(sections, writer.Take()...), model
}

func TestWriterBoundsSectionSize(t *testing.T) {
	var sum Sum
	var writer Writer
	sum.Clicks = 1
	sum.Add(sum.InternLabel(Hour.NewNumberLabel(1)), 1)
	const links = 100_000
	for link := range links {
		writer.Add(fmt.Append(nil, link), &sum)
	}
	var merger BatchMerger
	for _, section := range writer.Take() {
		if err := merger.AddBatch(section, 1); err != nil || len(section) > maxSectionSize+100 {
			t.Fatalf("a section of %d bytes: %v", len(section), err)
		}
	}
	last, err := merger.ComputeSum(links-1, nil, 0)
	if err != nil || !maps.Equal(collectCounts(last), collectCounts(&sum)) {
		t.Errorf("got %v, %v", last, err)
	}
}

const (
	storedSection = "\x08\x02h\x07\x04ra.b" + "\x08\x02k1\x04\x03\x00\x03\x02"
	storedTotal   = "\x03" + "\x02h\x07\x03" + "\x04ra.b\x02"
)

func TestStoredFormat(t *testing.T) {
	var sum Sum
	var writer Writer
	sum.Clicks = 3
	sum.Add(sum.InternLabel(Hour.NewNumberLabel(7)), 3)
	sum.Add(sum.InternLabel(Referrer.NewTextLabel("a.b")), 2)
	writer.Add([]byte("k1"), &sum)
	section, total := writer.Take()[0], sum.AppendTotal(nil)
	if string(section) != storedSection || string(total) != storedTotal {
		t.Errorf("section %q, total %q", section, total)
	}
	if err := new(BatchMerger).AddBatch([]byte(storedSection[:12]), 1); !errors.Is(err, wire.ErrCorrupt) {
		t.Errorf("half a section gives %v", err)
	}
}

// FuzzBatchMerger checks that whatever is accepted makes a total that reads back.
func FuzzBatchMerger(f *testing.F) {
	f.Add([]byte(storedSection), []byte(storedTotal))
	f.Fuzz(func(t *testing.T, batch, total []byte) {
		var merger BatchMerger
		if merger.AddBatch(batch, 1) != nil {
			return
		}
		for id := range uint32(merger.Subjects.Len()) {
			sum, err := merger.ComputeSum(id, total, 0)
			if err != nil {
				return
			}
			var decoded Sum
			if decoded.AddTotal(sum.AppendTotal(nil)) == nil &&
				!maps.Equal(collectCounts(&decoded), collectCounts(sum)) {
				t.Errorf("%v decodes to %v", collectCounts(sum), collectCounts(&decoded))
			}
		}
	})
}
