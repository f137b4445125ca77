package cache

import (
	"math"
	"strings"
	"testing"
)

func TestAllocateLocalCacheRejectsExcessiveSize(t *testing.T) {
	if _, err := allocateLocalCache(math.MaxInt); err == nil || !strings.Contains(err.Error(), "cache.size") {
		t.Errorf("got %v, expected an error that names cache.size", err)
	}
}
