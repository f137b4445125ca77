package web

import (
	"testing"

	"terse/internal/concurrency"
	"terse/internal/paste"
	"terse/internal/problem"
	"terse/internal/testutil"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func TestViewerLimitsConcurrentPages(t *testing.T) {
	viewer := NewViewer()
	admittedCount := 0
	var admitAnother func() error
	admitAnother = func() error {
		admittedCount++
		if admittedCount > maxConcurrentPages {
			return nil
		}
		return viewer.RunWithPageSlot(admitAnother)
	}
	err := viewer.RunWithPageSlot(admitAnother)
	if problem.KindOf(err) != problem.Throttled || admittedCount != maxConcurrentPages {
		t.Errorf("Admit returned %v after %d pages, expected throttling after %d",
			err, admittedCount, maxConcurrentPages)
	}
	testutil.RequireNoError(t, viewer.RunWithPageSlot(func() error { return nil }))
}

func TestViewerHoldsRenderSlotWhileWriting(t *testing.T) {
	viewer := NewViewer()
	viewer.renderSlots = concurrency.NewLimiter(concurrency.Limits{MaxInFlight: 1})
	wasSlotHeld := false
	output := writerFunc(func(data []byte) (int, error) {
		wasSlotHeld = !viewer.renderSlots.TryAcquire()
		if !wasSlotHeld {
			viewer.renderSlots.Release()
		}
		return len(data), nil
	})
	testutil.RequireNoError(t, viewer.Render(output, paste.Paste{Size: 1}, []byte("a"), false))
	if !wasSlotHeld {
		t.Error("Render wrote the page without holding a slot")
	}
	if !viewer.renderSlots.TryAcquire() {
		t.Error("Render did not release its slot")
	}
}
