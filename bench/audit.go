package bench

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"terse/internal/client"
	"terse/internal/retry"
)

const (
	// sampleSize is the maximum number of links or pastes that are checked, unless CheckAll is set.
	sampleSize = 1000
	// maxPasteSampleBytes bounds the text that is downloaded to check uploads.
	maxPasteSampleBytes = 128 << 20
	// readBackConcurrency is low because each request may hold a whole paste in memory.
	readBackConcurrency = 8
	// ClickDelay is how long the service may take to include a click in its totals.
	ClickDelay = 5 * time.Second
	// clickPollCount is the number of times that the totals are polled within that delay.
	clickPollCount = 5
)

// AuditResult is the outcome of the checks that follow a load.
type AuditResult struct {
	LinksVisited int `json:"linksVisited"`
	LinksChecked int `json:"linksChecked"`
	// IsSampled is true if some visited links were not checked.
	IsSampled bool `json:"sampled"`
	// ClicksSent and ClicksCounted are sums over the checked links.
	ClicksSent    int64 `json:"clicksSent"`
	ClicksCounted int64 `json:"clicksCounted"`
	// CreatedCount links and pastes were created under load, and ReadBackCount of them were fetched again.
	CreatedCount  int `json:"created"`
	ReadBackCount int `json:"readBack"`
	// MismatchCount counts incorrect totals, duplicate keys and lost creates. Examples describes the first.
	MismatchCount int      `json:"faults"`
	Examples      []string `json:"examples"`
}

// An Audit compares what a service has stored with what it was sent.
type Audit struct {
	session  *Session
	corpus   *Corpus
	checkAll bool
	// initialTotals maps link numbers to click totals. Of the links from a key file, only these can be checked.
	initialTotals map[int]int64

	mu     sync.Mutex
	result AuditResult
}

// BeginAudit must be called before any load. With checkAll, nothing is sampled.
func (s *Session) BeginAudit(ctx context.Context, checkAll bool) (a *Audit, err error) {
	a = &Audit{session: s, corpus: s.corpus, checkAll: checkAll}
	if s.corpus.isFromKeyFile {
		a.initialTotals, err = a.readTotals(ctx, a.selectSample(s.corpus.listByPopularity()))
	}
	return a, err
}

// Finish checks the click totals, which may lag by clickDelay, and the creates.
func (a *Audit) Finish(ctx context.Context, clickDelay time.Duration) (*AuditResult, error) {
	if err := a.checkClicks(ctx, clickDelay); err != nil {
		return nil, err
	}
	if err := a.checkCreates(ctx); err != nil {
		return nil, err
	}
	return &a.result, nil
}

// selectSample takes half of the sample from the start of numbers, and the rest at random.
func (a *Audit) selectSample(numbers []int) []int {
	if a.checkAll || len(numbers) <= sampleSize {
		return numbers
	}
	for i := sampleSize / 2; i < sampleSize; i++ {
		j := i + rand.IntN(len(numbers)-i)
		numbers[i], numbers[j] = numbers[j], numbers[i]
	}
	return numbers[:sampleSize]
}

func (a *Audit) checkClicks(ctx context.Context, clickDelay time.Duration) error {
	visited := slices.DeleteFunc(a.corpus.listByPopularity(), func(number int) bool {
		return a.corpus.redirectCounts[number].Load() == 0
	})
	var pending []int
	if a.corpus.isFromKeyFile {
		pending = slices.Sorted(maps.Keys(a.initialTotals))
		a.result.IsSampled = slices.ContainsFunc(visited, func(number int) bool {
			_, isCheckable := a.initialTotals[number]
			return !isCheckable
		})
	} else {
		pending = a.selectSample(visited)
		a.result.IsSampled = len(pending) < len(visited)
	}
	a.result.LinksVisited = len(visited)
	a.result.LinksChecked = len(pending)

	deadline := time.Now().Add(clickDelay)
	for len(pending) > 0 {
		isPastDeadline := !time.Now().Before(deadline)
		totals, err := a.readTotals(ctx, pending)
		if err != nil {
			return err
		}
		pending = slices.DeleteFunc(pending, func(number int) bool {
			return a.checkTotal(number, totals[number]-a.initialTotals[number], isPastDeadline)
		})
		_ = retry.Sleep(ctx, min(clickDelay/clickPollCount, time.Until(deadline))) // readTotals reports ctx's end
	}
	return nil
}

