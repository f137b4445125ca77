package pastebody

import (
	"io"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json"

	"terse/internal/problem"
)

// isBodyRejected also checks that the result is independent of read sizes, and that an accepted body is unchanged.
func isBodyRejected(t *testing.T, body string) bool {
	t.Helper()
	text, err := io.ReadAll(RejectAccessFields(strings.NewReader(body)))
	_, bytewiseErr := io.ReadAll(RejectAccessFields(iotest.OneByteReader(strings.NewReader(body))))
	if (err == nil) != (bytewiseErr == nil) {
		t.Fatalf("body %.60q: error %v in large reads, but %v in one-byte reads", body, err, bytewiseErr)
	}
	if err == nil && string(text) != body {
		t.Fatalf("body %.60q was read as %.60q", body, text)
	}
	return problem.KindOf(err) == problem.Unsupported
}

func TestRejectAccessFieldsRejectsOptions(t *testing.T) {
	padding := strings.Repeat("some text ", 32<<10)
	for name, body := range map[string]string{
		"form":                     "text=hi&visibility=private",
		"form from echo":           "text=hi&password=x\n",
		"form option first":        "burn=true&text=two\nlines\n",
		"form option alone":        "visibility=private",
		"form option without =":    "text=hi&burn",
		"form expiry":              "text=hi&expiresIn=1h",
		"form escaped name":        "text=hi&%76isibility=private",
		"form capitalized name":    "text=hi&Password=two words",
		"form between long values": "text=" + padding + "\nend&password=x&title=a\nb",
		"file and then option":     "line 1\nline 2&password=x&title=a",
		"option between files":     "line 1\n&burn=1&line 2\nline 3\n",
		"URL and then option":      "see\nhttps://example.com/?a=1&password=two words",
		"form with URL from echo":  "text=https://example.com/?a=1&burn=1\n",
		"question mark in value":   "line 1\nline 2&password=why?\n",
		"URL between files":        "a?\n&title=why?&burn=1&line 2\n",
		"JSON":                     `{"content":"s","visibility":"private"}`,
		"JSON after long value":    `{"content":"` + padding + `","burn":true}`,
		"JSON indented with BOM":   byteOrderMark + "{\n  \"password\" : \"x\"\n}\n",
		"JSON nested":              `[{"content":"s","options":{"password":"x"}}]`,
		"JSON escaped name":        `{"\u0070assword":"x"}`,
		"JSON unescaped content":   "{\"content\":\"5\" disk\n\",\"burn\":true}",
		"JSON from cmd.exe":        `'{content:s,visibility:private}'`,
		"JSON with single quotes":  `{'content': 's', 'burn': True}`,
		"multipart":                "--b\r\nContent-Disposition: form-data; name=\"password\"\r\n\r\nx\r\n--b--\r\n",
	} {
		if !isBodyRejected(t, body) {
			t.Errorf("%s: body %.60q was accepted, expected a rejection", name, body)
		}
	}
}

func TestRejectAccessFieldsAcceptsOrdinaryText(t *testing.T) {
	randomBytes := make([]byte, 600<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(randomBytes)
	for name, body := range map[string]string{
		"empty":                "",
		"prose":                "Set visibility=private, or burn & forget the password: x\n",
		"single word":          "burn",
		"form without options": "a=b&old_password=c&burner=d",
		"environment file":     "password=x\nvisibility=private\n",
		"log with URLs":        "GET /login?user=a&password=x&next=/ 200\nGET / 200\n",
		"log ending with URL":  "GET / 200\nGET /repos?page=2&visibility=all 200\n",
		"logfmt with URL":      "time=1\ntime=2 url=/repos?page=2&visibility=all&sort=name\ntime=3\n",
		"environment with URL": "PORT=1\nDATABASE_URL=mysql://db/app?user=a&password=b\n",
		"log with JSON":        "[INFO] sent {\"password\":\"x\"}\n",
		"CSS":                  "a{visibility:hidden}",
		"JSON":                 `{"name":"password","tags":["a","burn"],"expiresAt":1}`,
		"JSON in a string":     `{"body":"{\"a\":1,\"password\":\"x\"}","css":"a{visibility:hidden}"}`,
		"diff":                 "--- a\n+++ b\n+Content-Disposition: form-data; name=\"password\"\n",
		"binary":               string(randomBytes),
	} {
		if isBodyRejected(t, body) {
			t.Errorf("%s: body %.60q was rejected, expected it to be accepted", name, body)
		}
	}
}

func FuzzRejectAccessFields(f *testing.F) {
	f.Add("a=b&c\n{\"d\":1}")
	f.Add("--b\r\n\"\\")
	f.Fuzz(func(t *testing.T, text string) {
		isBodyRejected(t, text)
		object, err := json.Marshal(map[string]string{"content": strings.ToValidUTF8(text, ""), "password": "x"})
		if err != nil {
			t.Fatal(err)
		}
		for _, body := range []string{string(object), text + "&password=x", "burn=1&" + text} {
			if !isBodyRejected(t, body) {
				t.Fatalf("body %q was accepted, expected a rejection", body)
			}
		}
		if body := "text=" + url.QueryEscape(text); isBodyRejected(t, body) {
			t.Fatalf("body %q was rejected, expected it to be accepted", body)
		}
	})
}

func BenchmarkRejectAccessFields(b *testing.B) {
	for name, line := range map[string]string{
		"log":  "2030-01-01T10:00:00Z GET /search?q=shortener&page=2 200 in 12 ms\n",
		"JSON": `{"time":"2030-01-01T10:00:00Z","path":"/search","status":200}` + "\n",
	} {
		body := strings.Repeat(line, 16<<10)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				if _, err := io.Copy(io.Discard, RejectAccessFields(strings.NewReader(body))); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
