package keygen

import (
	"errors"
	"fmt"

	"terse/shard"
)

// maxUnusableBlocks is the number of consecutive unusable blocks that means that no shard is available.
const maxUnusableBlocks = 256

var (
	errPoolTooSmall  = errors.New("the pool has too few IDs")
	errNoUsableShard = fmt.Errorf("%w: no shard can take a new key", shard.ErrUnavailable)
)

// An idPool is the leased IDs that a node has not yet issued.
type idPool []idRange

func (p idPool) size() (size ID) {
	for _, r := range p {
		size += r.To - r.From
	}
	return size
}

// allocate removes count IDs, and the unusable blocks between them. If it fails, it removes nothing.
func (p *idPool) allocate(count int, isUsable func(block uint64) bool) ([]ID, error) {
	ids := make([]ID, 0, count)
	unusableCount := 0
	for i, r := range *p {
		for r.From < r.To && len(ids) < count {
			block := r.From.Block()
			end := min(r.To, ID(block+1)*BlockSize)
			if isUsable != nil && !isUsable(block) {
				unusableCount++
				if unusableCount == maxUnusableBlocks {
					return nil, errNoUsableShard
				}
				r.From = end
				continue
			}
			unusableCount = 0
			for ; r.From < end && len(ids) < count; r.From++ {
				ids = append(ids, r.From)
			}
		}
		if len(ids) == count {
			(*p)[i] = r
			*p = (*p)[i:]
			return ids, nil
		}
	}
	return nil, errPoolTooSmall
}
