package visitor

import (
	"fmt"
	"strings"
	"testing"
)

const (
	windowsChrome = "Mozilla/5.0 (Windows NT 10.0; Win64; x64)" + webKit + "Chrome/131.0.0.0 Safari/537.36"
	iPhoneWebView = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 " +
		"(KHTML, like Gecko) Mobile/15E148"
	cubotWebView = "Mozilla/5.0 (Linux; Android 12; CUBOT KingKong 7 Build/SP1A.210812.016; wv)" + webKit +
		"Version/4.0 Chrome/120.0.6099.43 Mobile Safari/537.36"
	// spiderOnlyInLibrary has no keyword of the rules. It is WebPageTest's header.
	spiderOnlyInLibrary = windowsChrome + " PTST/240301.101010"
)

var headersByClass = map[Class][]string{
	ClassAbsent: {"", " "},
	ClassBrowser: {
		firefox, windowsChrome, windowsChrome + " Edg/131.0.0.0", windowsChrome + " OPR/115.0.0.0",
		iPhoneWebView, cubotWebView,
		"Mozilla/5.0 (Linux; Android 7.0; M bot 51)" + webKit + "Chrome/81.0.4044.138 Mobile Safari/537.36",
		"Mozilla/5.0 (Linux; Android 9; KFMAWI)" + webKit + "Silk/120.4.1 like Chrome/120.0.6099.230 Safari/537.36",
		"Mozilla/5.0 (Android 14; Mobile; rv:133.0) Gecko/133.0 Firefox/133.0",
		"Mozilla/5.0 (Windows NT 10.0; Trident/7.0; rv:11.0) like Gecko",
		"Opera/9.80 (Android; Opera Mini/36.2.2254/119.132; U; id) Presto/2.12.423 Version/12.16",
		"Lynx/2.9.0 libwww-FM/2.14 SSL-MM/1.4.1",
		cubotWebView + " Instagram 312.1.0.34.111 Android (31/12; 480dpi; 1080x2177; CUBOT; KingKong 7; mt6771; de_DE)",
		cubotWebView + " [FB_IAB/FB4A;FBAV/445.0.0.34.118;]",
		cubotWebView + " trill_320905 AppName/musical_ly ByteLocale/en BytedanceWebview/d8a21c6",
		iPhoneWebView + " [FBAN/FBIOS;FBAV/470.0.0.41.97;FBDV/iPhone15,2;FBSN/iOS]",
		iPhoneWebView + " MicroMessenger/8.0.49(0x18003131) NetType/WIFI Language/zh_CN",
		iPhoneWebView + " Safari Line/14.9.0",
		iPhoneWebView + " [LinkedInApp]/9.29.8962",
		iPhoneWebView + " Snapchat/12.91.0.36 (like Safari/8618.2.12.10.9, panda)",
	},
	ClassUnrecognized: {
		cubotWebView + " Telegram-Android/11.2.2 (Cubot KingKong 7; Android 12; SDK 31; AVERAGE)",
		iPhoneWebView + " NAVER(inapp; search; 2000; 12.6.1; 15PRO)",
		iPhoneWebView + " KAKAOTALK 10.8.3",
		windowsChrome + " Slack/4.41.97 Electron/33.2.0",
		"Notes/4.11 CFNetwork/1496.0.7 Darwin/23.5.0",
		"Mozilla/5.0 (Windows NT 10.0; Valve Steam FriendsUI)" + webKit + "Chrome/84.0.4147.105 Safari/537.36",
	},
	ClassTool: {
		"curl/8.5.0", "Wget/1.21.4", "HTTPie/3.2.2", "python-requests/2.32.3", "Python/3.12 aiohttp/3.9.5",
		"Go-http-client/2.0", "okhttp/4.12.0", "Java/21.0.2", "node", "PostmanRuntime/7.39.0",
		"node-fetch/1.0 (+https://github.com/bitinn/node-fetch)",
		"Mozilla/5.0 (Windows NT; Windows NT 10.0; en-US) WindowsPowerShell/5.1.19041.4522",
	},
	ClassBot: {
		"Discourse Forum Onebox v3.4.0", "meta-externalfetcher/1.1", "NameNobodyListed/1.0", "WhatsApp/2.24.1 Android",
		"Valve/Steam HTTP Client 1.0 (SteamChatURLLookup)", "Microsoft Office Word 2014", "Mozilla/5.0",
		"http.rb/5.1.1 (Mastodon/4.2.10; +https://social.example/)",
		"Mozilla/5.0 (compatible; NameNobodyListed/1.0)",
		cubotWebView + " ExampleBot/1.0", windowsChrome + " (ops@example.com)",
	},
}

