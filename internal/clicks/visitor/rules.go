package visitor

import (
	"slices"
	"strings"
)

// A Class says what kind of program sent a User-Agent header.
type Class uint8

const (
	// ClassUnrecognized may be a person's: a native app, or a browser with
	// product tokens that the rules do not know, such as many in-app web views.
	ClassUnrecognized Class = iota
	// ClassAbsent is a request with no User-Agent.
	ClassAbsent
	// ClassBrowser is a browser that has only known product tokens.
	ClassBrowser
	// ClassTool is a general-purpose HTTP client, such as curl, under its default name.
	ClassTool
	// ClassBot is a crawler, link previewer, scanner, monitor or automated browser.
	ClassBot
)

// All strings in these lists are lower case.
var (
	// botKeywords describe what an automated client does, or name an automation framework.
	botKeywords = strings.Fields(`crawl spider scrap preview unfurl embed fetch scan monitor check verif validat
		inspect synthetic archiv index favicon thumbnail screenshot uptime proxy -agent headless phantomjs selenium
		playwright puppeteer lighthouse ms-office google- -google`)
	// contactMarkers start the URL or e-mail address that a crawler's operator publishes.
	contactMarkers = strings.Fields(`http: https: www. mailto:`)

	// browserPrefixes start the header of a graphical browser.
	browserPrefixes = strings.Fields(`mozilla/ opera/`)
	// engineMarkers name rendering engines.
	engineMarkers = strings.Fields(`applewebkit gecko trident/ presto/ msie khtml`)
	// platformMarkers name operating systems and kinds of device.
	platformMarkers = strings.Fields(`windows macintosh linux x11 android iphone ipad ipod mobile phone tablet
		bb10 playbook playstation nintendo tv bsd haiku fuchsia symbian webos`)
	// handsetMarkers occur in the headers of mobile apps and feature phones.
	handsetMarkers = strings.Fields(`cfnetwork/ dalvik/ android iphone ipad midp ucweb/ ucbrowser [fban/`)

	// browserProducts are the product tokens of browsers, outside parentheses.
	browserProducts = newWordSet(`mozilla applewebkit gecko like version mobile safari chrome chromium crios
		firefox fxios focus klar edg edge edga edgios opera opr opt opx opios presto samsungbrowser vivaldi
		brave duckduckgo ddg yabrowser yowser sa ucbrowser huaweibrowser hmscore xiaomi whale silk gsa
		ubuntu fedora seamonkey waterfox librewolf palemoon goanna epiphany`)
	// inAppMarkers identify in-app web views that append free-form text to a browser's header.
	inAppMarkers = []string{
		"[fban/", "[fb_iab/", " instagram ", "bytedancewebview/", " micromessenger/", " line/", " twitter for ",
		"[linkedinapp]", " snapchat/", "[pinterest/",
	}
	// previewerPrefixes start the headers with which messengers fetch previews from the sender's phone.
	previewerPrefixes = strings.Fields(`whatsapp viber`)
	// textBrowsers are browsers whose header does not start with one of browserPrefixes.
	textBrowsers = newWordSet(`lynx links elinks w3m dillo netsurf`)
	// httpTools are the first product tokens of HTTP libraries, download tools and media players.
	httpTools = newWordSet(`curl libcurl pycurl wget wget2 httpie xh aria2 axel hurl postmanruntime insomnia
		bruno-runtime python python-requests python-urllib python-urllib3 python-httpx go-http-client fasthttp
		go-resty java java-http-client apache-httpclient okhttp ahc jetty jersey reactornetty ktor-client
		node node-fetch undici axios got deno bun ruby faraday rest-client http.rb guzzlehttp php libwww-perl
		http-tiny dart reqwest ureq restsharp hackney git pip npm homebrew vlc mpv libmpv lavf applecoremedia
		k6 apachebench terse`)
)

func newWordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// Classify applies the general rules to the first maxHeaderLength bytes of a
// User-Agent header, in time linear in their number. The rules describe what
// browsers and HTTP tools send, so a crawler needs no entry to be recognized.
func Classify(header []byte) Class {
	text := strings.ToLower(strings.TrimSpace(string(truncateHeader(header))))
	if text == "" {
		return ClassAbsent
	}
	product := getProductName(text)
	switch {
	case httpTools[product]:
		return classifyTool(product, text[len(product):])
	case hasBotKeyword(removeDeviceModel(text)) || hasContactAddress(text):
		return ClassBot
	case textBrowsers[product]:
		return ClassBrowser
	case hasAnyPrefix(text, browserPrefixes):
		return classifyBrowser(text)
	case containsAny(text, handsetMarkers):
		return ClassUnrecognized
	}
	return ClassBot
}

// classifyTool tells a library's default header from that of a bot that names
// itself after the library. A default header may link to the library's repository.
func classifyTool(product, details string) Class {
	linksToRepository := strings.HasSuffix(details, "/"+product+")")
	if !linksToRepository && (hasBotKeyword(details) || hasContactAddress(details)) {
		return ClassBot
	}
	return ClassTool
}

// classifyBrowser classifies a header that starts with one of browserPrefixes.
func classifyBrowser(text string) Class {
	// Of browsers in use, only Internet Explorer and Konqueror say "compatible".
	claimsCompatibility := strings.Contains(text, "compatible") &&
		!strings.Contains(text, "(compatible; msie ") && !strings.Contains(text, "(compatible; konqueror/")
	switch {
	case strings.Contains(text, "powershell/"):
		return ClassTool
	case claimsCompatibility || !containsAny(text, platformMarkers):
		return ClassBot
	case !containsAny(text, engineMarkers) && !containsAny(text, handsetMarkers):
		return ClassBot
	case containsAny(text, inAppMarkers):
		return ClassBrowser
	// Steam's chat fetches previews with the header of its embedded browser.
	case strings.Contains(text, "valve steam") || !hasOnlyBrowserProducts(text):
		return ClassUnrecognized
	}
	return ClassBrowser
}

func hasBotKeyword(text string) bool {
	// In-app web views repeat the phone's manufacturer outside the device model, and Cubot is one.
	return containsAny(text, botKeywords) || strings.Count(text, "bot") > strings.Count(text, "cubot") ||
		hasAnyPrefix(text, previewerPrefixes)
}

// removeDeviceModel drops the rest of the comment that names an Android version.
// It holds the model, which is any text that a manufacturer chose, such as "M bot 51".
func removeDeviceModel(text string) string {
	beforeVersion, fromVersion, isAndroid := strings.Cut(text, "; android ")
	if !isAndroid {
		return text
	}
	_, afterComment, _ := strings.Cut(fromVersion, ")")
	return beforeVersion + afterComment
}

func hasContactAddress(text string) bool {
	_, afterAt, _ := strings.Cut(text, "@")
	// Apps also write "@" before a number, as in the screen scale "@3.0x".
	isMailAddress := afterAt != "" && afterAt[0] >= 'a' && strings.Contains(afterAt, ".")
	return isMailAddress || containsAny(text, contactMarkers)
}

// hasOnlyBrowserProducts reports whether every product token outside parentheses is in browserProducts.
func hasOnlyBrowserProducts(text string) bool {
	depth := 0
	products := strings.Map(func(r rune) rune {
		switch {
		case r == '(':
			depth++
		case r == ')' && depth > 0:
			depth--
		case depth == 0:
			return r
		}
		return ' '
	}, text)
	for token := range strings.FieldsSeq(products) {
		if !browserProducts[getProductName(token)] {
			return false
		}
	}
	return true
}

// getProductName returns the name in text's first product token, such as "curl" in "curl/8.5.0".
func getProductName(text string) string {
	if end := strings.IndexAny(text, "/ "); end >= 0 {
		return text[:end]
	}
	return text
}

func containsAny(text string, markers []string) bool {
	return slices.ContainsFunc(markers, func(marker string) bool { return strings.Contains(text, marker) })
}

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
