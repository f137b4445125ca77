package request

import (
	"bytes"
	"net/netip"
	"slices"

	"github.com/valyala/fasthttp"
)

// TrustedProxies are the networks whose forwarding headers are accepted.
type TrustedProxies []netip.Prefix

// GetClientAddress returns the visitor's address, for password limits, GeoIP and the access log.
func (p TrustedProxies) GetClientAddress(httpCtx *fasthttp.RequestCtx) netip.Addr {
	peer := getPeerAddress(httpCtx)
	if !p.contains(peer) {
		return peer
	}
	return p.findForwardedClient(httpCtx.Request.Header.PeekAll("X-Forwarded-For"), peer)
}

// ContainsPeer reports whether the connection comes from a trusted proxy.
func (p TrustedProxies) ContainsPeer(httpCtx *fasthttp.RequestCtx) bool {
	return p.contains(getPeerAddress(httpCtx))
}

func getPeerAddress(httpCtx *fasthttp.RequestCtx) netip.Addr {
	peer, _ := netip.AddrFromSlice(httpCtx.RemoteIP())
	return peer.Unmap()
}

func (p TrustedProxies) contains(address netip.Addr) bool {
	return slices.ContainsFunc(p, func(network netip.Prefix) bool { return network.Contains(address) })
}

// findForwardedClient returns the last hop in lines that is not a trusted proxy,
// since that client can forge every hop before it. If that hop is not an address,
// such as "unknown", the result is the trusted proxy that reported it.
func (p TrustedProxies) findForwardedClient(lines [][]byte, peer netip.Addr) netip.Addr {
	client := peer
	for _, line := range slices.Backward(lines) {
		for remaining := line; len(remaining) > 0; {
			commaIndex := bytes.LastIndexByte(remaining, ',')
			element := bytes.TrimSpace(remaining[commaIndex+1:])
			remaining = remaining[:max(commaIndex, 0)]
			if len(element) == 0 {
				continue // RFC 9110 requires recipients to ignore empty list elements
			}
			hop, ok := parseHop(element)
			if !ok {
				return client
			}
			client = hop
			if !p.contains(client) {
				return client
			}
		}
	}
	return client
}

// parseHop parses an element of X-Forwarded-For: an IP address with optional
// quotes, brackets, zone and port.
func parseHop(element []byte) (address netip.Addr, ok bool) {
	host := bytes.Trim(element, `"`)
	if bracketed, found := bytes.CutPrefix(host, []byte("[")); found {
		host, _, _ = bytes.Cut(bracketed, []byte("]"))
	} else if bytes.Count(host, []byte(":")) == 1 {
		host = trimPort(host)
	}
	address, err := netip.ParseAddr(string(host))
	if err != nil {
		// An IPv6 address may have a port and no brackets.
		address, err = netip.ParseAddr(string(trimPort(host)))
	}
	return address.WithZone("").Unmap(), err == nil
}

func trimPort(hostPort []byte) []byte {
	if host, found := bytes.CutSuffix(bytes.TrimRight(hostPort, "0123456789"), []byte(":")); found {
		return host
	}
	return hostPort
}
