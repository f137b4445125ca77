package linkfile_test

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"terse/internal/link"
	"terse/internal/link/transfer"
	"terse/internal/linkfile"
	"terse/internal/patch"
	"terse/internal/testutil"
)

func checkNoFormula(t testutil.T, text string) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.FieldsPerRecord = -1
	records, err := reader.ReadAll()
	if err != nil {
		t.Fatalf("parse %q as CSV: %v", text, err)
	}
	for _, cell := range slices.Concat(records...) {
		if cell != "" && strings.ContainsAny(cell[:1], "=+-@\t\r") {
			t.Fatalf("cell %q is a formula", cell)
		}
	}
}

// newSpecialTextGenerator generates text from pieces and from fragments that need quoting or escaping.
func newSpecialTextGenerator(pieces ...string) *rapid.Generator[string] {
	pieces = append(pieces, "=", "+", "-", "@", "'", `"`, ",", ";", "|", "007", "1E5", "MAR1", "true", "NULL", "url",
		"é", "x")
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 4), func(parts []string) string {
		return strings.Join(parts, "")
	})
}

func drawEntry(t *rapid.T) transfer.Entry {
	drawFlag := func() bool { return rapid.Bool().Draw(t, "flag") }
	drawCount := func() patch.Field[int64] { return patch.NewField(rapid.Int64Range(0, 1e15).Draw(t, "count")) }
	drawTime := func() time.Time { return time.UnixMilli(rapid.Int64Range(1, 25e13).Draw(t, "time")).UTC() }
	entry := transfer.Entry{
		Key:       newSpecialTextGenerator().Draw(t, "key"),
		Domain:    rapid.SampledFrom([]string{"", "go.test"}).Draw(t, "domain"),
		URL:       "https://example.com/" + newSpecialTextGenerator("%2B").Draw(t, "path"),
		Clicks:    drawCount(),
		CreatedAt: drawTime(),
		ExpiresAt: patch.NewField[*time.Time](nil),
		Owner:     rapid.SampledFrom([]string{"ann@example.com", "007"}).Draw(t, "owner"),

		PasswordHash: patch.NewField(rapid.SampledFrom([]string{"", "01ab", "0123"}).Draw(t, "hash")),
		Uses:         drawCount(),
		EditedAt:     patch.NewField(new(drawTime())),
		Deleted:      drawFlag(),
		HasPassword:  drawFlag(),
		TakenDown:    drawFlag(),
		Generated:    drawFlag(),
		ExportedBy:   transfer.Exporter,
		OptionsPatch: link.OptionsPatch{
			Title: patch.NewField(rapid.OneOf(rapid.Just(""), newSpecialTextGenerator(" ", `\`, "\u00a0")).
				Draw(t, "title")),
			Tags:   patch.NewField(rapid.SliceOfN(newSpecialTextGenerator(`\`, "a, b"), 0, 3).Draw(t, "tags")),
			Status: patch.NewField(rapid.SampledFrom([]int{0, 301, 308}).Draw(t, "status")),
			Visibility: patch.NewField(rapid.SampledFrom([]link.Visibility{link.Public, link.TokenOnly}).
				Draw(t, "visibility")),
			ForwardQuery: patch.NewField(drawFlag()),
			Disabled:     patch.NewField(drawFlag()),
			MaxClicks:    drawCount(),
		},
	}
	if drawFlag() {
		entry.ExpiresAt.Value = new(drawTime())
	}
	return entry
}

func TestWriterRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		expected := rapid.SliceOfN(rapid.Custom(drawEntry), 1, 20).Draw(t, "entries")
		for _, format := range []linkfile.Format{linkfile.CSV, linkfile.JSONLines} {
			var file strings.Builder
			writer := linkfile.NewWriter(&file, format)
			for _, entry := range expected {
				entry.ShortURL = "https://old.test/" + entry.Key
				testutil.RequireNoError(t, errors.Join(writer.Write(&entry), writer.Flush()))
			}
			if format == linkfile.CSV {
				checkNoFormula(t, file.String())
			}
			var actual []transfer.Entry
			reader, err := linkfile.NewReader(strings.NewReader(file.String()), linkfile.Options{})
			for err == nil {
				var row linkfile.Row
				row, err = reader.Next()
				actual = append(actual, row.Entries...)
				err = errors.Join(err, row.Err)
			}
			if diff := cmp.Diff(expected, actual, cmpopts.EquateEmpty()); diff != "" || !errors.Is(err, io.EOF) {
				t.Fatalf("reading ended with %v (-written +read):\n%s\nfile:\n%s", err, diff, &file)
			}
		}
	})
}

func TestWriterEscapesConvertibleKeys(t *testing.T) {
	for key, cell := range map[string]string{
		"007":   "'007",
		"1E5":   "'1E5",
		"3-4":   "'3-4",
		"SEPT2": "'SEPT2",
		"TRUE":  "'TRUE",
		"3xYz":  "3xYz",
		"'tis":  "'tis",
	} {
		var file strings.Builder
		writer := linkfile.NewWriter(&file, linkfile.CSV)
		testutil.RequireNoError(t, errors.Join(writer.Write(&transfer.Entry{Key: key}), writer.Flush()))
		if !strings.Contains(file.String(), "\n"+cell+",") {
			t.Errorf("key %s is written as %q, expected the cell %s", key, &file, cell)
		}
	}
}

func TestRejectsFileRoundTrip(t *testing.T) {
	rejectAll := func(text string) string { return rejectAllRows(t, text, linkfile.Options{}) }
	describeLinks := func(text string) (all []string) {
		for _, line := range describeFile(text, linkfile.Options{}) {
			if _, described, _ := strings.Cut(line, ": "); strings.Contains(described, "example.com") {
				all = append(all, described)
			}
		}
		return all
	}
	for _, test := range exportCases {
		if diff := cmp.Diff(describeLinks(test.text), describeLinks(rejectAll(rejectAll(test.text)))); diff != "" {
			t.Errorf("%s (-original +rejects):\n%s", test.name, diff)
		}
	}
}
