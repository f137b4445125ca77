package request

import (
	"bytes"
	"net/netip"
	"testing"
)

// findClient returns the client behind the trusted proxy 10.0.0.1. header holds
// the X-Forwarded-For lines, separated by line feeds.
func findClient(header string) string {
	proxies := TrustedProxies{netip.MustParsePrefix("10.0.0.0/8")}
	lines := bytes.Split([]byte(header), []byte("\n"))
	return proxies.findForwardedClient(lines, netip.MustParseAddr("10.0.0.1")).String()
}

func expectClients(t *testing.T, expectedByHeader map[string]string) {
	t.Helper()
	for header, expected := range expectedByHeader {
		if actual := findClient(header); actual != expected {
			t.Errorf("client of %q = %s, expected %s", header, actual, expected)
		}
	}
}

func TestFindForwardedClientParsesHopFormats(t *testing.T) {
	expectClients(t, map[string]string{
		"198.51.100.7:50123":               "198.51.100.7",
		"198.51.100.7:50123, 10.0.0.2:443": "198.51.100.7",
		"[2001:db8::1]:443":                "2001:db8::1",
		"[2001:db8::1]":                    "2001:db8::1",
		`"[2001:db8::1]:443"`:              "2001:db8::1",
		"2001:db8::1:443":                  "2001:db8::1:443",
		"2001:db8::1:50123":                "2001:db8::1",
		"::ffff:198.51.100.7:50123":        "198.51.100.7",
		"fe80::1%eth0":                     "fe80::1",
		"198.51.100.7, , 10.0.0.2,":        "198.51.100.7",
		"198.51.100.7, unknown, 10.0.0.2":  "10.0.0.2",
		"198.51.100.7, host.example:80":    "10.0.0.1",
	})
}

func TestFindForwardedClientReturnsLastUntrustedHop(t *testing.T) {
	expectClients(t, map[string]string{
		"":                                  "10.0.0.1",
		"198.51.100.1, 192.0.2.1, 10.0.0.2": "192.0.2.1",
		"192.0.2.1\n::ffff:10.0.0.2":        "192.0.2.1",
		"192.0.2.1, junk":                   "10.0.0.1",
	})
}

func FuzzFindForwardedClientIgnoresForgedHops(f *testing.F) {
	for _, seed := range []string{"", ",,", "10.0.0.2, ::ffff:198.51.100.1", "fe80::1%eth0,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, forged string) {
		findClient(forged) // must not panic
		expectClients(t, map[string]string{forged + "\n" + forged + ", 192.0.2.1, 10.0.0.2": "192.0.2.1"})
	})
}
