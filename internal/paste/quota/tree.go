// Package quota lists each owner's pastes, sums their sizes, and reserves space for new ones.
//
// An owner's usage tree has three levels:
//
//	root    one row: the bytes in each group, and which pages are open
//	group   one row: the bytes in each of PagesPerGroup pages
//	page    one key: about EntriesPerPage entries, each with the size of one paste
//
// A create inserts an entry into the current page without a transaction. The bytes
// in use are the root's totals plus the entries of the open pages. A total is never
// incremented or decremented, only recomputed from the level below, so repeating
// that after a crash cannot make it drift. Deleting an entry closes its page, which
// bounds the page's tombstones. An empty page is removed from its group, so no list
// reads it.
package quota

import (
	"context"
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"terse/internal/units"
	"terse/internal/wire"
	"terse/shard"
)

const (
	// EntriesPerPage closes a page, which bounds the rows that each reservation reads.
	EntriesPerPage = 512
	// PagesPerGroup bounds the size of a group's row. It is part of the stored format.
	PagesPerGroup = 1024
	// TimestampLength is the length of the creation time at the start of an entry key.
	TimestampLength = 8

	pagePrefix  = "pl/"
	groupPrefix = "pv/"
	rootPrefix  = "pa/"
	// emptyGroupTTL lets the row of an empty group expire, long after any
	// concurrent compare-and-swap that depends on its version has finished.
	emptyGroupTTL = units.Day
)

// IsUsageKey reports whether a store key belongs to a usage tree.
func IsUsageKey(key string) bool {
	return strings.HasPrefix(key, pagePrefix) || strings.HasPrefix(key, groupPrefix) ||
		strings.HasPrefix(key, rootPrefix)
}

// EncodeEntryKey returns the clustering key of a paste's entry. Keys sort by
// createdAt, which is in Unix nanoseconds.
func EncodeEntryKey(createdAt int64, pasteID string) string {
	return string(binary.BigEndian.AppendUint64(nil, uint64(createdAt))) + pasteID
}

// DecodeEntryKey is the inverse of EncodeEntryKey.
func DecodeEntryKey(entryKey string) (createdAt int64, pasteID string) {
	return int64(binary.BigEndian.Uint64([]byte(entryKey))), entryKey[TimestampLength:]
}

// A Page identifies a leaf of an owner's usage tree.
type Page struct {
	Owner string
	Index int64
}

// Hash is consecutive for an owner's consecutive pages, which spreads them evenly modulo any number.
func (p Page) Hash() uint64 { return xxhash.Sum64String(p.Owner) + uint64(p.Index) }

func (p Page) getKey() string { return pagePrefix + strconv.FormatInt(p.Index, 10) + "/" + p.Owner }

func (p Page) getGroup() pageGroup { return pageGroup{p.Owner, p.Index / PagesPerGroup} }

type pageGroup struct {
	owner string
	index int64
}

func (g pageGroup) getKey() string {
	return groupPrefix + strconv.FormatInt(g.index, 10) + "/" + g.owner
}

func decodeGroup(value []byte) (pageTotals totals, err error) {
	fields := wire.NewReader(value)
	pageTotals = readTotals(&fields)
	return pageTotals, fields.Err()
}

type usageRoot struct {
	// The pages from firstOpenPage through currentPage are not in groupTotals.
	// The two differ only while a page is being closed.
	firstOpenPage, currentPage int64
	groupTotals                totals
}

func getRootKey(owner string) string { return rootPrefix + owner }

func (r usageRoot) encode() []byte {
	value := wire.AppendInt(nil, r.firstOpenPage)
	value = wire.AppendInt(value, r.currentPage)
	return r.groupTotals.appendTo(value)
}

func decodeRoot(value []byte) (usageRoot, error) {
	fields := wire.NewReader(value)
	root := usageRoot{firstOpenPage: fields.Int(), currentPage: fields.Int(), groupTotals: readTotals(&fields)}
	return root, fields.Err()
}

