package domain

import "strings"

// WWWPrefix before a custom domain's host forms an alias, which serves that domain's links.
const WWWPrefix = "www."

// resolveWWWAlias returns the custom domain, possibly a removed one, of which host
// is the www. alias. It does not allocate.
func (r *Registry) resolveWWWAlias(host string) (parent Domain, isAlias bool) {
	parentHost, hasPrefix := strings.CutPrefix(host, WWWPrefix)
	if !hasPrefix || parentHost == "" || r.isRegistered(host) {
		return Domain{}, false
	}
	return r.table.Get(parentHost)
}

// isRegistered reports whether host is that of base_url or has its own table entry.
// The entry of a removed domain counts: its keys must not resolve on another domain.
func (r *Registry) isRegistered(host string) bool {
	_, exists := r.table.Get(host)
	return exists || host == r.base.Host
}

// ResolveHost returns the custom domain of which host is the www. alias, or else host.
func (r *Registry) ResolveHost(host string) string {
	if parent, isAlias := r.resolveWWWAlias(host); isAlias {
		return parent.Host
	}
	return host
}
