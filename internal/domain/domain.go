// Package domain is the registry of the hosts that serve links: the default domain,
// which is the host of base_url and is stored as the empty string, and custom domains.
package domain

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/net/idna"

	"terse/internal/audit"
	"terse/internal/auth"
	"terse/internal/destination"
	"terse/internal/problem"
	"terse/shard/control"
)

// allOwners in Domain.Owners grants the domain to every owner.
const allOwners = "*"

// maxHostLength is the limit of DNS.
const maxHostLength = 253

// A Domain is a host that serves redirects.
type Domain struct {
	Host    string `json:"host"`
	Default bool   `json:"default,omitzero"`
	// Owners may create links on it. Admins always may.
	Owners []string `json:"owners"`
	// RootURL is the redirect target of "/".
	RootURL string `json:"rootUrl,omitzero"`
	// NotFoundURL is the redirect target of unknown keys.
	NotFoundURL string `json:"notFoundUrl,omitzero"`
	// FallbackURL is a previous service. Unknown keys redirect to it with their path appended.
	FallbackURL string `json:"fallbackUrl,omitzero"`
	// Removed keeps the host's old links from resolving on the default domain.
	Removed bool `json:"removed,omitzero"`
}

// A Registry holds every domain in memory. A control table replicates it to every node.
type Registry struct {
	table   *control.Table[Domain]
	trail   *audit.Trail
	baseURL string
	scheme  string
	// portSuffix is the ":8080" of baseURL, or empty if baseURL has no port.
	portSuffix string
	base       destination.Destination
}

var webSchemes = []string{"http", "https"}

// New returns the Registry of a service at baseURL. Call it before node.Start.
func New(node *control.Node, trail *audit.Trail, baseURL string) (*Registry, error) {
	base, err := destination.Normalize(baseURL, webSchemes)
	if err != nil {
		return nil, fmt.Errorf("base_url: %w", err)
	}
	parsed, err := url.Parse(baseURL)
	if err != nil {
		return nil, fmt.Errorf("base_url: %w", err)
	}
	table := control.NewTable[Domain](node, "domains")
	registry := &Registry{table: table, trail: trail, baseURL: baseURL, scheme: parsed.Scheme, base: base}
	if port := parsed.Port(); port != "" {
		registry.portSuffix = ":" + port
	}
	return registry, nil
}

// ValidateBaseURL rejects a base URL on a host that was added as a custom domain. Its short
// URLs would resolve to the default domain's links, which anyone may create. Call it
// after node.Start.
func (r *Registry) ValidateBaseURL() error {
	if _, isCustom := r.table.Get(r.base.Host); isCustom {
		return fmt.Errorf("base_url is on %s, which was added as a custom domain and keeps keys of its own; "+
			"give base_url another host", r.base.Host)
	}
	return nil
}

// GetOrigin returns the prefix of short URLs on host. The scheme and the port are those of base_url.
func (r *Registry) GetOrigin(host string) string {
	if host == "" {
		return r.baseURL
	}
	return r.scheme + "://" + host + r.portSuffix
}

// CanonicalizeHost returns the canonical name of the domain whose links rawHost serves.
// rawHost may have a port, and may be a www. alias.
func (r *Registry) CanonicalizeHost(rawHost string) (string, error) {
	host, err := r.parseHost("domain", rawHost)
	return r.ResolveHost(host), err
}

// parseHost returns rawHost in lower-case ASCII without a port, or "" for the default domain.
// An error names field.
func (r *Registry) parseHost(field, rawHost string) (string, error) {
	if rawHost == "" {
		return "", nil
	}
	host := rawHost
	if withoutPort, _, err := net.SplitHostPort(host); err == nil && !strings.Contains(host, "/") {
		host = withoutPort
	}
	host = strings.TrimSuffix(host, ".")
	if strings.Trim(host, "[]") == r.base.Host {
		return "", nil
	}
	host, err := idna.Lookup.ToASCII(host)
	switch {
	case err != nil || len(host) > maxHostLength || slices.Contains(strings.Split(host, "."), ""):
		return "", problem.NewFieldError(field, "%.300q is not a host name such as go.example.com", rawHost)
	case host == r.base.Host:
		return "", nil
	}
	return host, nil
}

// RequireGrant returns the canonical form of rawHost, or an error unless principal may create links on it.
func (r *Registry) RequireGrant(principal auth.Principal, rawHost string) (string, error) {
	host, err := r.parseHost("domain", rawHost)
	if err != nil || host == "" {
		return "", err
	}
	// An import of two domains' links must not merge them because one was not added.
	if parent, isAlias := r.resolveWWWAlias(host); isAlias && !parent.Removed {
		return "", problem.NewFieldError("domain",
			"%s is an alias of %s and has no links of its own; use the domain %[2]s", host, parent.Host)
	}
	domain, exists := r.table.Get(host)
	switch {
	case !exists || domain.Removed:
		return "", problem.NewFieldError("domain",
			"the domain %s is not served here; an admin can add it with: terse domains add %s", host, host)
	case !domain.isGrantedTo(principal):
		return "", problem.New(problem.Forbidden,
			"the domain %s is not granted to %s", host, principal.Owner).WithField("domain")
	}
	return host, nil
}

func (d Domain) isGrantedTo(principal auth.Principal) bool {
	return principal.IsAdmin() || slices.Contains(d.Owners, principal.Owner) || slices.Contains(d.Owners, allOwners)
}

// FindByHostHeader returns the domain that a Host header selects. A host that was
// never added, and is not a www. alias, selects the default domain, whose Host is
// empty here. It allocates only for names that are not in lower case.
func (r *Registry) FindByHostHeader(header []byte) Domain {
	if r.table.Len() == 0 {
		return Domain{}
	}
	end := slices.Index(header, ':')
	if end < 0 {
		end = len(header)
	}
	host := strings.ToLower(strings.TrimSuffix(unsafe.String(unsafe.SliceData(header), end), "."))
	domain, isCustom := r.table.Get(host)
	if !isCustom {
		domain, isCustom = r.resolveWWWAlias(host)
	}
	if !isCustom || host == r.base.Host {
		domain, _ = r.table.Get("")
	}
	return domain
}

// FindByDestination returns the domain of this service that a URL is on, if any. A www. alias
// does not count, because DNS may point it at another site.
func (r *Registry) FindByDestination(url destination.Destination) (host string, isServed bool) {
	hasBasePort := url.Port == r.base.Port
	if url.Host == r.base.Host || hasBasePort && isLoopback(url.Host) && isLoopback(r.base.Host) {
		return "", hasBasePort || isDefaultWebPort(url.Port) && isDefaultWebPort(r.base.Port)
	}
	domain, exists := r.table.Get(url.Host)
	return url.Host, exists && url.Host != "" && !domain.Removed && (hasBasePort || isDefaultWebPort(url.Port))
}

func isDefaultWebPort(port int) bool { return port == 80 || port == 443 }

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}
