package bench

import (
	"fmt"
	"math/rand/v2"
	"sync"
)

const navigationHeaders = "Accept: text/html,application/xhtml+xml,application/xml;q=0.9," +
	"image/avif,image/webp,*/*;q=0.8\r\n" +
	"Accept-Language: en-US,en;q=0.9\r\n" +
	"Accept-Encoding: gzip, deflate, br, zstd\r\n" +
	"Upgrade-Insecure-Requests: 1\r\n" +
	"Sec-Fetch-Dest: document\r\n" +
	"Sec-Fetch-Mode: navigate\r\n" +
	"Sec-Fetch-Site: cross-site\r\n"

var userAgentFormats = []string{
	"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/%d.0.0.0 Safari/537.36",
	"Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/%d.0.0.0 Mobile Safari/537.36",
	"Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) " +
		"Version/17.5 Mobile/15E%d Safari/604.1",
	"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/605.1.15 (KHTML, like Gecko) " +
		"Version/17.%d Safari/605.1.15",
	"Mozilla/5.0 (X11; Linux x86_64; rv:%[1]d.0) Gecko/20100101 Firefox/%[1]d.0",
	"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) " +
		"Chrome/%[1]d.0.0.0 Safari/537.36 Edg/%[1]d.0.0.0",
	"Mozilla/5.0 (iPad; CPU OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) " +
		"Version/17.5 Mobile/15E%d Safari/604.1",
	"Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; Googlebot/2.1; " +
		"+http://www.google.com/bot.html) Chrome/%d.0.0.0",
}

const (
	visitorCount      = 4096
	userAgentCount    = 512
	referrerHostCount = 1000
	// newestBrowserVersion is counted down to derive distinct user agents from each format.
	newestBrowserVersion = 140
)

// getVisitorHeaders returns a block of request headers for each simulated visitor. User agents and
// referrers are Zipf-distributed among them. A load that is not Varied uses only the first block.
var getVisitorHeaders = sync.OnceValue(func() []string {
	random := rand.New(rand.NewPCG(3, 4))
	agentDistribution := newZipf(userAgentCount)
	referrerDistribution := newZipf(referrerHostCount)
	headers := make([]string, visitorCount)
	var agentRank, referrerRank int
	for i := range headers {
		format := userAgentFormats[agentRank%len(userAgentFormats)]
		userAgent := fmt.Sprintf(format, newestBrowserVersion-agentRank/len(userAgentFormats))
		headers[i] = fmt.Sprintf("User-Agent: %s\r\n%sReferer: https://site%d.example.com/\r\n",
			userAgent, navigationHeaders, referrerRank)
		agentRank = agentDistribution.sampleRank(random)
		referrerRank = referrerDistribution.sampleRank(random)
	}
	return headers
})
