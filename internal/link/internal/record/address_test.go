package record

import (
	"testing"

	"terse/keygen"
)

// The address of a generated key's row is stored format.
func TestLocateIDMatchesGoldenValues(t *testing.T) {
	testCases := []struct {
		id                    keygen.ID
		domain                string
		expectedKey           string
		expectedClusteringKey string
	}{
		{0, "", "b/\x00\x00\x00\x00\x00", "\x00"},
		{63, "", "b/\x00\x00\x00\x00\x00", "\x3f"},
		{64, "go.example", "b/\x00\x00\x00\x00\x01", "\x00go.example"},
		{1<<40 - 1, "", "b/\x03\xff\xff\xff\xff", "\x3f"},
	}
	for _, testCase := range testCases {
		key, clusteringKey := LocateID(testCase.id, testCase.domain)
		if key != testCase.expectedKey || clusteringKey != testCase.expectedClusteringKey {
			t.Errorf("LocateID(%d, %q) = (%q, %q), expected (%q, %q)", testCase.id, testCase.domain,
				key, clusteringKey, testCase.expectedKey, testCase.expectedClusteringKey)
		}
	}
}
