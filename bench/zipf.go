package bench

import (
	"math"
	"math/rand/v2"
)

// maxRejectedRank is the rank above which every candidate is accepted, because the error is below 1e-7.
const maxRejectedRank = 1000

// zipf samples ranks from 0 with a probability proportional to 1/(rank+1), by rejection-inversion.
// rand.Zipf does not support an exponent of 1.
type zipf struct{ low, span float64 }

func newZipf(rankCount int) zipf {
	low := math.Log(0.5)
	return zipf{low: low, span: math.Log(float64(rankCount)+0.5) - low}
}

func (z zipf) sampleRank(random *rand.Rand) int {
	for {
		u := z.low + z.span*random.Float64()
		// The candidate k has the weight ln((k+.5)/(k-.5)), slightly more than 1/k. The excess is rejected.
		k := max(math.Round(math.Exp(u)), 1)
		if k > maxRejectedRank || u >= math.Log(k+0.5)-1/k {
			return int(k) - 1
		}
	}
}
