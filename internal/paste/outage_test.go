package paste

import (
	"errors"
	"testing"

	"terse/internal/testutil"
	"terse/shard"
)

func TestCreateAndDeleteAvoidUnhealthyShards(t *testing.T) {
	t.Parallel()
	f := newEmbeddedFixture(t)
	n := f.newNode()
	text := makeText(smallSize)
	first := n.createPaste(text, Options{})
	n.failPrefix(getCursorKey(0))
	n.failPrefix(getCursorKey(1) + "/") // the next partition's slots, but not its cursor
	for _, digit := range base62Digits[:len(base62Digits)/2] {
		n.failPrefix(getRecordKey(string(digit)))
	}
	stored := []Paste{first}
	for range 20 {
		stored = append(stored, n.createPaste(text, Options{}))
		testutil.RequireNoError(f, n.deletePaste(n.createPaste(text, Options{}).ID))
	}
	f.sweepAfter(abandonDelay)
	f.expectOnlyStored(stored...)
	f.expectEmptyAfterExpiry()
}

func TestCreateFailsCleanlyWithoutUsageTree(t *testing.T) {
	t.Parallel()
	for _, prefix := range []string{usageRootPrefix, usagePagePrefix, usageGroupPrefix} {
		f := newEmbeddedFixture(t)
		n := f.newNode()
		text := makeText(smallSize)
		stored := n.createPaste(text, Options{})
		deleted := n.createPaste(text, Options{})
		n.failPrefix(prefix)
		// The delete starts to close the page, so the next create needs the group's row too.
		testutil.RequireNoError(f, n.deletePaste(deleted.ID))
		for _, size := range []int{smallSize, largeSize} {
			if _, err := n.tryCreate(newRequest(makeText(size), Options{})); !errors.Is(err, shard.ErrUnavailable) {
				t.Errorf("without %s, a create of %d bytes returned %v, expected ErrUnavailable", prefix, size, err)
			}
		}
		n.expectText(stored.ID, text)
		healthyNode := f.sweepAfter(abandonDelay)
		f.expectOnlyStored(stored)
		healthyNode.expectUsedBytes(smallSize)
		healthyNode.createPaste(text, Options{})
	}
}
