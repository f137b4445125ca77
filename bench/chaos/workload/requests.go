package workload

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"terse/bench/chaos/history"
	"terse/internal/client"
	"terse/internal/units"
)

// This file has the obtainSubject and useSubject functions of the working sets.

const (
	maxClickLimit = 8
	// linkLifetime is short enough for a link to expire while it is in its working set.
	linkLifetime = units.Duration(4 * time.Second)
	// pasteChunkSize is the size above which Terse stores a paste in several rows.
	pasteChunkSize = 128 << 10
	// deletableRequestCount confines deletes to a link's last requests, so that most links
	// survive to have their click totals checked.
	deletableRequestCount = 10
)

// generateURL returns a destination that no other request of the workload has.
func (w *Workload) generateURL() string { return fmt.Sprint("https://example.com/", w.serial.Add(1)) }

// sample returns true with a probability of percent/100.
func (w *worker) sample(percent int) bool { return w.random.IntN(100) < percent }

// createSubject calls create, and returns the new subject or nil. A third of all creates
// are sent twice with one idempotency key.
func (w *worker) createSubject(create func(http.Header) history.Op) (*subject, history.Op) {
	var op history.Op
	if w.sample(33) {
		header := client.NewIdempotencyHeader()
		op = create(header)
		retryOp := create(header)
		if !op.IsSuccess() {
			op = retryOp
		}
	} else {
		op = create(nil)
	}
	if !op.IsSuccess() {
		return nil, op
	}
	return w.addSubject(&subject{key: op.Subject, isPaste: op.Kind == history.Upload, isLimited: op.MaxUses > 0}), op
}

func (w *worker) createLink(ctx context.Context, link client.CreateLinkRequest) (*subject, history.Op) {
	link.URL = w.generateURL()
	return w.createSubject(func(header http.Header) history.Op { return w.client.CreateLink(ctx, link, header) })
}

func (w *worker) createPlainLink(ctx context.Context) (*subject, history.Op) {
	return w.createLink(ctx, client.CreateLinkRequest{})
}

func (w *worker) createLimitedLink(ctx context.Context) (*subject, history.Op) {
	return w.createLink(ctx, client.CreateLinkRequest{MaxClicks: 1 + w.random.Int64N(maxClickLimit)})
}

// createExpiringLink never retries, because the retry could arrive after the expiry.
func (w *worker) createExpiringLink(ctx context.Context) (*subject, history.Op) {
	link := client.CreateLinkRequest{URL: w.generateURL(), Expiry: units.Expiry{ExpiresIn: new(linkLifetime)}}
	op := w.client.CreateLink(ctx, link, nil)
	if !op.IsSuccess() {
		return nil, op
	}
	return w.addSubject(&subject{key: op.Subject, isExpiring: true}), op
}

// chooseAlias visits an unused alias that has the format of a generated key. Clients then race to create it.
func (w *worker) chooseAlias(ctx context.Context) (*subject, history.Op) {
	s := w.addSubject(&subject{key: fmt.Sprintf("%08x", w.random.Uint32())})
	s.mayBeAbsent.Store(true)
	return s, w.access(ctx, s)
}

func (w *worker) createPaste(ctx context.Context) (*subject, history.Op) {
	size := 100 + w.random.IntN(4000)
	if w.sample(15) {
		size = pasteChunkSize + w.random.IntN(3*pasteChunkSize/2)
	}
	paste := Paste{Text: generateText(w.serial.Add(1), size), Burn: w.sample(40), ExpiresIn: "1d"}
	if size > pasteChunkSize && w.sample(30) {
		return nil, w.client.abandonUpload(ctx, paste.Text)
	}
	if w.sample(20) {
		paste.ExpiresIn = "20s"
	}
	return w.createSubject(func(header http.Header) history.Op { return w.client.UploadPaste(ctx, paste, header) })
}

// accessOldSubject accesses a random earlier subject, which some cache has probably evicted.
func (w *worker) accessOldSubject(ctx context.Context) (*subject, history.Op) {
	subjects := w.getSubjects()
	if len(subjects) == 0 {
		return w.createPlainLink(ctx)
	}
	return nil, w.access(ctx, subjects[w.random.IntN(len(subjects))])
}

func (w *worker) access(ctx context.Context, s *subject) history.Op { return s.access(ctx, w.client) }

func (w *worker) useLink(ctx context.Context, s *subject) history.Op {
	switch {
	case w.sample(8):
		return w.client.EditLink(ctx, s.key, w.generateURL())
	case w.sample(5):
		return w.client.ReadLink(ctx, s.key)
	case s.remainingRequestCount.Load() < deletableRequestCount && w.sample(3):
		return s.delete(ctx, w.client)
	}
	return w.access(ctx, s)
}

func (w *worker) useAlias(ctx context.Context, s *subject) history.Op {
	switch {
	case w.sample(18):
		return w.client.CreateLink(ctx, client.CreateLinkRequest{Alias: s.key, URL: w.generateURL()}, nil)
	case w.sample(7):
		return s.delete(ctx, w.client)
	}
	return w.useLink(ctx, s)
}

// useStrict uses a subject that cannot be edited: a paste, or a link with a click limit.
func (w *worker) useStrict(ctx context.Context, s *subject) history.Op {
	if w.sample(7) {
		return s.delete(ctx, w.client)
	}
	return w.access(ctx, s)
}
