package keygen

import (
	"testing"

	"pgregory.net/rapid"
)

var testSecret = secret{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}

func TestSipHashMatchesReferenceVector(t *testing.T) {
	if actual := testSecret.sipHash(0x06050403020100); actual != 0xab0200f58b01d137 {
		t.Errorf("sipHash = %#x, expected 0xab0200f58b01d137", actual)
	}
}

// Stored links are found through the permutation. If it changes, they become unreachable.
func TestPermutationIsStable(t *testing.T) {
	keys := map[ID]string{0: "AsZoFlPZ", 1: "E0cPER6a", 64: "twUFl0gg", 14776336: "0je0pabm", 1099511627775: "d3o0C4wB"}
	for id, expected := range keys {
		if actual := testSecret.formatKey(id); actual != expected {
			t.Errorf("formatKey(%d) = %s, expected %s", id, actual, expected)
		}
	}
}

func TestParseKeyInvertsFormatKey(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.Make[secret]().Draw(t, "secret")
		id := ID(rapid.Uint64Max(halfModulus*halfModulus-1).Draw(t, "id"))
		if actual, ok := s.parseKey(s.formatKey(id)); ok != (id < idLimit) || ok && actual != id {
			t.Fatalf("parseKey(%s) = %d, %v", s.formatKey(id), actual, ok)
		}
	})
}

func TestFormatKeyDistributesCharactersUniformly(t *testing.T) {
	const expectedCount = 1000
	var counts [KeyLength][base]float64
	for id := range ID(expectedCount * base) {
		for i, c := range []byte(testSecret.formatKey(id)) {
			counts[i][digitValues[c]]++
		}
	}
	for i, digits := range counts {
		var chiSquare float64
		for _, count := range digits {
			chiSquare += (count - expectedCount) * (count - expectedCount) / expectedCount
		}
		if chiSquare < 25 || chiSquare > 115 { // 61 degrees of freedom
			t.Errorf("character %d: chi-square is %.0f", i, chiSquare)
		}
	}
}

func FuzzParse(f *testing.F) {
	key := testSecret.formatKey(7)
	for _, seed := range []string{"", key, key + "0", key[:7], key[:7] + "-", "é" + key[2:], "00000000", "zzzzzzzz"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, key string) {
		if id, ok := testSecret.parseKey(key); ok && (id >= idLimit || testSecret.formatKey(id) != key) {
			t.Errorf("parseKey(%q) = %d", key, id)
		}
	})
}

func TestParseKeyDoesNotAllocate(t *testing.T) {
	key := []byte(testSecret.formatKey(7))
	if n := testing.AllocsPerRun(100, func() { testSecret.parseKey(string(key)) }); n != 0 {
		t.Errorf("parseKey made %v allocations, expected 0", n)
	}
}

func BenchmarkFormatKey(b *testing.B) {
	for id := ID(0); b.Loop(); id++ {
		testSecret.formatKey(id)
	}
}

func BenchmarkParseKey(b *testing.B) {
	key := testSecret.formatKey(7)
	for b.Loop() {
		testSecret.parseKey(key)
	}
}
