package units_test

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"terse/internal/units"
)

func TestDurationUnmarshalText(t *testing.T) {
	for text, expected := range map[string]string{
		"0": "0s", "90m": "1h30m", "12h": "12h", "48h": "2d", "7d": "7d",
		"1d12h": "36h", "10s": "10s", "1500ms": "1.5s", "106751d": "106751d",
	} {
		var d units.Duration
		if err := d.UnmarshalText([]byte(text)); err != nil || d.String() != expected {
			t.Errorf("%q: got %v, %v; expected %s", text, d, err, expected)
		}
	}
	for _, text := range []string{
		"",
		"7",
		"d",
		"-1h",
		"-1d",
		"1.5d",
		"1d-1h",
		"1d5",
		"1w",
		"106752d",
		"106751d24h",
		"99999999999999999999d",
	} {
		var d units.Duration
		if err := d.UnmarshalText([]byte(text)); err == nil {
			t.Errorf("%q was read as %v", text, d)
		}
	}
}

func TestDurationRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unit := rapid.SampledFrom([]time.Duration{1, time.Second, time.Minute, time.Hour, units.Day}).Draw(t, "unit")
		expected := units.Duration(unit) * units.Duration(rapid.IntRange(0, 100_000).Draw(t, "count"))
		text, _ := expected.MarshalText()
		var actual units.Duration
		if err := actual.UnmarshalText(text); err != nil || actual != expected {
			t.Fatalf("%s was read as %d, %v; expected %d", text, actual, err, expected)
		}
	})
}

func FuzzDuration(f *testing.F) {
	for _, seed := range []string{"1d12h", "0.5s", "106751d23h"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var first, second units.Duration
		if first.UnmarshalText([]byte(text)) != nil {
			return
		}
		if err := second.UnmarshalText([]byte(first.String())); err != nil || first < 0 || second != first {
			t.Errorf("%q was read as %v, and then %v, %v", text, first, second, err)
		}
	})
}

func TestSizeUnmarshalText(t *testing.T) {
	for text, expected := range map[string]units.Size{
		"0":       0,
		"512":     512,
		"512KiB":  512 * units.KiB,
		"1.5 GiB": 1536 * units.MiB,
		"1 GB":    1e9,
	} {
		var size units.Size
		if err := size.UnmarshalText([]byte(text)); err != nil || size != expected {
			t.Errorf("%q: got %d, %v; expected %d", text, size, err, expected)
		}
	}
	for _, text := range []string{"", "-1", "MiB", "3 parsecs", "8EiB"} {
		var size units.Size
		if err := size.UnmarshalText([]byte(text)); err == nil {
			t.Errorf("%q was read as %d", text, size)
		}
	}
}

func TestExpiryResolve(t *testing.T) {
	now, week := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), units.Duration(7*units.Day)
	for text, expected := range map[string]string{
		"90m":                            "2030-01-01T01:30:00Z",
		"7d":                             "2030-01-08T00:00:00Z",
		"2030-01-02T10:00:00.1239+02:00": "2030-01-02T08:00:00.123Z",
		"7d1s":                           "expiresIn is past the longest lifetime, 7d (max_lifetime)",
		"0s":                             "expiresIn must lie in the future",
		"2030-01-01T00:00:00Z":           "expiresAt must lie in the future",
		"9999-12-31T23:00:00-02:00":      "before the year 10000",
		"tomorrow":                       "neither a duration",
	} {
		var at time.Time
		expiry, err := units.ParseExpiry(text)
		if err == nil {
			at, err = expiry.Resolve(now, week, "max_lifetime")
		}
		actual := at.Format(time.RFC3339Nano)
		if err != nil {
			actual = err.Error()
		}
		if !strings.Contains(actual, expected) {
			t.Errorf("%q: got %s, expected %s", text, actual, expected)
		}
	}
	if at, err := (units.Expiry{}).Resolve(now, week, ""); err != nil || !at.IsZero() {
		t.Errorf("no expiry: got %v, %v", at, err)
	}
	if _, err := (units.Expiry{ExpiresAt: new(now.Add(time.Hour)), ExpiresIn: &week}).Resolve(now, 0, ""); err == nil {
		t.Error("both fields were accepted")
	}
}

func FuzzExpiry(f *testing.F) {
	for _, seed := range []string{
		"7d", "1ns", "106751d", "2030-01-02T10:00:00.1239+02:00", "9999-12-31T23:00:00-02:00",
	} {
		f.Add(seed)
	}
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		expiry, err := units.ParseExpiry(text)
		if err != nil {
			return
		}
		if at, err := expiry.Resolve(now, 0, ""); err == nil {
			if _, err := at.MarshalText(); err != nil || !at.After(now) {
				t.Errorf("%q was accepted as %v: %v", text, at, err)
			}
		}
	})
}
