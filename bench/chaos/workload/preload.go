package workload

import (
	"context"
	"fmt"

	"terse/bench/chaos/history"
)

const (
	// preloadBatchSize is the most links that the API creates in one request.
	preloadBatchSize = 1000
	// preloadVisitCount links are visited and preloadPasteCount pastes are uploaded, of which
	// every largePasteInterval-th has several chunks. That puts rows of each type on every shard.
	preloadVisitCount  = 16
	preloadPasteCount  = 16
	largePasteInterval = 8
	// preloadedLinkWeight gives preloaded links a third of the requests.
	preloadedLinkWeight = 8
)

// Preload creates linkCount links, a few pastes and a few clicks, and makes Run edit and delete
// those links too. A test uses it to change rows that predate a resharding. Call it before Run.
func (w *Workload) Preload(ctx context.Context, cluster Cluster, linkCount int) error {
	c := cluster.NewClient(0)
	for len(w.preloadedLinks) < linkCount {
		urls := make([]string, min(preloadBatchSize, linkCount-len(w.preloadedLinks)))
		for i := range urls {
			urls[i] = w.generateURL()
		}
		for _, op := range c.CreateBatch(ctx, urls) {
			if !op.IsSuccess() {
				return fmt.Errorf("preload a link: %v", op)
			}
			w.preloadedLinks = append(w.preloadedLinks, w.addSubject(&subject{key: op.Subject}))
		}
	}
	for _, link := range w.preloadedLinks[:min(preloadVisitCount, linkCount)] {
		link.access(ctx, c)
	}
	for i := range preloadPasteCount {
		size := 100
		if i%largePasteInterval == 0 {
			size += pasteChunkSize
		}
		op := c.UploadPaste(ctx, Paste{Text: generateText(w.serial.Add(1), size), ExpiresIn: "1d"}, nil)
		if !op.IsSuccess() {
			return fmt.Errorf("preload a paste: %v", op)
		}
		w.addSubject(&subject{key: op.Subject, isPaste: true})
	}
	w.addWorkingSet(workingSet{weight: preloadedLinkWeight, obtainSubject: (*worker).changePreloadedLink})
	return nil
}

// changePreloadedLink edits or deletes a link that the next node has just cached, and visits it there again.
func (w *worker) changePreloadedLink(ctx context.Context) (_ *subject, op history.Op) {
	link := w.preloadedLinks[w.random.IntN(len(w.preloadedLinks))]
	reader := w.client.OnNextNode()
	link.access(ctx, reader)
	if w.sample(25) {
		op = link.delete(ctx, w.client)
	} else {
		op = w.client.EditLink(ctx, link.key, w.generateURL())
	}
	link.access(ctx, reader)
	return nil, op
}
