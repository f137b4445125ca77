package visitor

import (
	"fmt"
	"sync"

	"github.com/ua-parser/uap-go/uaparser"
)

// spiderFamily is the device family that uap-core gives to crawlers.
const spiderFamily = "Spider"

// loadUAParser compiles over a thousand regular expressions, so it runs on first
// use and not at program start. The parser's own cache is minimal, because
// Parser caches the results.
var loadUAParser = sync.OnceValue(func() *uaparser.Parser {
	parser, err := uaparser.New(uaparser.WithCacheSize(1))
	if err != nil {
		panic(fmt.Errorf("load the definitions embedded in uap-go: %w", err))
	}
	return parser
})

// isKnownSpider reports whether uap-core lists header as a crawler's. A call
// takes milliseconds, so it is made only for ClassUnrecognized.
func isKnownSpider(header []byte) bool {
	return loadUAParser().ParseDevice(string(header)).Family == spiderFamily
}
