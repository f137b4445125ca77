package main

import (
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
)

// unknownTotal makes a progress bar a spinner.
const unknownTotal = -1

const (
	// barRedrawInterval keeps terminal output from slowing a transfer.
	barRedrawInterval = 100 * time.Millisecond
	// retryNoticeInterval keeps a long outage from flooding the output.
	retryNoticeInterval = time.Minute
)

// newProgressBar returns a bar that is visible only if stderr is a terminal.
func newProgressBar(con *console, total int64, options ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total, append(options,
		progressbar.OptionSetWriter(con.stderr),
		progressbar.OptionSetVisibility(isTerminal(con.stderr)),
		progressbar.OptionThrottle(barRedrawInterval),
		progressbar.OptionShowCount(),
		progressbar.OptionClearOnFinish(),
	)...)
}

func newByteProgressBar(con *console, label string, size int64) *progressbar.ProgressBar {
	return newProgressBar(con, size, progressbar.OptionSetDescription(label), progressbar.OptionShowBytes(true))
}

// transferProgress is a progress bar that can be interleaved with lines of output.
type transferProgress struct {
	con *console
	bar *progressbar.ProgressBar

	mu              sync.Mutex
	lastRetryNotice time.Time
}

func newTransferProgress(con *console, total int64, unit progressbar.Option) *transferProgress {
	// Without a spinner interval, no background goroutine redraws the bar within a line of output.
	bar := newProgressBar(con, total, unit, progressbar.OptionSetSpinnerChangeInterval(0))
	return &transferProgress{con: con, bar: bar}
}

// writeAboveBar clears the bar and calls write.
func (p *transferProgress) writeAboveBar(write func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if isTerminal(p.con.stderr) {
		_ = p.bar.Clear() // the result does not depend on the progress bar
	}
	return write()
}

func (p *transferProgress) printNotice(text string) {
	_ = p.writeAboveBar(func() error {
		p.con.printNotice("%s", text)
		return nil
	})
}

// reportRetry prints the cause of a retry, at most once per retryNoticeInterval.
func (p *transferProgress) reportRetry(cause error) {
	_ = p.writeAboveBar(func() error {
		if time.Since(p.lastRetryNotice) > retryNoticeInterval {
			p.lastRetryNotice = time.Now()
			p.con.printNotice("Waiting to try again: %v", cause)
		}
		return nil
	})
}
