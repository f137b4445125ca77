package backup

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"terse/internal/problem"
	"terse/shard"
)

var testTime = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// A writeRecorder records each write separately: the version line, and then each block.
type writeRecorder [][]byte

func (r *writeRecorder) Write(data []byte) (int, error) {
	*r = append(*r, slices.Clone(data))
	return len(data), nil
}

func encodeFile(pages ...[]shard.Row) (parts writeRecorder) {
	w := newFileWriter(&parts)
	metadata := fileMetadata{Summary: Summary{ID: "x", TakenAt: testTime}}
	w.writeMetadata(headerBlock, metadata)
	for _, page := range pages {
		for _, row := range page {
			w.addRow(row, testTime)
		}
		w.flushRows()
	}
	w.writeMetadata(trailerBlock, metadata)
	return parts
}

func encodeSampleFile() writeRecorder {
	return encodeFile(
		[]shard.Row{{Key: "a", Value: []byte("one"), Version: 1}},
		[]shard.Row{{Key: "b", ClusteringKey: "c", Version: 7, TTL: time.Hour}},
	)
}

func TestFileRoundTripsRows(t *testing.T) {
	rowGenerator := rapid.Custom(func(t *rapid.T) shard.Row {
		return shard.Row{
			Key:           rapid.StringN(1, 9, -1).Draw(t, "key"),
			ClusteringKey: rapid.String().Draw(t, "clusteringKey"),
			Value:         rapid.SliceOf(rapid.Byte()).Draw(t, "value"),
			Version:       rapid.Int64Min(1).Draw(t, "version"),
			TTL:           time.Duration(rapid.IntRange(0, 1e8).Draw(t, "ttl")) * time.Second,
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		pages := rapid.SliceOfN(rapid.SliceOf(rowGenerator), 0, 4).Draw(t, "pages")
		r, err := newFileReader(bytes.NewReader(slices.Concat(encodeFile(pages...)...)))
		var actual, page []shard.Row
		for err == nil {
			page, err = r.readRows(testTime)
			actual = append(actual, page...)
		}
		if !errors.Is(err, io.EOF) {
			t.Fatalf("readRows returned %v, expected io.EOF", err)
		}
		if diff := cmp.Diff(slices.Concat(pages...), actual, cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("rows differ (-expected +actual):\n%s", diff)
		}
	})
}

func TestVerifyAcceptsCompleteFile(t *testing.T) {
	summary, err := Verify(bytes.NewReader(slices.Concat(encodeSampleFile()...)))
	if err != nil || summary.Rows != 2 {
		t.Fatalf("Verify returned %+v and %v, expected 2 rows", summary, err)
	}
}

func TestVerifyRejectsEveryTruncation(t *testing.T) {
	file := slices.Concat(encodeSampleFile()...)
	for length := range file {
		if _, err := Verify(bytes.NewReader(file[:length])); !errors.Is(err, errTruncated) {
			t.Errorf("Verify of the first %d bytes returned %v, expected %v", length, err, errTruncated)
		}
	}
}

func TestVerifyRejectsCorruptFiles(t *testing.T) {
	parts := encodeSampleFile()
	file := slices.Concat(parts...)
	corruptFiles := map[string][]byte{
		"trailing byte":    append(slices.Clone(file), 0),
		"reordered blocks": slices.Concat(parts[0], parts[1], parts[3], parts[2], parts[4]),
		"missing block":    slices.Concat(parts[0], parts[1], parts[3], parts[4]),
	}
	for offset := range file {
		flipped := slices.Clone(file)
		flipped[offset] ^= 1 << (offset % 8)
		corruptFiles[fmt.Sprint("bit flip at offset ", offset)] = flipped
	}
	for name, corruptFile := range corruptFiles {
		if _, err := Verify(bytes.NewReader(corruptFile)); problem.KindOf(err) != problem.Invalid {
			t.Errorf("%s: Verify returned %v, expected an Invalid problem", name, err)
		}
	}
}

// FuzzVerify also wraps its input in a valid block, so that it gets past the checksum.
func FuzzVerify(f *testing.F) {
	f.Add(slices.Concat(encodeSampleFile()...))
	f.Add([]byte("r\x01k\x00\x01v\x01\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var wrapped bytes.Buffer
		w := newFileWriter(&wrapped)
		w.writeMetadata(headerBlock, fileMetadata{Summary: Summary{ID: "x"}})
		w.writeBlock(data)
		for _, input := range []io.Reader{bytes.NewReader(data), &wrapped} {
			if _, err := Verify(input); err != nil && problem.KindOf(err) != problem.Invalid {
				t.Errorf("Verify returned %v, expected nil or an Invalid problem", err)
			}
		}
	})
}
