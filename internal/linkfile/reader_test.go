package linkfile_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"terse/internal/link/transfer"
	"terse/internal/linkfile"
	"terse/internal/testutil"
)

// describeFile reads text as a file, and returns a line for each entry and each error.
func describeFile(text string, options linkfile.Options) (lines []string) {
	reader, err := linkfile.NewReader(iotest.HalfReader(strings.NewReader(text)), options)
	for err == nil {
		var row linkfile.Row
		row, err = reader.Next()
		if row.Err != nil {
			lines = append(lines, fmt.Sprintf("%d: %v", row.Line, row.Err))
		}
		for _, entry := range row.Entries {
			lines = append(lines, fmt.Sprintf("%d: %s", row.Line, describeEntry(entry)))
		}
	}
	if !errors.Is(err, io.EOF) {
		lines = append(lines, "stopped: "+err.Error())
	}
	return lines
}

func describeEntry(entry transfer.Entry) string {
	text := fmt.Sprintf("%s/%s %s", entry.Domain, entry.Key, entry.URL)
	add := func(present bool, format string, value any) {
		if present {
			text += " " + fmt.Sprintf(format, value)
		}
	}
	add(entry.Title.Value != "", "%q", entry.Title.Value)
	add(len(entry.Tags.Value) > 0, "%q", entry.Tags.Value)
	add(entry.Clicks.Value > 0, "clicks=%d", entry.Clicks.Value)
	add(!entry.CreatedAt.IsZero(), "%s", entry.CreatedAt.Format(time.RFC3339Nano))
	add(entry.ExpiresAt.Value != nil, "until %v", entry.ExpiresAt.Value)
	add(entry.MaxClicks.Value > 0, "max=%d", entry.MaxClicks.Value)
	add(entry.Disabled.Value, "%s", "disabled")
	return text
}

