package paste

import (
	"testing"

	"terse/internal/paste/quota"
)

func FuzzStoredValues(f *testing.F) {
	seed := record{state: stateLive, owner: "ada", isPrivate: true, size: 7, metadata: metadata{title: "t"}}
	f.Add(seed.encode())
	f.Add(cleanupTask{kind: taskPurgeDeleted, entryKeys: []string{quota.EncodeEntryKey(1, newID())}}.encode())
	f.Fuzz(func(t *testing.T, value []byte) {
		_, _ = decodeTask(value)
		_, _ = parseCursor(string(value))
		expected, err := decodeRecord("", value)
		if err != nil {
			return
		}
		actual, err := decodeRecord("", expected.encode())
		if actual != expected || err != nil {
			t.Fatalf("a round trip returned %+v and %v, expected %+v", actual, err, expected)
		}
	})
}
