// Package units parses and formats durations, expiries and sizes, with one syntax
// for the API, the config file and the command line.
package units

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Day is 24 hours.
const Day = 24 * time.Hour

// Duration is a time.Duration that can also be written in days: "7d", "1d12h".
type Duration time.Duration

var leadingDays = regexp.MustCompile(`^(\d+)d(\d.*)?$`)

// UnmarshalText reads a duration that is not negative.
func (d *Duration) UnmarshalText(text []byte) error {
	days := "0"
	rest := string(text)
	if match := leadingDays.FindStringSubmatch(rest); match != nil {
		days = match[1]
		rest = "0s" + match[2]
	}
	dayCount, daysErr := strconv.ParseInt(days, 10, 64)
	remainder, err := time.ParseDuration(rest)
	if daysErr != nil || err != nil || remainder < 0 || dayCount > int64((math.MaxInt64-remainder)/Day) {
		return fmt.Errorf("%q is not a duration such as 90m, 12h or 7d (at most 292 years)", text)
	}
	*d = Duration(time.Duration(dayCount)*Day + remainder)
	return nil
}

// MarshalText writes what UnmarshalText reads.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d Duration) String() string {
	if d > 0 && time.Duration(d)%Day == 0 {
		return fmt.Sprintf("%dd", time.Duration(d)/Day)
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(time.Duration(d).String())
}