// exportCases are files that other tools write. The first is also the input of other tests.
var exportCases = []readerCase{{
	name: "Shlink export",
	text: "createdAt,domain,shortCode,shortUrl,longUrl,title,tags,visits\n" +
		"2024-03-01T10:00:00+01:00,s.test,%C3%BC,https://s.test/%C3%BC,https://example.com/a,Hi 🎉,\"a,b|c\",0\n" +
		"2024-03-01T10:00:00Z,s.test,7,https://s.test/007,https://example.com/b,,,3\n",
	expected: []string{
		`2: s.test/ü https://example.com/a "Hi 🎉" ["a,b" "c"] 2024-03-01T09:00:00Z`,
		"3: s.test/007 https://example.com/b clicks=3",
	},
}, {
	name:     "older Shlink export",
	text:     "createdAt,shortUrl,longUrl,title,tags,visits\n,https://S.test:8443/a/b,https://example.com,,,1\n",
	expected: []string{"2: s.test:8443/a/b https://example.com clicks=1"},
}, {
	name: "Shlink import",
	text: "long url;TAGS;Domain;Short Code;Title\n" +
		"https://example.com/a,b;x,y;;k;T\n" +
		"https://example.com;x|y;s.test;;\n",
	expected: []string{`2: /k https://example.com/a,b "T" ["x" "y"]`, `3: s.test/ https://example.com ["x" "y"]`},
}, {
	name: "Shlink database",
	text: "short_code\toriginal_url\tvalid_until\tmax_visits\n" +
		"k\thttps://example.com\t2030-01-01 00:00:00\t5\n" +
		"l\thttps://example.com\tNULL\tNULL\n",
	expected: []string{
		"2: /k https://example.com until 2030-01-01 00:00:00 +0000 UTC max=5", "3: /l https://example.com",
	},
}, {
	name: "YOURLS table",
	text: "keyword,url,title,timestamp,ip,clicks\n" +
		"007,https://example.com,'=x,2021-01-01 00:00:00,127.0.0.1,\"1,234\"\n",
	expected: []string{`2: /007 https://example.com "'=x" clicks=1234 2021-01-01T00:00:00Z`},
}, {
	name:     "YOURLS plugin",
	text:     "source,target,hits\r\n/sale/,https://example.com,2E+00\r\n",
	expected: []string{"2: /sale https://example.com clicks=2"},
}, {
	name: "Dub",
	text: "Short link,Destination URL,Clicks,Created at,Tags,Archived\n" +
		"https://d.test/k,https://example.com,4,2024-03-01T10:00:00.123Z,\"'-5%, a|b\",true\n" +
		"https://d.test,https://example.com,0,,,false\n",
	expected: []string{
		`2: d.test/k https://example.com ["-5%" "a|b"] clicks=4 2024-03-01T10:00:00.123Z`,
		`3: Short link: "https://d.test" has no key`,
	},
}, {
	name: "Bitly",
	text: "Link,Custom Link,Date created,Title,Destination URL,Engagements,Status\n" +
		"bit.ly/3x,go.test/sale,2024-03-01T10:00:00+0000,,https://example.com,9,Archived\n",
	expected: []string{
		"2: bit.ly/3x https://example.com clicks=9 2024-03-01T10:00:00Z",
		"2: go.test/sale https://example.com 2024-03-01T10:00:00Z",
	},
}, {
	name: "older Bitly",
	text: "Status,Clicks,Long URL,Custom Bitlink,Bitlink\n" +
		"Disabled,1 000,https://example.com,bit.ly/3x,bit.ly/3x\n" +
		"odd,1,https://example.com,,bit.ly/y\n",
	expected: []string{"2: bit.ly/3x https://example.com clicks=1000 disabled", `3: Status: "odd" is not a status`},
}, {
	name:     "a table made by hand",
	text:     "key,shortUrl,url,tags\nk,https://go.test/k,https://example.com,\"a, b\"\n",
	expected: []string{`2: go.test/k https://example.com ["a" "b"]`},
}, {
	name: "a domain that only the short URL names",
	text: `{"key":"k","shortUrl":"https://go.test/k","url":"u"}` + "\n" +
		`{"key":"k","shortUrl":"https://go.test/k","url":"u","exportedBy":"terse"}`,
	expected: []string{"1: go.test/k u", "2: /k u"},
}, {
	name:     "list",
	text:     "# mine\nhttps://example.com/a,b\n\n example.com/docs \nwords here\n",
	expected: []string{"2: / https://example.com/a,b", "4: / example.com/docs", `5: "words here" is not one URL`},
}, {
	name:     "list under a heading",
	text:     "URL\nhttps://example.com/a,b\n",
	expected: []string{"2: / https://example.com/a,b"},
}, {
	name: "JSON Lines",
	text: `{"alias":"k","url":"https://example.com","createdAt":1700000000,"clicks":12.0,"version":3}` + "\n" +
		"{\n" +
		`{"url":"u","pasword":"x"}` + "\n" +
		`{"url":"u","title":1}`,
	expected: []string{
		"1: /k https://example.com clicks=12 2023-11-14T22:13:20Z", "2: this is not one JSON object",
		`3: "pasword" is not a field`, `4: "title" has the wrong type`,
	},
}}

