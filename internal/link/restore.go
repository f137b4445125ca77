package link

import (
	"context"
	"fmt"
	"strings"

	"terse/internal/link/internal/record"
	"terse/shard"
)

// A OneTimeTracker finds the links with maxClicks 1 that a backup holds as unused.
// A link and its use record come in either order, so it keeps the subjects of
// both in memory until the last row.
type OneTimeTracker struct {
	service         *Service
	oneTimeSubjects []string
	usedSubjects    map[string]bool
}

// NewOneTimeTracker returns a tracker for one restore.
func (s *Service) NewOneTimeTracker() *OneTimeTracker {
	return &OneTimeTracker{service: s, usedSubjects: map[string]bool{}}
}

// TrackRows inspects rows of the backup. The key generator must already have the backup's secret.
func (t *OneTimeTracker) TrackRows(rows []shard.Row) error {
	for _, row := range rows {
		subject, isUseRecord := strings.CutPrefix(row.Key, record.UsesPrefix)
		if isUseRecord && record.DecodeUseCount(row) > 0 {
			t.usedSubjects[subject] = true
		}
		linkHandle, isLink := parseRowHandle(row)
		if !isLink {
			continue
		}
		stored, err := record.Decode(row)
		if err != nil {
			return fmt.Errorf("decode link %q: %w", t.service.getName(linkHandle), err)
		}
		if stored.MaxClicks == 1 {
			t.oneTimeSubjects = append(t.oneTimeSubjects, stored.FormatSubject(t.service.getName(linkHandle)))
		}
	}
	return nil
}

// ListUnused returns the subjects of the tracked one-time links whose use count is 0.
func (t *OneTimeTracker) ListUnused() (subjects []string) {
	for _, subject := range t.oneTimeSubjects {
		if !t.usedSubjects[subject] {
			subjects = append(subjects, subject)
		}
	}
	return subjects
}

// MarkUsed consumes the one use of a subject from ListUnused. It is idempotent.
func (t *OneTimeTracker) MarkUsed(ctx context.Context, subject string) error {
	return t.service.records.RaiseUseCount(ctx, subject, 1, t.service.deps.Now())
}
