// Package logfile appends lines to a file in the background, so that a slow or
// full disk blocks no request.
//
// The file is reopened for each batch. So a rotation tool may rename, remove or
// truncate it at any time, without sending a signal.
package logfile

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"terse/internal/retry"
)

// Stdout is the path that selects standard output.
const Stdout = "-"

const (
	flushInterval = 200 * time.Millisecond
	// maxPendingSize bounds the memory that a stalled disk costs. Further lines are dropped.
	maxPendingSize = 16 << 20
)

// A File accepts whole lines from any goroutine.
type File struct {
	path    string
	dropped atomic.Int64

	mu      sync.Mutex
	pending []byte
}

// Open fails if the file cannot be written. Run must follow.
func Open(path string) (*File, error) {
	f := &File{path: path}
	if _, err := f.appendBatch(nil); err != nil {
		return nil, err
	}
	return f, nil
}

// Write queues one line, or drops it if too many are waiting.
func (f *File) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.pending)+len(line) > maxPendingSize {
		f.dropped.Add(1)
	} else {
		f.pending = append(f.pending, line...)
	}
	return len(line), nil
}

// DroppedCount returns how many lines never reached the file.
func (f *File) DroppedCount() int64 { return f.dropped.Load() }

// Run stores lines until ctx ends, and then those that are left.
func (f *File) Run(ctx context.Context, log *slog.Logger) {
	warningLimiter := rate.Sometimes{Interval: time.Minute}
	var batch []byte
	for isRunning := true; isRunning; {
		isRunning = retry.Sleep(ctx, flushInterval) == nil
		f.mu.Lock()
		batch, f.pending = f.pending, batch[:0]
		f.mu.Unlock()
		if len(batch) == 0 {
			continue
		}
		if n, err := f.appendBatch(batch); err != nil {
			f.dropped.Add(int64(bytes.Count(batch[n:], []byte("\n"))))
			warningLimiter.Do(func() { log.Warn("dropping lines of a log", "error", err) })
		}
	}
}

func (f *File) appendBatch(batch []byte) (int, error) {
	if f.path == Stdout {
		return os.Stdout.Write(batch)
	}
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o640)
	if err != nil {
		return 0, err
	}
	n, err := file.Write(batch)
	if partialLength := n - 1 - bytes.LastIndexByte(batch[:n], '\n'); partialLength > 0 {
		truncatePartialLine(file, partialLength)
	}
	return n, errors.Join(err, file.Close())
}

// truncatePartialLine removes the start of a line that a full disk accepted, which would
// corrupt the next line.
func truncatePartialLine(file *os.File, count int) {
	if info, err := file.Stat(); err == nil {
		_ = file.Truncate(info.Size() - int64(count)) // this fails on a pipe, which keeps the bytes
	}
}