// syntaxCases are files with unusual or invalid syntax.
var syntaxCases = []readerCase{{
	name: "spreadsheet with titles and blank rows",
	text: "sep=;\n" +
		"My links;;\n" +
		";;\n" +
		" Key ; URL ; Clicks\n" +
		"\n" +
		" a ; \"https://example.com\" ; 1.234 \n" +
		";;\n" +
		"key;url;clicks\n" +
		"b;https://example.com;12.0;;\n" +
		"c;https://example.com;1.5\n",
	expected: []string{
		"6: /a https://example.com clicks=1234", "9: /b https://example.com clicks=12",
		`10: Clicks: "1.5" is not a whole number`,
	},
}, {
	name:     "cells of several lines",
	text:     "title,key,url\n\"one\n\n\"\"two\"\"\",a,https://example.com\nx,b,\n",
	expected: []string{`2: /a https://example.com "one\n\n\"two\""`, "5: there is no destination"},
}, {
	name:     "a quote that a later row closes",
	text:     "key,url,title\na,https://example.com,\"open\nb,https://example.com,x\nc,https://example.com,5\"\n",
	expected: []string{"2: a quote", `3: /b https://example.com "x"`, `4: /c https://example.com "5\""`},
}, {
	name:     "a quote that is never closed",
	text:     "key,url,title\na,\"https://example.com,x\nb,,y\n",
	expected: []string{"2: a quote", "3: there is no destination"},
}, {
	name:     "a stray quote",
	text:     "key,url,title\na,https://example.com,\"x\" y\n",
	expected: []string{"2: a quoted cell has a stray quote"},
}, {
	name:     "an unquoted comma",
	text:     "key,url,title\na,https://example.com/1,2,x\n",
	expected: []string{"2: the row has 4 cells and the header 3"},
}, {
	name:     "a file cut short",
	text:     "key,url,title\na,https://example.com\nb,https://exa",
	expected: []string{"2: /a https://example.com", "3: the row has only 2 of 3 cells"},
}, {
	name:     "Latin-1",
	text:     "key,url,title\na,https://example.com,caf\xe9\nb,https://example.com,\n",
	expected: []string{"2: this is not UTF-8", "3: /b"},
}, {
	name:     "UTF-16 with no mark",
	text:     "k\x00e\x00y\x00,\x00u\x00r\x00l\x00",
	expected: []string{"stopped: line 1: this is not UTF-8"},
}, {
	name:     "no header",
	text:     "a,https://example.com\n",
	expected: []string{`stopped: line 1, "a,https://example.com", is neither`},
}, {
	name:     "no header over short URLs",
	text:     "https://s.test/a,https://example.com\n",
	expected: []string{"stopped: line 1"},
}, {
	name:     "one heading twice",
	text:     "key,url,URL\n",
	expected: []string{"stopped: line 1: two columns"},
}, {
	name: "an ambiguous date",
	text: "key,url,created\na,https://example.com,13/02/2024\nb,https://example.com,01/02/2024\n",
	expected: []string{
		"2: /a https://example.com 2024-02-13",
		`stopped: line 3: created: "01/02/2024" may have the day or the month first; say which with --date-order`,
	},
}, {
	name:     "empty file",
	text:     "\n",
	expected: []string{"stopped: the file is empty"},
}}

func TestReaderParsesExports(t *testing.T) { runReaderCases(t, exportCases) }

func TestReaderSyntax(t *testing.T) { runReaderCases(t, syntaxCases) }

func TestReaderAcceptsEncodingsAndLineEndings(t *testing.T) {
	text := exportCases[0].text
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, saved := range []string{
		"\ufeff" + text, little, big, strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r"),
		strings.TrimSpace(text),
	} {
		if diff := cmp.Diff(describeFile(text, linkfile.Options{}),
			describeFile(saved, linkfile.Options{})); diff != "" {
			t.Errorf("%.40q reads differently from UTF-8 with LF:\n%s", saved, diff)
		}
	}
}

func TestReaderStopsAtOverlongLine(t *testing.T) {
	actual := describeFile("key,url\na,"+strings.Repeat("x", 2<<20), linkfile.Options{})
	if expected := []string{"stopped: line 2 is longer than the limit of 1 MiB"}; !slices.Equal(actual, expected) {
		t.Errorf("lines are %.200q, expected %q", actual, expected)
	}
}

