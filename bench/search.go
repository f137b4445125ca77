package bench

import (
	"context"
	"time"
)

const (
	// bisectionCount steps find the rate to within 2% of the closed loop's.
	bisectionCount = 6
	// maxTrialWarmup applies after the first trial, which has already warmed up the service.
	maxTrialWarmup = time.Second
)

// searchMaxRate bisects for the highest open-loop rate that meets the thresholds. The first trial is
// a closed loop, which gives the upper bound. It returns every trial, and the best that passed or nil.
func searchMaxRate(
	ctx context.Context, settings Settings, corpus *Corpus, progress Progress,
) (trials []*Measurement, best *Measurement, err error) {
	load := settings.Load
	var low, high float64
	for step := 0; step <= bisectionCount && ctx.Err() == nil; step++ {
		trial, err := SendLoad(ctx, load, corpus, progress)
		if err != nil {
			return nil, nil, err
		}
		if ctx.Err() != nil && trial.IncorrectCount == 0 {
			break // an interrupted trial does not show that its rate is sustainable
		}
		trials = append(trials, trial)
		switch {
		case step == 0:
			high = trial.Rate
		case len(settings.listTrialMisses(trial)) == 0:
			low = load.Rate
			best = trial
		default:
			high = load.Rate
		}
		if high == 0 || trial.IncorrectCount > 0 {
			break
		}
		load.Rate = (low + high) / 2
		load.Warmup = min(load.Warmup, maxTrialWarmup)
	}
	return trials, best, nil
}

func (s Settings) listTrialMisses(trial *Measurement) []string {
	s.MinRate = 0 // which applies to the result of the search, and not to each trial
	return s.listMisses(trial)
}
