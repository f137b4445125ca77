// Package blocklist stores the hosts that links may not point to.
//
// There are any number of named lists, so that reloading one feed does not affect
// the others. A list's hosts are immutable rows on the control shard, which a
// table entry points to. Every node holds a hash of each host in memory.
package blocklist

import (
	"bytes"
	"context"
	"hash/maphash"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"terse/internal/audit"
	"terse/internal/destination"
	"terse/internal/problem"
	"terse/shard"
	"terse/shard/control"
)

const (
	// MaxHosts bounds one list, and so each node's memory for it. A larger list is rejected.
	MaxHosts = 2_000_000

	// hostsPerRow keeps a row of the longest host names at about 250 KB.
	hostsPerRow = 1000
	// rowsPerStoreCall bounds the size of one read or write of a list.
	rowsPerStoreCall = 64
	// reloadTopic is the control log topic that makes every node reload the lists.
	reloadTopic = "blocked hosts"
)

var (
	webSchemes      = []string{"http", "https"}
	errTooManyHosts = problem.New(problem.TooLarge, "a list is limited to 2,000,000 hosts")
)

// A List is the metadata of one named list.
type List struct {
	Name      string    `json:"name"`
	Hosts     int       `json:"hosts"`
	UpdatedAt time.Time `json:"updatedAt,omitzero"`
}

// A storedList is the table entry of a list.
type storedList struct {
	List
	// UploadID identifies the rows that hold the hosts. Every change uploads new rows.
	UploadID string `json:"upload"`
}

func (l storedList) getStoreKey() string { return shard.ControlPrefix + "blocklist/" + l.UploadID }

// A Blocklist is the union of all lists.
type Blocklist struct {
	store   shard.Store
	node    *control.Node
	table   *control.Table[storedList]
	trail   *audit.Trail
	schemes []string
	seed    maphash.Seed

	reloadMu       sync.Mutex
	hashesByUpload map[string][]uint64 // guarded by reloadMu
	blockedHashes  atomic.Pointer[map[uint64]struct{}]
}

// New returns the Blocklist for links with these schemes. Call it before node.Start.
func New(store shard.Store, node *control.Node, trail *audit.Trail, schemes []string) *Blocklist {
	b := &Blocklist{
		store:   store,
		node:    node,
		table:   control.NewTable[storedList](node, "blocklists"),
		trail:   trail,
		schemes: slices.Concat(webSchemes, schemes),
		seed:    maphash.MakeSeed(),
	}
	b.blockedHashes.Store(&map[uint64]struct{}{})
	node.Follow(reloadTopic, b)
	return b
}

// IsBlocked reports whether an accepted destination is on a listed host or a subdomain of one.
func (b *Blocklist) IsBlocked(url []byte) bool {
	return len(*b.blockedHashes.Load()) > 0 && b.isHostBlocked(b.extractHost(url))
}

func (b *Blocklist) isHostBlocked(host string) bool {
	blockedHashes := *b.blockedHashes.Load()
	for {
		if _, isListed := blockedHashes[maphash.String(b.seed, host)]; isListed {
			return true
		}
		_, parent, hasParent := strings.Cut(host, ".")
		if !hasParent {
			return false
		}
		host = parent
	}
}

// extractHost parses only as much of url as it needs. The result may alias url.
func (b *Blocklist) extractHost(url []byte) string {
	rest := bytes.TrimLeft(url[bytes.IndexByte(url, ':')+1:], "/")
	if end := bytes.IndexByte(rest, '/'); end >= 0 {
		url = url[:len(url)-len(rest)+end]
	}
	parsed, _ := destination.Normalize(unsafe.String(unsafe.SliceData(url), len(url)), b.schemes)
	return unmapIPv4(parsed.Host)
}

// unmapIPv4 converts an IPv4-mapped IPv6 address to IPv4, and returns any other host unchanged.
func unmapIPv4(host string) string {
	if !strings.HasPrefix(host, "::ffff:") {
		return host
	}
	address, _ := netip.ParseAddr(host) // Normalize has validated it
	return address.Unmap().String()
}

// Apply implements control.Follower.
func (b *Blocklist) Apply(ctx context.Context, _ control.Position, _ []byte) error {
	return b.Reset(ctx)
}

// Reset loads the lists that have changed. Calling it periodically also applies a
// change whose writer crashed before it published to reloadTopic.
func (b *Blocklist) Reset(ctx context.Context) error {
	b.reloadMu.Lock()
	defer b.reloadMu.Unlock()
	if err := b.table.Reset(ctx); err != nil {
		return err
	}
	hashesByUpload := map[string][]uint64{}
	hashCount := 0
	for _, list := range b.table.All() {
		hashes, isLoaded := b.hashesByUpload[list.UploadID]
		if !isLoaded {
			hosts, err := b.readHosts(ctx, list)
			if err != nil {
				return err
			}
			for _, host := range hosts {
				hashes = append(hashes, maphash.String(b.seed, host))
			}
		}
		hashesByUpload[list.UploadID] = hashes
		hashCount += len(hashes)
	}
	// Uploads are immutable, so equal IDs mean equal hosts.
	if maps.EqualFunc(hashesByUpload, b.hashesByUpload, func(_, _ []uint64) bool { return true }) {
		return nil
	}
	blocked := make(map[uint64]struct{}, hashCount)
	for _, hashes := range hashesByUpload {
		for _, hash := range hashes {
			blocked[hash] = struct{}{}
		}
	}
	b.hashesByUpload = hashesByUpload
	b.blockedHashes.Store(&blocked)
	return nil
}
