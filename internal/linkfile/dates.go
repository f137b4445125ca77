package linkfile

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A DateOrder selects how to read 01/02/2024. The zero value rejects ambiguous dates.
type DateOrder string

// The supported date orders.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

var (
	errAmbiguousDate = errors.New(
		"may have the day or the month first; say which with --date-order dmy or --date-order mdy")
	errInvalidDate = errors.New(
		"is not a date; write it as 2024-01-31 14:30:00, with or without an offset such as +01:00")
)

// A dateParser parses the date and time formats of other tools and of spreadsheets.
type dateParser struct {
	zone  *time.Location
	order DateOrder
	// note is called the first time that the default zone is used. It is nil if the user chose the zone.
	note func(string)
}

var (
	clockPattern = regexp.MustCompile(`(?:t|,? +(?:at )?)` +
		`(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?` + // hour, minute, second, fraction
		` ?(?:([ap])\.?m\.?)?` + // meridiem
		` ?(z|utc|gmt)? ?(?:([+-])(\d\d?):?(\d\d)?)?` + // UTC marker; sign, hours and minutes of the offset
		`(?: utc| \(.*\))?$`)
	dayPattern = regexp.MustCompile(`^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?` +
		`(\d+|[a-z]+)(?:st|nd|rd|th)?[-/., ]+(\d+|[a-z]+)(?:st|nd|rd|th)?[-/., ]+(\d+)\.?$`)
)

// A timeOfDay holds the submatches of clockPattern. The zero value is midnight with no zone.
type timeOfDay struct {
	hour, minute, second, nanosecond int
	meridiem                         string // "a", "p" or empty
	hasUTCMarker                     bool
	offsetSign                       string // "+", "-" or empty
	offsetHours, offsetMinutes       int
}

// cutTimeOfDay splits text into its date and the time of day that ends it, if any.
func cutTimeOfDay(text string) (date string, clock timeOfDay) {
	match := clockPattern.FindStringSubmatch(text)
	if match == nil {
		return text, timeOfDay{}
	}
	return strings.TrimSuffix(text, match[0]), timeOfDay{
		hour:          parseDigits(match[1]),
		minute:        parseDigits(match[2]),
		second:        parseDigits(match[3]),
		nanosecond:    parseDigits((match[4] + "000000000")[:9]),
		meridiem:      match[5],
		hasUTCMarker:  match[6] != "",
		offsetSign:    match[7],
		offsetHours:   parseDigits(match[8]),
		offsetMinutes: parseDigits(match[9]),
	}
}

// isValid allows a leap second, and offsets up to UTC+14, the largest in use.
func (c timeOfDay) isValid() bool {
	if c.meridiem != "" && c.hour > 12 {
		return false
	}
	return c.hour <= 23 && c.minute <= 59 && c.second <= 60 && c.offsetHours <= 14 && c.offsetMinutes <= 59
}

// parse returns a time in UTC, or the zero time if text is empty or a placeholder such as "never".
func (d *dateParser) parse(text string) (time.Time, error) {
	if parsed, err := time.Parse(time.RFC3339, text); err == nil {
		return parsed.UTC(), nil
	}
	if parsed, err := time.ParseInLocation(time.DateTime, text, d.zone); err == nil {
		d.reportDefaultZone()
		return parsed.UTC(), nil
	}
	if text == "" || text == "0" || isPlaceholder(text) || strings.HasPrefix(text, "0000-00-00") {
		return time.Time{}, nil
	}
	if value, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64); err == nil {
		return d.parseNumericDate(value)
	}
	date, clock := cutTimeOfDay(strings.Join(strings.Fields(strings.ToLower(text)), " "))
	year, month, day, err := d.parseDate(date)
	if err != nil {
		return time.Time{}, err
	}
	return d.buildTime(year, month, day, clock)
}

// parseOptional is like parse, but returns nil instead of the zero time.
func (d *dateParser) parseOptional(text string) (*time.Time, error) {
	parsed, err := d.parse(text)
	if parsed.IsZero() {
		return nil, err
	}
	return &parsed, err
}

func (d *dateParser) reportDefaultZone() {
	if d.note != nil {
		d.note("Times without a zone are taken as UTC; --timezone changes that.")
		d.note = nil
	}
}