// usageTree reads and updates the usage trees of all owners.
type usageTree struct{ store shard.Store }

func (t usageTree) loadRoot(ctx context.Context, owner string) (usageRoot, error) {
	row, err := t.store.Get(ctx, getRootKey(owner), "")
	if err != nil {
		return usageRoot{}, err
	}
	return decodeRoot(row.Value)
}

func (t usageTree) loadGroup(ctx context.Context, group pageGroup) (pageTotals totals, err error) {
	row, err := t.store.Get(ctx, group.getKey(), "")
	if err != nil {
		return nil, err
	}
	return decodeGroup(row.Value)
}

func (t usageTree) sumPage(ctx context.Context, page Page) (entryCount int, byteCount int64, err error) {
	rows, err := t.store.Range(ctx, page.getKey(), shard.Span{})
	for _, row := range rows {
		fields := wire.NewReader(row.Value)
		byteCount += fields.Int()
	}
	return len(rows), byteCount, err
}

type ownerUsage struct {
	usageRoot
	usedBytes         int64
	isCurrentPageFull bool
}

func (t usageTree) loadUsage(ctx context.Context, owner string) (ownerUsage, error) {
	root, err := t.loadRoot(ctx, owner)
	if err != nil {
		return ownerUsage{}, err
	}
	usage := ownerUsage{usageRoot: root, usedBytes: root.groupTotals.sumBelow(root.currentPage + 1)}
	for index := root.firstOpenPage; index <= root.currentPage; index++ {
		entryCount, byteCount, err := t.sumPage(ctx, Page{owner, index})
		if err != nil {
			return ownerUsage{}, err
		}
		usage.usedBytes += byteCount
		usage.isCurrentPageFull = entryCount >= EntriesPerPage
	}
	return usage, nil
}

// closePage stops new reservations on page, and recomputes the totals above it.
//
// It advances currentPage before it sums the page, and a create reads the root after
// it has inserted its entry. So either the entry is in this sum, or the create finds
// the page closed and calls closePage again.
func (t usageTree) closePage(ctx context.Context, page Page) error {
	err := t.updateRoot(ctx, page.Owner, func(root *usageRoot) error {
		if root.currentPage > page.Index {
			return shard.ErrUnchanged
		}
		root.currentPage = page.Index + 1
		return nil
	})
	if err != nil {
		return err
	}
	if err := t.recomputePageTotal(ctx, page); err != nil {
		return err
	}
	return t.updateRoot(ctx, page.Owner, func(root *usageRoot) error {
		if root.firstOpenPage == page.Index {
			root.firstOpenPage++
		}
		group := page.getGroup()
		pageTotals, err := t.loadGroup(ctx, group)
		root.groupTotals = root.groupTotals.set(group.index, pageTotals.sumBelow(root.firstOpenPage))
		return err
	})
}

// recomputePageTotal writes the group's row even if the total is unchanged, so that
// the compare-and-swap of a slower caller that summed older entries fails.
func (t usageTree) recomputePageTotal(ctx context.Context, page Page) error {
	_, err := shard.Update(ctx, t.store, page.getGroup().getKey(), "", func(row *shard.Row) error {
		pageTotals, err := decodeGroup(row.Value)
		if err != nil {
			return err
		}
		_, byteCount, err := t.sumPage(ctx, page)
		if err != nil {
			return err
		}
		pageTotals = pageTotals.set(page.Index, byteCount)
		row.Value = pageTotals.appendTo(nil)
		row.TTL = 0
		if len(pageTotals) == 0 {
			row.TTL = emptyGroupTTL
		}
		return nil
	})
	return err
}

func (t usageTree) updateRoot(ctx context.Context, owner string, edit func(*usageRoot) error) error {
	_, err := shard.Update(ctx, t.store, getRootKey(owner), "", func(row *shard.Row) error {
		root, err := decodeRoot(row.Value)
		if err == nil {
			err = edit(&root)
		}
		row.Value = root.encode()
		return err
	})
	return err
}
