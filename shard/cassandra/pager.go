package cassandra

import "github.com/gocql/gocql"

// Cassandra limits a page by rows, not bytes. The pager therefore sizes each page so
// that it would hold maxPageBytes if every row were as large as the largest of the
// previous page. maxPageRows bounds the overshoot when large rows follow small ones.
const (
	maxPageBytes = 4 << 20
	maxPageRows  = 128
)

// A pager reads the rows of queries, one at a time, into destination.
type pager struct {
	pageSize      int // rows in the next page
	remainingRows int // rows that the caller still needs; 0 or less if unknown
	destination   *record
	scanTargets   []any // pointers for Iter.Scan, which include the fields of destination
}

// readRows calls visit after each row until visit returns false, and reports whether
// the rows were exhausted first. Each page gets a new query, because a hedged
// attempt may still be using the previous one.
func (p *pager) readRows(newQuery func() *gocql.Query, visit func() bool) (exhausted bool, err error) {
	var pageState []byte
	for {
		if p.remainingRows > 0 {
			p.pageSize = min(p.pageSize, p.remainingRows)
		}
		iter := newQuery().PageSize(p.pageSize).PageState(pageState).Iter()
		largestValue := 1
		for p.scanRow(iter) {
			p.remainingRows--
			largestValue = max(largestValue, len(p.destination.value))
			if !visit() {
				return false, iter.Close()
			}
		}
		p.pageSize = min(max(maxPageBytes/largestValue, 1), maxPageRows)
		pageState = iter.PageState()
		if err := iter.Close(); err != nil {
			return false, err
		}
		if len(pageState) == 0 {
			return true, nil
		}
	}
}

func (p *pager) scanRow(iter *gocql.Iter) bool {
	p.destination.value = nil // otherwise the driver overwrites the previous row's buffer
	return iter.Scan(p.scanTargets...)
}
