package quota

import "testing"

func FuzzDecodeTreeRows(f *testing.F) {
	pageTotals := totals{{index: 3, byteCount: MinCharge}}
	f.Add(pageTotals.appendTo(nil))
	f.Add(usageRoot{firstOpenPage: 4, currentPage: 5, groupTotals: pageTotals}.encode())
	f.Fuzz(func(_ *testing.T, value []byte) {
		_, _ = decodeRoot(value)
		_, _ = decodeGroup(value)
	})
}
