package pastebody

import (
	"io"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"terse/internal/paste"
	"terse/internal/problem"
	"terse/internal/testutil"
)

func parseWholeBody(body string) (string, paste.Options, error) {
	request, err := ParseJSON(strings.NewReader(body))
	if err != nil {
		return "", paste.Options{}, err
	}
	text, err := io.ReadAll(request.Text)
	if err == nil {
		err = request.Trailer(&request.Options)
	}
	return string(text), request.Options, err
}

func TestParseJSONReadsTextAndOptions(t *testing.T) {
	const body = ` {"title":"\"text\":", "t\u0065xt" : "a\r\nb\n\ud83d\ude00", "visibility":"private"} `
	const expectedText = "a\r\nb\n😀"
	expectedOptions := paste.Options{Title: `"text":`, Visibility: paste.Private}
	text, options, err := parseWholeBody(body)
	testutil.RequireNoError(t, err)
	if text != expectedText || options != expectedOptions {
		t.Errorf("parsed %q and %+v, expected %q and %+v", text, options, expectedText, expectedOptions)
	}
}

func TestParseJSONRejectsInvalidBodies(t *testing.T) {
	longTitle := `"title":"` + strings.Repeat("a", MaxEnvelopeSize) + `"`
	for body, expected := range map[string]string{
		``:                                    "string named text",
		`[]`:                                  "string named text",
		`{}`:                                  "string named text",
		`{"text":7}`:                          "string named text",
		`{"text":"a`:                          "ends inside",
		`{"text":"\ud83d"}`:                   "not a valid JSON string",
		"{\"text\":\"\xff\"}":                 "raw body",
		`{"text":"a","text":"b"}`:             "duplicate",
		`{"text":"a"} x`:                      "malformed JSON",
		`{"text":"a","Visibility":"private"}`: `"Visibility" is not a field`,
		`{"text":"a","burn":"yes"}`:           "burn",
		`{"text":"a","expiresIn":"soon"}`:     "must be a duration",
		`{` + longTitle + `,"text":"a"}`:      "limited to",
		`{"text":"a",` + longTitle + `}`:      "limited to",
	} {
		_, _, err := parseWholeBody(body)
		if problem.KindOf(err) == 0 || !strings.Contains(err.Error(), expected) {
			t.Errorf("body %.40q: error %v, expected a problem that contains %q", body, err, expected)
		}
	}
}

// FuzzJSONText compares the streaming decoder with the library, which decodes
// the whole string at once. They must agree wherever a segment ends.
func FuzzJSONText(f *testing.F) {
	const paddingLength = 4080 // just short of bufio's default buffer size
	for _, unit := range []string{`\ud83d\ude00`, `😀é`, `\\\"`, `\u00e9\n`, `\ud83dx`, "\x80", `\u12"`, "\n"} {
		for shift := range uint8(surrogatePairLength + 2) {
			f.Add(unit, shift)
		}
	}
	f.Fuzz(func(t *testing.T, unit string, shift uint8) {
		body := `{"text":"` + strings.Repeat("a", paddingLength+int(shift)) + strings.Repeat(unit, 5) + `"}`
		var expected struct {
			paste.Options
			Text string `json:"text"`
		}
		expectedErr := json.Unmarshal([]byte(body), &expected, json.RejectUnknownMembers(true))
		text, _, err := parseWholeBody(body)
		if (err == nil) != (expectedErr == nil) || err == nil && text != expected.Text {
			t.Fatalf("parsed %d bytes with error %v, expected %d with error %v",
				len(text), err, len(expected.Text), expectedErr)
		}
	})
}

func TestResemblesJSON(t *testing.T) {
	longBody := `{"visibility":"private","text":"` + strings.Repeat("a", MaxEnvelopeSize)
	for prefix, expected := range map[string]bool{
		`{"text":"a"}`:                   true,
		"\n {\"a\":[1],\"text\":null}\n": true,
		longBody[:MaxEnvelopeSize]:       true,
		``:                               false,
		`text`:                           false,
		`{"a":{"text":1}}`:               false,
		`{"text":"a"`:                    false,
		"{\"text\":1}\n{\"text\":2}":     false,
	} {
		if actual := ResemblesJSON([]byte(prefix)); actual != expected {
			t.Errorf("ResemblesJSON(%.40q) = %v, expected %v", prefix, actual, expected)
		}
	}
}

func BenchmarkParseJSON(b *testing.B) {
	quoted, err := jsontext.AppendQuote(nil, strings.Repeat("\tif err := f(\"é\"); err != nil {\n", 30_000))
	testutil.RequireNoError(b, err)
	body := `{"text":` + string(quoted) + `}`
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		request, err := ParseJSON(strings.NewReader(body))
		testutil.RequireNoError(b, err)
		_, err = io.Copy(io.Discard, request.Text)
		testutil.RequireNoError(b, err)
	}
}