// checkTotal records a link's total if it is final: it has caught up, or was read after the deadline.
func (a *Audit) checkTotal(number int, counted int64, isPastDeadline bool) (isFinal bool) {
	sent := int64(a.corpus.redirectCounts[number].Load())
	if counted < sent && !isPastDeadline {
		return false
	}
	a.result.ClicksSent += sent
	a.result.ClicksCounted += counted
	if counted < sent || counted > sent+int64(a.corpus.uncertainVisitCounts[number]) {
		a.addMismatch("link %s redirected %d times, and counts %d clicks", a.corpus.Keys[number], sent, counted)
	}
	return true
}

func (a *Audit) readTotals(ctx context.Context, numbers []int) (map[int]int64, error) {
	totals := make(map[int]int64, len(numbers))
	readTotal := func(ctx context.Context, i int) error {
		stats, err := a.session.api.GetLinkStats(ctx, client.Ref{Key: a.corpus.Keys[numbers[i]]})
		a.mu.Lock()
		defer a.mu.Unlock()
		totals[numbers[i]] = stats.Value.Clicks
		return err
	}
	return totals, a.session.runTasks(ctx, "reading click totals", len(numbers), smallRequestConcurrency, readTotal)
}

func (a *Audit) checkCreates(ctx context.Context) error {
	c := a.corpus
	a.result.CreatedCount = len(c.createdLinks) + len(c.createdPastes)
	a.checkUnique(listKeys(c.createdPastes))
	if len(c.createdLinks) > 0 {
		a.checkUnique(append(listKeys(c.createdLinks), c.Keys...))
	}
	if err := a.readBack(ctx, c.createdLinks, sampleSize, a.isLinkIntact); err != nil {
		return err
	}
	pasteSampleSize := min(sampleSize, max(maxPasteSampleBytes/max(c.pasteSize, 1), 1))
	return a.readBack(ctx, c.createdPastes, pasteSampleSize, a.isPasteIntact)
}

func (a *Audit) isLinkIntact(ctx context.Context, link createdItem) (bool, error) {
	stored, err := a.session.api.GetLink(ctx, client.Ref{Key: link.key})
	return stored.Value.URL == string(a.corpus.AppendDestination(nil, link.number)), err
}

func (a *Audit) isPasteIntact(ctx context.Context, paste createdItem) (bool, error) {
	text, err := a.session.sendRaw(ctx, http.MethodGet, "/pastes/"+paste.key, "text/plain", nil)
	return bytes.Equal(text, a.corpus.GetPasteText(paste.number)), err
}

func (a *Audit) checkUnique(keys []string) {
	slices.Sort(keys)
	for i := 1; i < len(keys); i++ {
		if keys[i] == keys[i-1] {
			a.addMismatch("%s was issued twice", keys[i])
		}
	}
}

// readBack fetches count evenly spaced items, or all of them with checkAll.
func (a *Audit) readBack(
	ctx context.Context, items []createdItem, count int, isIntact func(context.Context, createdItem) (bool, error),
) error {
	if a.checkAll || len(items) < count {
		count = len(items)
	}
	a.result.ReadBackCount += count
	return a.session.runTasks(ctx, "reading back", count, readBackConcurrency, func(ctx context.Context, i int) error {
		item := items[(i+1)*len(items)/count-1]
		ok, err := isIntact(ctx, item)
		if err != nil && !isAbsent(err) {
			return err
		}
		if !ok {
			a.addMismatch("%s was acknowledged, but does not read back as it was sent", item.key)
		}
		return nil
	})
}

func (a *Audit) addMismatch(format string, args ...any) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.result.MismatchCount++
	if a.result.MismatchCount <= maxExampleCount {
		a.result.Examples = append(a.result.Examples, fmt.Sprintf(format, args...))
	}
}
