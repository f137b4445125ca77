// Package visitor reduces a request to the attributes that statistics store: a
// classified user agent, a country and a referring host.
package visitor

import (
	"slices"
	"strings"

	"github.com/mileusna/useragent"
)

// Labels for a missing name.
const (
	Unknown = "unknown" // the request had no value, or it was dropped
	Other   = "other"   // the value has no label of its own
	Direct  = "direct"  // no referrer
)

// An Agent packs a browser, a system and a device, each as an index into a
// fixed list, so a visitor cannot create a new value. Zero is unknown in all three.
type Agent uint16

const (
	deviceBits  = 3
	systemBits  = 4
	browserBits = 7
	// AgentCount is the number of possible values.
	AgentCount = 1 << (browserBits + systemBits + deviceBits)
)

// Indexes into these lists are stored format: only append.
var (
	browsers = []string{
		Unknown, Other, useragent.Chrome, useragent.Safari, useragent.Firefox, useragent.Edge,
		useragent.SamsungBrowser, useragent.Opera, useragent.OperaMini, useragent.OperaTouch,
		useragent.Vivaldi, useragent.InternetExplorer, useragent.HeadlessChrome,
		"Android browser", "Huawei Browser", "Miui Browser", "YaBrowser", "UCBrowser", "DuckDuckGo", "Electron",
		useragent.FacebookApp, useragent.InstagramApp, useragent.TiktokApp,
		"curl", "Wget", "python-requests", "Go-http-client", "okhttp",
		useragent.Googlebot, useragent.GoogleAdsBot, useragent.Bingbot, useragent.Applebot, useragent.YandexBot,
		useragent.Twitterbot, useragent.FacebookExternalHit, "LinkedInBot", "Discordbot", "TelegramBot",
		"WhatsApp", "GPTBot", "ClaudeBot", "Bytespider",
	}
	systems = []string{
		Unknown, useragent.Windows, useragent.MacOS, useragent.IOS, useragent.Android, useragent.Linux,
		useragent.ChromeOS, useragent.FreeBSD, useragent.Harmony, useragent.WindowsPhone, useragent.BlackBerry,
	}
	devices = []string{Unknown, desktop: "desktop", mobile: "mobile", tablet: "tablet", bot: "bot"}
)

const (
	desktop = iota + 1
	mobile
	tablet
	bot
)

// Browser names the browser, tool or crawler.
func (a Agent) Browser() string { return getName(browsers, a>>(systemBits+deviceBits)) }

// System names the operating system.
func (a Agent) System() string { return getName(systems, a>>deviceBits%(1<<systemBits)) }

// Device names the kind of device.
func (a Agent) Device() string { return getName(devices, a%(1<<deviceBits)) }

// IsBot reports whether the agent is a known crawler or link preview.
func (a Agent) IsBot() bool { return a%(1<<deviceBits) == bot }

// AsBot returns the agent with the same browser and system, and the device "bot".
func (a Agent) AsBot() Agent { return a&^(1<<deviceBits-1) | bot }

func getName(names []string, index Agent) string {
	if int(index) >= len(names) {
		return Other // stored by a later version
	}
	return names[index]
}

// parseAgent reads the browser, system and device from header. class alone decides whether the device is a bot.
func parseAgent(header string, class Class) Agent {
	parsed := useragent.Parse(header)
	browser := slices.Index(browsers, parsed.Name)
	if browser < 0 {
		browser = slices.Index(browsers, Other)
	}
	system := max(0, slices.Index(systems, parsed.OS))
	agent := Agent(browser<<(systemBits+deviceBits) | system<<deviceBits | detectDevice(&parsed))
	if class == ClassBot {
		return agent.AsBot()
	}
	return agent
}

func detectDevice(parsed *useragent.UserAgent) int {
	contains := func(token string) bool { return strings.Contains(parsed.String, token) }
	switch {
	case parsed.Tablet, parsed.IsAndroid() && contains("Safari") && !contains("Mobile"):
		return tablet
	case parsed.Mobile:
		return mobile
	case parsed.Desktop:
		return desktop
	}
	return 0
}
