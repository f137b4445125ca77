package link

import (
	"reflect"
	"testing"
	"time"

	"terse/internal/index"
	"terse/internal/link/internal/record"
	"terse/keygen"
	"terse/shard"
)

func FuzzStoredValues(f *testing.F) {
	seed := record.Record{
		Flags:    record.HasClickLimit,
		URL:      "https://example.com/",
		Owner:    "ada",
		Tags:     []string{"a", ""},
		Nonce:    1 << 63,
		EditedAt: 9,
	}
	f.Add(seed.Encode())
	f.Add(createPlan{createdAt: time.UnixMilli(1), nonce: 2, ids: []keygen.ID{3, 4}}.encode())
	f.Fuzz(func(t *testing.T, value []byte) {
		// Arbitrary input must not panic.
		decodePlan(value)
		Layout{}.ExtractValue(value)

		expected, err := record.Decode(shard.Row{Value: value})
		if err != nil {
			return
		}
		actual, err := record.Decode(shard.Row{Value: expected.Encode()})
		if err != nil || !reflect.DeepEqual(actual, expected) {
			t.Errorf("round trip returned %+v and error %v, expected %+v", actual, err, expected)
		}
	})
}

func FuzzCursor(f *testing.F) {
	f.Add(formatCursor(index.SortKey{Rank: 7, Name: string(newBlockHandle(5, "go.example.com"))}))
	f.Add(formatCursor(index.SortKey{Name: "adocs"}))
	f.Fuzz(func(t *testing.T, cursor string) {
		expected, err := parseCursor(cursor)
		if err != nil || cursor == "" {
			return
		}
		actual, err := parseCursor(formatCursor(expected))
		if err != nil || actual != expected {
			t.Errorf("round trip returned %+v and error %v, expected %+v", actual, err, expected)
		}
	})
}