func TestReaderParsesDates(t *testing.T) {
	for _, test := range []struct {
		text     string
		order    linkfile.DateOrder
		expected string
	}{
		{"2024-01-31 14:30:00", "", "2024-01-31T12:30:00Z"},
		{"2024-01-31T14:30", "", "2024-01-31T12:30:00Z"},
		{"2024/1/31", "", "2024-01-30T22:00:00Z"},
		{"20240131", "", "2024-01-30T22:00:00Z"},
		{"2024-01-31 14:30:00.5-05", "", "2024-01-31T19:30:00.5Z"},
		{"2024-01-31 14:30:00 +0000 UTC", "", "2024-01-31T14:30:00Z"},
		{"Wed, 31 Jan 2024 14:30:00 GMT", "", "2024-01-31T14:30:00Z"},
		{"Wed Jan 31 2024 14:30:00 GMT+0100 (Central European Time)", "", "2024-01-31T13:30:00Z"},
		{"January 31st, 2024 at 12:05 AM", "", "2024-01-30T22:05:00Z"},
		{"31-Jan-24 2:30 pm", "", "2024-01-31T12:30:00Z"},
		{"1/31/24 14:30", "", "2024-01-31T12:30:00Z"},
		{"02.02.2024 02:00", "", "2024-02-02T00:00:00Z"},
		{"01/02/2024 02:00", linkfile.DayFirst, "2024-02-01T00:00:00Z"},
		{"01/02/2024 02:00", linkfile.MonthFirst, "2024-01-02T00:00:00Z"},
		{"45322.5", "", "2024-01-31T10:00:00Z"},
		{"1706711400000", "", "2024-01-31T14:30:00Z"},
		{"0000-00-00 00:00:00", "", "/k u"},
		{"13/02/2024", linkfile.MonthFirst, "is not a date under --date-order mdy"},
		{"2024-02-30", "", "is not a date"},
		{"2024-01-31 14:30 CST", "", "is not a date"},
	} {
		options := linkfile.Options{Zone: time.FixedZone("", 2*3600), DateOrder: test.order}
		actual := describeFile(fmt.Sprintf("key,url,created\nk,u,%q\n", test.text), options)
		if len(actual) != 1 || !strings.Contains(actual[0], test.expected) {
			t.Errorf("%s reads as %q, expected %s", test.text, actual, test.expected)
		}
	}
}

func TestReaderReportsAssumptionsOnce(t *testing.T) {
	var notes []string
	options := linkfile.Options{Note: func(note string) { notes = append(notes, note) }}
	describeFile("name,url,created\na,u,2024-01-01\nb,u,2024-01-02\n", options)
	expected := []string{
		"Columns: url, createdAt=created.", "These columns are not imported: name.",
		"No column is named", "Times without a zone",
	}
	if !slices.EqualFunc(notes, expected, strings.HasPrefix) {
		t.Errorf("notes are %q, expected the prefixes %q", notes, expected)
	}
}

// FuzzReader also checks that every row can be written to a rejects file, and that the file contains no formula.
func FuzzReader(f *testing.F) {
	for _, file := range slices.Concat(exportCases, syntaxCases) {
		f.Add(file.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		reader, err := linkfile.NewReader(strings.NewReader(text), linkfile.Options{})
		if err != nil {
			return
		}
		var out strings.Builder
		rejects, _ := reader.Rejects(&out)
		isTable := out.Len() > 0
		previousLine := 0
		for {
			row, err := reader.Next()
			if err != nil {
				break
			}
			if row.Line <= previousLine || (row.Err == nil) == (len(row.Entries) == 0) {
				t.Fatalf("row is %+v, expected a line after %d and either entries or an error", row, previousLine)
			}
			previousLine = row.Line
			testutil.RequireNoError(t, rejects.Write(row, "=why"))
		}
		if isTable {
			checkNoFormula(t, out.String())
		}
	})
}

func BenchmarkReader(b *testing.B) {
	header, row, _ := strings.Cut(exportCases[0].text, "\n")
	text := header + "\n" + strings.Repeat(row, 5000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		reader, err := linkfile.NewReader(strings.NewReader(text), linkfile.Options{})
		for err == nil {
			_, err = reader.Next()
		}
	}
}