func TestClassifyAgreesWithStatistics(t *testing.T) {
	for expected, headers := range headersByClass {
		for _, header := range headers {
			if class := Classify([]byte(header)); class != expected {
				t.Errorf("Classify(%q) = %d, expected %d", header, class, expected)
			}
			if isBot := NewParser().Parse([]byte(header)).IsBot(); isBot != (expected == ClassBot) {
				t.Errorf("Agent(%q).IsBot() = %t for class %d", header, isBot, expected)
			}
		}
	}
}

func TestParseRetriesSpiderCheckAfterRefill(t *testing.T) {
	parser := NewParser()
	for index := range spiderCheckBudget {
		if header := fmt.Append(nil, spiderOnlyInLibrary, index); !parser.Parse(header).IsBot() {
			t.Fatalf("Agent(%q) is not a bot within spiderCheckBudget", header)
		}
	}
	header := []byte(spiderOnlyInLibrary)
	if agent := parser.Parse(header); agent.Device() != "desktop" {
		t.Errorf("Agent past spiderCheckBudget = %q, expected the rules' result", formatAgent(agent))
	}
	parser.RefillBudgets()
	if _, deferred := parser.Lookup(header); deferred == nil || !parser.Parse(deferred).IsBot() {
		t.Error("the header was not checked again after Refill")
	}
	if agent, deferred := parser.Lookup(header); deferred != nil || !agent.IsBot() {
		t.Errorf("Lookup = %q, %q, expected a cached bot", formatAgent(agent), deferred)
	}
}

func TestLookupBoundsDeferredBytesWithoutAllocating(t *testing.T) {
	parser := NewParser()
	header := []byte(strings.Repeat("x", 30_000))
	deferredBytes := 0
	allocationCount := testing.AllocsPerRun(2*deferralBudget/maxHeaderLength, func() {
		_, deferred := parser.Lookup(header)
		deferredBytes += len(deferred)
	})
	if deferredBytes != deferralBudget || allocationCount != 0 {
		t.Errorf("Lookup deferred %d bytes with %v allocations a call, expected %d and 0",
			deferredBytes, allocationCount, deferralBudget)
	}
}

func FuzzClassifyReadsOnlyMaxHeader(f *testing.F) {
	for _, headers := range headersByClass {
		f.Add(headers[0])
	}
	f.Fuzz(func(t *testing.T, header string) {
		padded := header + strings.Repeat(" ", maxHeaderLength) + "bot"
		if class, expected := Classify([]byte(padded)), Classify([]byte(header)); class != expected {
			t.Errorf("Classify(%q) = %d, but %d with text after maxHeader", header, expected, class)
		}
	})
}

func BenchmarkClassify(b *testing.B) {
	header := []byte(windowsChrome)
	for b.Loop() {
		Classify(header)
	}
}

func BenchmarkIsKnownSpider(b *testing.B) {
	loadUAParser()
	for name, header := range map[string]string{
		"typical": cubotWebView,
		"longest": strings.Repeat("Mozilla/5.0 (Linux; Android 1; ", 16),
	} {
		b.Run(name, func(b *testing.B) {
			for index := 0; b.Loop(); index++ {
				isKnownSpider(fmt.Append(nil, header, index))
			}
		})
	}
}
