package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json"
	"github.com/schollz/progressbar/v3"

	"terse/internal/importer"
	"terse/internal/link/transfer"
	"terse/internal/linkfile"
)

// maxPrintedRejections limits the messages for one rejected domain and, if
// --rejects collects the rows, the messages in total.
const maxPrintedRejections = 100

// importTotals count links, except that Rows and Rejected count rows.
type importTotals struct {
	Rows      int64 `json:"rows"`
	Created   int64 `json:"created"`
	Updated   int64 `json:"updated"`
	Unchanged int64 `json:"unchanged"`
	Repeated  int64 `json:"repeated"`
	Verified  int64 `json:"verified"`
	Trimmed   int64 `json:"trimmed"`
	Inactive  int64 `json:"inactive"`
	Rejected  int64 `json:"rejected"`
}

// An importReport prints the result of each row, and the totals.
type importReport struct {
	*transferProgress
	command importCommand
	totals  importTotals
	rejects *linkfile.Rejects
	// domainRejectionCounts counts the rows rejected for their domain, by reason.
	domainRejectionCounts map[string]int64
	staleUntil            time.Time
}

func newImportReport(command importCommand, con *console, size int64) *importReport {
	return &importReport{
		transferProgress:      newTransferProgress(con, size, progressbar.OptionShowBytes(true)),
		command:               command,
		domainRejectionCounts: map[string]int64{},
	}
}

func (r *importReport) openRejects(source *linkfile.Reader) (closeFile func() error, err error) {
	if r.command.Rejects == "" {
		return func() error { return nil }, nil
	}
	file, err := os.OpenFile(r.command.Rejects, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	buffer := bufio.NewWriter(file)
	r.rejects, err = source.Rejects(buffer)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() error { return errors.Join(buffer.Flush(), file.Close()) }, nil
}

func (r *importReport) recordRow(row importer.ImportedRow) error {
	r.totals.Rows++
	if row.Err != nil {
		return r.recordRejection(row.Row, row.Err.Error(), false)
	}
	var reasons []string
	onlyDomainErrors := true
	for _, result := range row.Results {
		if result.Error != nil {
			reasons = append(reasons, r.formatRejection(result))
			onlyDomainErrors = onlyDomainErrors && result.Error.Field == "domain"
		} else if err := r.recordResult(row.Line, result.ImportResult); err != nil {
			return err
		}
	}
	// A row can hold two links, which may fail for the same reason.
	if len(reasons) == 2 && reasons[0] == reasons[1] {
		reasons = reasons[:1]
	}
	if len(reasons) == 0 {
		return nil
	}
	return r.recordRejection(row.Row, strings.Join(reasons, "; "), onlyDomainErrors)
}

func (r *importReport) formatRejection(result importer.ImportResult) string {
	rejection := result.Error
	switch {
	case rejection.Field == "domain" && rejection.Status == http.StatusBadRequest && r.command.Domain == "":
		return rejection.Detail + "; or put every row on one domain with --domain HOST"
	case result.Chained && r.command.DryRun:
		return rejection.Detail + "; a real run takes the row if the file has that link too"
	}
	return rejection.Detail
}

func (r *importReport) recordResult(line int, result transfer.ImportResult) error {
	switch result.Status {
	case transfer.Created:
		r.totals.Created++
	case transfer.Updated:
		r.totals.Updated++
	case transfer.Unchanged:
		r.totals.Unchanged++
	case transfer.Verified:
		r.totals.Verified++
	case importer.Repeated:
		r.totals.Repeated++
	}
	if result.Trimmed && (result.Status == transfer.Created || result.Status == transfer.Updated) {
		r.totals.Trimmed++
	}
	if result.StaleUntil.After(r.staleUntil) {
		r.staleUntil = result.StaleUntil
	}
	switch {
	case result.ShortURL == "":
		return nil
	case result.Inactive != "":
		r.totals.Inactive++
		r.printNotice(fmt.Sprintf("line %d: %s is not listed, because %s", line, result.ShortURL, result.Inactive))
		return nil
	case r.command.JSON:
		return r.printJSON(map[string]any{"line": line, "shortUrl": result.ShortURL, "url": result.Destination})
	}
	return r.writeAboveBar(func() error { return r.con.printLine("%s %s", result.ShortURL, result.Destination) })
}

func (r *importReport) recordRejection(row linkfile.Row, reason string, isDomainError bool) error {
	r.totals.Rejected++
	if r.rejects != nil {
		if err := r.rejects.Write(row, reason); err != nil {
			return err
		}
	}
	if r.command.JSON {
		return r.printJSON(map[string]any{"line": row.Line, "error": strings.ToValidUTF8(reason, "?")})
	}
	if isDomainError && (len(r.domainRejectionCounts) < maxPrintedRejections || r.domainRejectionCounts[reason] > 0) {
		r.domainRejectionCounts[reason]++
	}
	repeatCount := r.domainRejectionCounts[reason]
	switch {
	case repeatCount == maxPrintedRejections:
		r.printNotice(fmt.Sprintf("line %d, and any later ones on its domain: %s", row.Line, reason))
	case repeatCount > maxPrintedRejections:
	case repeatCount == 1 || r.rejects == nil || r.totals.Rejected <= maxPrintedRejections:
		r.printNotice(fmt.Sprintf("line %d: %s", row.Line, reason))
	}
	return nil
}

func (r *importReport) printJSON(value any) error {
	text, err := json.Marshal(value, json.Deterministic(true))
	return cmp.Or(err, r.writeAboveBar(func() error { return r.con.printJSON(text) }))
}

// finish prints the totals and returns the command's error. importErr is what ended the import early, or nil.
func (r *importReport) finish(importErr error) error {
	r.printNotice(r.formatSummary())
	if r.totals.Trimmed > 0 {
		r.printNotice(fmt.Sprintf("Links whose title or tags were cut to the limits: %s.",
			humanize.Comma(r.totals.Trimmed)))
	}
	if r.totals.Inactive > 0 {
		r.printNotice(fmt.Sprintf("Links not listed because they do not redirect: %s.",
			humanize.Comma(r.totals.Inactive)))
	}
	if !r.staleUntil.IsZero() {
		r.printNotice("Warning: a node has not confirmed the updates, and may serve old values until " +
			formatTime(r.staleUntil) + ".")
	}
	if r.command.JSON {
		importErr = cmp.Or(importErr, r.printJSON(r.totals))
	}
	switch {
	case importErr != nil:
		return fmt.Errorf("%w\nstopped before the end of the file; running it again is safe", importErr)
	case r.totals.Rejected == 0:
		return nil
	case r.rejects != nil:
		return fmt.Errorf("not every row passed; %s has each that did not, with the reason", r.command.Rejects)
	}
	return errors.New("not every row passed; --rejects FILE collects those that did not")
}

func (r *importReport) formatSummary() string {
	totals := r.totals
	var parts []string
	addCount := func(count int64, label string, showZero bool) {
		if count > 0 || showZero {
			parts = append(parts, humanize.Comma(count)+" "+label)
		}
	}
	addCount(totals.Created, "created", !r.command.Verify)
	addCount(totals.Updated, "updated", r.command.Update)
	addCount(totals.Unchanged, "already there", false)
	addCount(totals.Verified, "verified", r.command.Verify)
	addCount(totals.Repeated, "repeated in the file", false)
	addCount(totals.Rejected, "failed", true)
	summary := fmt.Sprintf("Rows read: %s. Links: %s.", humanize.Comma(totals.Rows), strings.Join(parts, ", "))
	if r.command.DryRun {
		summary += " This was a dry run: nothing was written."
	}
	return summary
}
