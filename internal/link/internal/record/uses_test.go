package record

import (
	"fmt"
	"testing"
	"time"

	"terse/internal/retrytoken"
	"terse/internal/testutil"
	"terse/internal/wire"
	"terse/shard"
)

func TestDecodeUsesReadsCountOnlyRow(t *testing.T) {
	uses, err := DecodeUses(shard.Row{Value: wire.AppendInt(nil, 300)}, time.Now())
	if err != nil || uses.useCount != 300 || len(uses.recentUses) != 0 {
		t.Errorf("DecodeUses = %+v, %v, expected 300 uses and no retry token", uses, err)
	}
}

func TestAddUseBoundsRecordSize(t *testing.T) {
	const limit, maxBytes = 4 * maxRecentUses, 12 << 10
	getToken := func(index int) retrytoken.Digest {
		return retrytoken.Digest(fmt.Sprintf("%0*d", retrytoken.DigestSize, index))
	}
	now := time.Now()
	var uses Uses
	for index := range limit {
		uses.AddUse(limit, getToken(index), now)
	}
	row := shard.Row{Value: uses.Encode()}
	if len(row.Value) > maxBytes || DecodeUseCount(row) != limit {
		t.Errorf("the row has %d bytes and %d uses, expected at most %d and %d",
			len(row.Value), DecodeUseCount(row), maxBytes, limit)
	}
	uses, err := DecodeUses(row, now)
	testutil.RequireNoError(t, err)
	oldestKept := limit - maxRecentUses
	for index, expected := range map[int]UseOutcome{oldestKept - 1: UseDenied, oldestKept: UseRepeated} {
		if outcome := uses.DecideUse(limit, getToken(index)); outcome != expected {
			t.Errorf("DecideUse of token %d = %d, expected %d", index, outcome, expected)
		}
	}
}
