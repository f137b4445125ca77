package visitor

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

const (
	webKit  = " AppleWebKit/537.36 (KHTML, like Gecko) "
	firefox = "Mozilla/5.0 (X11; Ubuntu; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0"
)

var agentCases = []struct{ header, expected string }{
	{firefox, "Firefox Linux desktop"},
	{
		"Mozilla/5.0 (Windows NT 10.0; Win64; x64)" + webKit + "Chrome/131.0.0.0 Safari/537.36 Edg/131.0.0.0",
		"Edge Windows desktop",
	},
	{
		"Mozilla/5.0 (X11; CrOS x86_64 14541.0.0)" + webKit + "Chrome/131.0.0.0 Safari/537.36",
		"Chrome ChromeOS desktop",
	},
	{
		"Mozilla/5.0 (iPad; CPU OS 17_5 like Mac OS X)" + webKit + "CriOS/126.0.6478.54 Mobile/15E148 Safari/604.1",
		"Chrome iOS tablet",
	},
	{"Mozilla/5.0 (Linux; Android 10; K)" + webKit + "Chrome/131.0.0.0 Safari/537.36", "Chrome Android tablet"},
	{
		"Mozilla/5.0 (Linux; Android 10; CUBOT X30)" + webKit + "Chrome/120.0.0.0 Mobile Safari/537.36",
		"Chrome Android mobile",
	},
	{
		"Mozilla/5.0 (Linux; Android 14; SM-S918B)" + webKit +
			"SamsungBrowser/25.0 Chrome/121.0.0.0 Mobile Safari/537.36",
		"Samsung Browser Android mobile",
	},
	{
		"Mozilla/5.0 (X11; Linux x86_64)" + webKit + "HeadlessChrome/120.0.0.0 Safari/537.36",
		"Headless Chrome Linux bot",
	},
	{
		"Mozilla/5.0 (Macintosh)" + webKit +
			"Version/9.0.1 Safari/601.2.4 facebookexternalhit/1.1 Facebot Twitterbot/1.0",
		"Safari macOS bot",
	},
	{
		"Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/1.2; +https://openai.com/gptbot)",
		"GPTBot unknown bot",
	},
	{"Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)", "Bingbot unknown bot"},
	{"Mozilla/5.0 (Windows NT 6.1; WOW64) SkypeUriPreview Preview/0.5", "other Windows bot"},
	{"Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)", "other unknown bot"},
	{"TelegramBot (like TwitterBot)", "TelegramBot unknown bot"},
	{"WhatsApp/2.23.20.0 A", "WhatsApp unknown bot"},
	{"curl/8.5.0", "curl unknown unknown"},
	{"<script>alert(1)</script>", "other unknown bot"},
	{"", "unknown unknown unknown"},
}

func formatAgent(a Agent) string { return a.Browser() + " " + a.System() + " " + a.Device() }

func TestParseClassifiesAgents(t *testing.T) {
	parser := NewParser()
	for range 3 { // parsed, from probation, from protected
		for _, test := range agentCases {
			agent := parser.Parse([]byte(test.header))
			if formatAgent(agent) != test.expected || agent.IsBot() != strings.HasSuffix(test.expected, " bot") {
				t.Errorf("%q is %q, expected %q", test.header, formatAgent(agent), test.expected)
			}
		}
	}
}

func TestParseBudgetKeepsProtectedEntries(t *testing.T) {
	parser := NewParser()
	parser.Parse([]byte(firefox))
	protected := parser.Parse([]byte(firefox))
	for round := range 8 {
		parser.RefillBudgets()
		parsed := 0
		for i := range ParseBudget + 100 {
			if parser.Parse(fmt.Appendf(nil, "tool/%d.%d", round, i)) != 0 {
				parsed++
			}
		}
		if parsed != ParseBudget || parser.Parse([]byte(firefox)) != protected {
			t.Fatalf("%d parsed, and the protected agent is %q", parsed, formatAgent(parser.Parse([]byte(firefox))))
		}
	}
}

func TestGetHostLabel(t *testing.T) {
	for header, expected := range map[string]string{
		"":                                       Direct,
		"https://WWW.Example.com./a/b":           "www.example.com",
		"https://example.com?next=//a@b.example": "example.com",
		"http://user:secret@example.com:8080/":   "example.com",
		"android-app://com.google.android.gm/":   "com.google.android.gm",
		"https://xn--bcher-kva.example":          "xn--bcher-kva.example",
		"http://192.0.2.1/":                      Other,
		"http://[fe80::1]/":                      Other,
		"https://=cmd().example/":                Other,
		"https://":                               Other,
		"file:///notes.html":                     Other,
		"about:blank":                            Other,
		"https://" + strings.Repeat("a", 30_000): Other,
	} {
		if actual := GetHostLabel(ExtractAuthority([]byte(header))); actual != expected {
			t.Errorf("%.40q is %q, expected %q", header, actual, expected)
		}
	}
}

func TestParseCountry(t *testing.T) {
	for code, expected := range map[string]string{
		"AD": "AD", "zw": "ZW", "XK": "XK", "XX": Unknown, "ZZ": Unknown,
		"T1": Unknown, "@[": Unknown, "USA": Unknown, "": Unknown,
	} {
		if actual := ParseCountry([]byte(code)).String(); actual != expected {
			t.Errorf("%q is %q, expected %q", code, actual, expected)
		}
	}
}

func FuzzLabelsArePlainText(f *testing.F) {
	for _, test := range agentCases {
		f.Add([]byte(test.header))
	}
	f.Add([]byte("https://user@example.com:1/"))
	plain := regexp.MustCompile(`^[\w.][\w. -]{0,99}$`)
	f.Fuzz(func(t *testing.T, header []byte) {
		agent := parseAgent(string(header), Classify(header))
		labels := []string{formatAgent(agent), GetHostLabel(ExtractAuthority(header)), ParseCountry(header).String()}
		for _, label := range labels {
			if !plain.MatchString(label) || agent >= AgentCount {
				t.Errorf("%q gives %q", header, label)
			}
		}
	})
}
