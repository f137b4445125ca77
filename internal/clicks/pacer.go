package clicks

import "time"

// A pacer yields the processor during a long computation. Go preempts only after
// 10 ms, and Gosched does not poll the network, so on a busy core an uninterrupted
// flush or roll-up would set the tail latency of redirects.
type pacer struct {
	work       int // since the last clock read
	sliceStart time.Time
}

// A unit of work is about the cost of aggregating one click.
const (
	workPerTotal      = 8
	batchBytesPerWork = 16
	workPerClockRead  = 512

	timeSlice = 500 * time.Microsecond
	// yieldDuration only has to park the goroutine, so that the scheduler polls the network.
	yieldDuration = 20 * time.Microsecond
)

// recordWork adds work units, and sleeps if the time slice has passed.
func (p *pacer) recordWork(work int) {
	p.work += work
	if p.work >= workPerClockRead {
		p.yieldIfDue()
	}
}

func (p *pacer) yieldIfDue() {
	p.work = 0
	if p.sliceStart.IsZero() {
		p.sliceStart = time.Now()
	} else if time.Since(p.sliceStart) >= timeSlice {
		time.Sleep(yieldDuration)
		p.sliceStart = time.Now()
	}
}
