package bench

import (
	"sync"
	"time"
)

const progressInterval = time.Second

// Progress receives a status line every progressInterval. It may be nil.
type Progress func(line string)

// startReporting passes the result of formatLine to p until stop is called.
func (p Progress) startReporting(formatLine func() string) (stop func()) {
	if p == nil {
		return func() {}
	}
	done := make(chan struct{})
	var reporter sync.WaitGroup
	reporter.Go(func() {
		ticks := time.Tick(progressInterval)
		for {
			select {
			case <-ticks:
				p(formatLine())
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		reporter.Wait()
	}
}
