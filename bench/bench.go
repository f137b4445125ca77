// Package bench sends load to a running Terse, validates every response, and reports the results.
//
// Run implements `terse bench`. bench/compare uses its parts: a Session seeds a Corpus,
// SendLoad sends a Load, and an Audit checks the click totals and the creates.
//
// Within SendLoad, a requestGenerator builds requests and validates responses, a worker
// schedules and times them, and a driver (epoll on Linux, net.Conn elsewhere and for TLS)
// does the I/O. No redirect is ever followed.
package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"
)

// Run seeds the service, sends the load, audits the results and deletes what it created. It returns
// both a report and an error if only the audit or the clean-up failed. When ctx ends, it stops the
// load and still cleans up.
func Run(ctx context.Context, settings Settings, progress Progress) (report *Report, err error) {
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	corpus := NewCorpus(settings.DestinationSize, settings.PasteSize)
	if settings.KeyFile != "" {
		if err := corpus.LoadKeyFile(settings.KeyFile); err != nil {
			return nil, err
		}
	}
	session, err := OpenSession(ctx, settings.Targets[0], settings.AdminToken, corpus, progress)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, cleanUp(context.WithoutCancel(ctx), settings, session)) }()
	if err := session.addFallbackNodes(ctx, settings.Targets[1:]); err != nil {
		return nil, err
	}
	if err := session.Seed(ctx, settings); err != nil {
		return nil, err
	}
	audit, err := session.BeginAudit(ctx, settings.CheckAll)
	if isAbsent(err) {
		return nil, fmt.Errorf("%s lists links that this service does not have; --remove discards the file: %w",
			settings.KeyFile, err)
	} else if err != nil {
		return nil, err
	}
	if settings.Workload.NeedsLinks() {
		settings.Links = len(corpus.Keys) // the key file may list more than --links
	}
	report = &Report{Settings: settings, StartedAt: time.Now().UTC().Truncate(time.Second), Owner: corpus.owner}
	if settings.Search {
		report.Trials, report.Result, err = searchMaxRate(ctx, settings, corpus, progress)
	} else {
		report.Result, err = SendLoad(ctx, settings.Load, corpus, progress)
	}
	if err != nil {
		return nil, err
	}
	session.failOver(context.WithoutCancel(ctx))
	err = ctx.Err()
	if err == nil {
		report.Audit, err = audit.Finish(ctx, settings.ClickDelay)
	}
	report.setVerdict(ctx.Err() != nil && report.Audit == nil)
	return report, err
}

// A CleanupError describes what a run has left in the service, and how to remove it.
type CleanupError struct{ error }

func cleanUp(ctx context.Context, settings Settings, session *Session) (err error) {
	if !settings.SkipCleanup {
		err = session.deleteCorpus(ctx, settings.KeyFile != "" && !settings.RemoveKeyFile)
	}
	if err != nil {
		err = fmt.Errorf("%w\n"+`"terse links delete --owner %[2]s" removes the remaining links, `+
			`and "terse pastes list --owner %[2]s" shows the pastes`, err, session.corpus.owner)
	} else if settings.RemoveKeyFile {
		err = os.Remove(settings.KeyFile)
		if errors.Is(err, os.ErrNotExist) {
			err = nil // nothing was seeded
		}
	}
	if closeErr := session.Close(ctx); closeErr != nil {
		err = errors.Join(err, fmt.Errorf("revoke the benchmark's token: %w\n"+`"terse tokens revoke %s" revokes it`,
			closeErr, session.tokenID))
	}
	if err != nil {
		return CleanupError{err}
	}
	return nil
}
