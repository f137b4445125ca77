package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"

	whatwg "github.com/nlnwa/whatwg-url/url"
)

// FormatURL returns the URL of one of the node's addresses, or "" if the address
// is invalid or has port 0.
func (c *Config) FormatURL(address string) string {
	host, port, err := splitAddress(address)
	if err != nil || port == 0 {
		return ""
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	scheme := "http://"
	if c.TLS.Enabled() {
		scheme = "https://"
	}
	base, _ := parseOrigin(scheme + net.JoinHostPort(host, strconv.Itoa(port)))
	return base
}

// normalizeAddresses validates the listen addresses, and normalizes BaseURL or derives it from Listen.
func (c *Config) normalizeAddresses() error {
	_, port, err := splitAddress(c.Listen)
	if err != nil {
		return fmt.Errorf("listen: %w", err)
	}
	if c.APIListen != "" {
		if _, _, err := splitAddress(c.APIListen); err != nil {
			return fmt.Errorf("api_listen: %w", err)
		}
		if c.APIListen == c.Listen && port != 0 {
			return errors.New("api_listen must differ from listen; leave it out to serve everything on one address")
		}
	}
	if c.BaseURL == "" {
		c.BaseURL = c.FormatURL(c.Listen)
		if c.BaseURL == "" && port != 0 {
			return fmt.Errorf("base_url must be set, since no URL can be derived from listen = %q", c.Listen)
		}
		return nil
	}
	base, ok := parseOrigin(c.BaseURL)
	if !ok {
		return errors.New(`base_url must be http:// or https:// and a host with nothing after it, ` +
			`such as "https://sho.example"`)
	}
	c.BaseURL = base
	return nil
}

func splitAddress(address string) (host string, port int, err error) {
	host, portText, splitErr := net.SplitHostPort(address)
	parsedPort, err := strconv.ParseUint(portText, 10, 16)
	if splitErr != nil || err != nil {
		return "", 0, fmt.Errorf(`%q is not an address such as "127.0.0.1:8080" or ":8080"`, address)
	}
	return host, int(parsedPort), nil
}

// parseOrigin returns url as a browser normalizes it, and whether it is only an HTTP(S) scheme and a host.
func parseOrigin(url string) (string, bool) {
	parsed, err := whatwg.Parse(url)
	if err != nil || !slices.Contains([]string{"http", "https"}, parsed.Scheme()) {
		return "", false
	}
	base := parsed.Scheme() + "://" + parsed.Host()
	return base, parsed.Href(false) == base+"/"
}

// proxyNetwork is a prefix that can also be written as one address.
type proxyNetwork struct{ prefix netip.Prefix }

func (n *proxyNetwork) UnmarshalText(text []byte) error {
	if address, err := netip.ParseAddr(string(text)); err == nil {
		n.prefix = netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen())
		return nil
	}
	prefix, err := netip.ParsePrefix(string(text))
	if err != nil {
		return fmt.Errorf(`%q is not an address or a network, such as "10.0.0.7" or "10.0.0.0/8"`, text)
	}
	n.prefix = prefix.Masked()
	return nil
}
