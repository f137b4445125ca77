package quota

import "terse/shard"

// A Rebuilder makes the rows of usage trees for a restore.
type Rebuilder struct {
	pageTotals    map[pageGroup]totals
	firstOpenPage map[string]int64 // by owner
}

// NewRebuilder returns a Rebuilder with no entries.
func NewRebuilder() *Rebuilder {
	return &Rebuilder{pageTotals: map[pageGroup]totals{}, firstOpenPage: map[string]int64{}}
}

// MarkClosed closes page and its owner's earlier pages, so that new pastes go to a later one.
func (r *Rebuilder) MarkClosed(page Page) {
	r.firstOpenPage[page.Owner] = max(r.firstOpenPage[page.Owner], page.Index+1)
}

// AddEntry closes entry's page, adds entry to the totals, and returns its row.
func (r *Rebuilder) AddEntry(entry Entry) shard.Row {
	r.MarkClosed(entry.Page)
	group := entry.Page.getGroup()
	r.pageTotals[group] = r.pageTotals[group].add(entry.Page.Index, entry.getCharge())
	return entry.buildRow(reservedVersion)
}

// BuildTotalRows returns the group and root rows of everything that was added.
func (r *Rebuilder) BuildTotalRows() (rows []shard.Row) {
	groupTotals := map[string]totals{}
	for group, pageTotals := range r.pageTotals {
		byteCount := pageTotals.sumBelow(r.firstOpenPage[group.owner])
		groupTotals[group.owner] = groupTotals[group.owner].set(group.index, byteCount)
		rows = append(rows, shard.Row{Key: group.getKey(), Value: pageTotals.appendTo(nil)})
	}
	for owner, index := range r.firstOpenPage {
		root := usageRoot{firstOpenPage: index, currentPage: index, groupTotals: groupTotals[owner]}
		rows = append(rows, shard.Row{Key: getRootKey(owner), Value: root.encode()})
	}
	return rows
}
