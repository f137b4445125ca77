package embedded_test

import (
	"testing"

	"terse/shard"
	"terse/shard/storetest"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	storetest.RunBackend(t, func(t *testing.T) shard.Backend { return storetest.NewEmbedded(t) })
}
