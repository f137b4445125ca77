package cache

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

// newHeapCache returns a cache on the Go heap, where the race detector can see its accesses.
func newHeapCache(size int) *localCache { return newLocalCache(make([]byte, size)) }

func TestLocalCacheReturnsLatestValueOrMiss(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := newHeapCache(rapid.SampledFrom([]int{minLocalSize, 1 << 20}).Draw(t, "size"))
		model := map[string][]byte{}
		if rapid.Bool().Draw(t, "one bucket") {
			c.index = c.index[:1]
		}
		names := rapid.Map(rapid.IntRange(0, 20), strconv.Itoa)
		sizes := rapid.SampledFrom([]int{0, 100, maxFieldSize - 4, maxFieldSize, maxFieldSize + 1})
		t.Repeat(map[string]func(*rapid.T){
			"set": func(t *rapid.T) {
				name := names.Draw(t, "name")
				value := bytes.Repeat([]byte{rapid.Byte().Draw(t, "fill")}, sizes.Draw(t, "length"))
				c.set([]byte(name), value)
				model[name] = value
				if _, found := c.get(nil, []byte(name)); found != (len(value) <= maxFieldSize) {
					t.Fatalf("get after set of %d bytes: found = %t", len(value), found)
				}
			},
			"delete": func(t *rapid.T) {
				name := names.Draw(t, "name")
				c.delete([]byte(name))
				delete(model, name)
			},
			"clear": func(*rapid.T) {
				c.clear()
				clear(model)
			},
			"": func(t *rapid.T) {
				for n := range 21 {
					expected, exists := model[strconv.Itoa(n)]
					actual, found := c.get(nil, []byte(strconv.Itoa(n)))
					if found && (!exists || !bytes.Equal(actual, expected)) {
						t.Fatalf("name %d has a value that was replaced or removed", n)
					}
				}
			},
		})
	})
}

func encodeName(n int) []byte { return binary.BigEndian.AppendUint64(make([]byte, 0, 8), uint64(n)) }

func TestLocalCacheRetainsNewestEntries(t *testing.T) {
	const entryCount = 20_000
	c := newHeapCache(4 << 20)
	for n := range 5 * entryCount {
		c.set(encodeName(n), make([]byte, 100))
	}
	for n := range entryCount {
		c.get(nil, encodeName(4*entryCount+n))
	}
	if hitCount, size := c.getStats(); hitCount < entryCount*99/100 || size > 4<<20 {
		t.Errorf("retained %d of the last %d entries in %d bytes, expected 99%% in 4 MiB", hitCount, entryCount, size)
	}
}

func TestLocalCacheDistinguishesNamesWithSameTag(t *testing.T) {
	c := newHeapCache(minLocalSize)
	c.index = c.index[:1]
	c.set(encodeName(0), []byte("first"))
	_, tag := c.findBucket(encodeName(0))
	colliding := 1
	for {
		if _, otherTag := c.findBucket(encodeName(colliding)); otherTag == tag {
			break
		}
		colliding++
	}
	if actual, found := c.get(nil, encodeName(colliding)); found {
		t.Fatalf("get returned %q for a name that was never set", actual)
	}
	c.set(encodeName(colliding), []byte("second"))
	c.delete(encodeName(0))
	if actual, _ := c.get(nil, encodeName(colliding)); string(actual) != "second" {
		t.Errorf(`get returned %q after the other name was deleted, expected "second"`, actual)
	}
}

func TestLocalCacheHasNoTornReadsDuringSegmentReuse(t *testing.T) {
	c := newHeapCache(1 << 20)
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			for range 5000 {
				name := encodeName(rand.N(200))
				expected := bytes.Repeat(name, 1000)
				if actual, found := c.get(nil, name); !found {
					c.set(name, expected)
				} else if !bytes.Equal(actual, expected) {
					t.Errorf("get(%x) returned a corrupt value", name)
					return
				}
			}
		})
	}
	workers.Wait()
}

func BenchmarkLocalCacheGet(b *testing.B) {
	for _, entryCount := range []int{1, 1_000_000} {
		b.Run(strconv.Itoa(entryCount), func(b *testing.B) {
			c, err := allocateLocalCache(192 << 20)
			if err != nil {
				b.Fatal(err)
			}
			for n := range entryCount {
				c.set(encodeName(n), make([]byte, 95))
			}
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				var value []byte
				for pb.Next() {
					value, _ = c.get(value[:0], encodeName(rand.N(entryCount)))
				}
			})
		})
	}
}
