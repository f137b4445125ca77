package paste

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"terse/internal/problem"
	"terse/internal/wire"
)

// A Text is an authorized handle on a paste's bytes. It is valid for Settings.DownloadTimeout.
type Text struct {
	service    *Service
	record     record
	startedAt  time.Time
	firstChunk []byte // set by the Reveal that burns the paste
}

// Paste returns the paste's description.
func (t *Text) Paste() Paste { return t.record.toPaste() }

// Size returns the length of the text.
func (t *Text) Size() int64 { return t.record.size }

// Sum returns the SHA-256 of the text.
func (t *Text) Sum() []byte { return []byte(t.record.digest) }

// ReadChunk returns the verified bytes from offset to the end of its chunk.
// They are shared with the cache, and must not be modified.
func (t *Text) ReadChunk(ctx context.Context, offset int64) ([]byte, error) {
	s := t.service
	text, err := t.getChunk(ctx, offset/chunkSize)
	if errors.Is(err, wire.ErrCorrupt) {
		// The chunk may be missing because the paste was purged during the download.
		current, loadErr := s.loadRecord(ctx, t.record.id)
		if loadErr == nil && current.isTombstone() {
			return nil, s.checkReadable(&current, s.now())
		}
	}
	if err != nil {
		return nil, err
	}
	elapsed := s.now().Sub(t.startedAt)
	if elapsed > time.Duration(s.settings.DownloadTimeout) {
		return nil, problem.New(problem.Timeout,
			"a download is limited to %s (pastes.download_timeout)", s.settings.DownloadTimeout)
	}
	if offset == 0 {
		s.metrics.readSeconds.Observe(elapsed.Seconds())
	}
	return text[offset%chunkSize:], nil
}

func (t *Text) getChunk(ctx context.Context, index int64) ([]byte, error) {
	if index == 0 && t.firstChunk != nil {
		return t.firstChunk, nil
	}
	chunk := chunkID{t.record.id, index}
	if text, isCached := t.service.chunkCache.GetIfPresent(chunk); isCached {
		return text, nil
	}
	text, err := t.service.loadChunk(ctx, chunk, t.record.size)
	if err == nil && !t.record.isBurn {
		// The ID may be a view of a request's buffer.
		t.service.chunkCache.Set(chunkID{strings.Clone(t.record.id), index}, text)
	}
	return text, err
}

// NewReader returns a reader of the bytes in [start, end). It holds one chunk at a time.
func (t *Text) NewReader(ctx context.Context, start, end int64) io.Reader {
	return &textReader{ctx: ctx, text: t, offset: start, end: min(end, t.Size())}
}

type textReader struct {
	ctx    context.Context
	text   *Text
	offset int64 // of the first byte after unread
	end    int64
	unread []byte
}

func (r *textReader) fillBuffer() (err error) {
	if len(r.unread) > 0 {
		return nil
	}
	if r.offset >= r.end {
		return io.EOF
	}
	r.unread, err = r.text.ReadChunk(r.ctx, r.offset)
	r.unread = r.unread[:min(int64(len(r.unread)), r.end-r.offset)]
	r.offset += int64(len(r.unread))
	return err
}

func (r *textReader) Read(buffer []byte) (int, error) {
	err := r.fillBuffer()
	count := copy(buffer, r.unread)
	r.unread = r.unread[count:]
	return count, err
}

// WriteTo lets io.Copy write whole chunks, without an intermediate buffer.
func (r *textReader) WriteTo(w io.Writer) (total int64, err error) {
	for len(r.unread) > 0 || r.offset < r.end {
		if err := r.fillBuffer(); err != nil {
			return total, err
		}
		count, err := w.Write(r.unread)
		r.unread = r.unread[count:]
		total += int64(count)
		if err != nil {
			return total, err
		}
	}
	return total, nil
}