// The half-open ranges by which parseNumericDate tells numeric formats apart.
const (
	// Spreadsheets count days from 1899-12-30. The upper bound keeps a lifetime
	// of 86400 seconds from being read as a day in 2136.
	minDayNumber, maxDayNumber     = 30_000, 73_051         // 1982 to 2100
	minCompactDate, maxCompactDate = 1970_00_00, 2200_00_00 // YYYYMMDD
	minUnixSeconds, maxUnixSeconds = 1e8, 1e10              // 1973 to 2286
	minUnixMillis, maxUnixMillis   = 1e11, 1e13             // the same years
)

func (d *dateParser) parseNumericDate(value float64) (time.Time, error) {
	switch {
	case minDayNumber <= value && value < maxDayNumber:
		d.reportDefaultZone()
		const secondsPerDay = 86400
		days, fraction := math.Modf(value)
		seconds := int(math.Round(fraction * secondsPerDay))
		return time.Date(1899, 12, 30+int(days), 0, 0, seconds, 0, d.zone).UTC(), nil
	case minCompactDate <= value && value < maxCompactDate:
		digits := int(value)
		return d.parse(fmt.Sprintf("%d-%d-%d", digits/10000, digits/100%100, digits%100))
	case minUnixSeconds <= value && value < maxUnixSeconds:
		return time.UnixMilli(int64(math.Round(value * 1000))).UTC(), nil
	case minUnixMillis <= value && value < maxUnixMillis:
		return time.UnixMilli(int64(value)).UTC(), nil
	}
	return time.Time{}, errInvalidDate
}

// twoDigitYearPivot is the first two-digit year that belongs to the 1900s, as in Unix time.
const twoDigitYearPivot = 70

func (d *dateParser) parseDate(text string) (year, month, day int, err error) {
	parts := dayPattern.FindStringSubmatch(text)
	if parts == nil {
		return 0, 0, 0, errInvalidDate
	}
	first := parseDigits(parts[1])
	second := parseDigits(parts[2])
	third := parseDigits(parts[3])
	switch {
	case len(parts[1]) == 4 && first > 0: // the year comes first
		return first, max(second, parseMonthName(parts[2])), third, nil
	case len(parts[3]) == 2 && third < twoDigitYearPivot:
		year = 2000 + third
	case len(parts[3]) == 2:
		year = 1900 + third
	case len(parts[3]) == 4:
		year = third
	default:
		return 0, 0, 0, errInvalidDate
	}
	switch {
	case parseMonthName(parts[1]) > 0:
		return year, parseMonthName(parts[1]), second, nil
	case parseMonthName(parts[2]) > 0:
		return year, parseMonthName(parts[2]), first, nil
	case d.order == MonthFirst || d.order == "" && second > 12:
		return year, first, second, nil
	case d.order == DayFirst || first > 12 || first == second || first == 0 || second == 0:
		return year, second, first, nil
	}
	return 0, 0, 0, errAmbiguousDate
}

// maxYear keeps a time within RFC 3339's four-digit years after conversion to UTC.
const maxYear = 9998

// buildTime validates a date and a time of day, and combines them into a time in UTC.
func (d *dateParser) buildTime(year, month, day int, clock timeOfDay) (time.Time, error) {
	dateExists := month >= 1 && month <= 12 && year <= maxYear &&
		time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Day() == day
	if !dateExists && d.order != "" {
		return time.Time{}, fmt.Errorf("is not a date under --date-order %s", d.order)
	}
	if !dateExists || !clock.isValid() {
		return time.Time{}, errInvalidDate
	}
	hour := clock.hour
	switch clock.meridiem {
	case "a":
		hour %= 12
	case "p":
		hour = hour%12 + 12
	}
	zone := d.zone
	offsetSeconds := clock.offsetHours*3600 + clock.offsetMinutes*60
	switch {
	case clock.offsetSign == "-":
		zone = time.FixedZone("", -offsetSeconds)
	case clock.offsetSign == "+" || clock.hasUTCMarker:
		zone = time.FixedZone("", offsetSeconds)
	default:
		d.reportDefaultZone()
	}
	return time.Date(year, time.Month(month), day, hour, clock.minute, clock.second, clock.nanosecond, zone).UTC(), nil
}

// parseDigits returns 0 unless digits is a decimal number that fits in 31 bits.
func parseDigits(digits string) int {
	n, err := strconv.ParseUint(digits, 10, 31)
	if err != nil {
		return 0
	}
	return int(n)
}

// parseMonthName returns the month, from 1, that name spells or abbreviates to at least 3 letters, or 0.
func parseMonthName(name string) int {
	for month := time.January; month <= time.December; month++ {
		if len(name) >= 3 && strings.HasPrefix(strings.ToLower(month.String()), name) {
			return int(month)
		}
	}
	return 0
}
