package link

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strings"

	"golang.org/x/sync/errgroup"

	"terse/internal/auth"
	"terse/internal/link/internal/record"
	"terse/internal/patch"
	"terse/internal/problem"
	"terse/shard/control"
)

// bulkPageSize is the default page size, and the number of links that are changed
// concurrently, so that their cache invalidations share entries of the control log.
const bulkPageSize = 256

// A BulkRequest requests one change to a page of the links that Filter selects.
type BulkRequest struct {
	Filter Filter `json:"filter"`
	// All confirms that an empty Filter is intended.
	All    bool   `json:"all,omitzero"`
	Cursor string `json:"cursor,omitzero"`
	Limit  int    `json:"limit,omitzero"`

	// Exactly one of these three must be set.
	Patch  *Patch `json:"patch,omitzero"`
	ToHost string `json:"toHost,omitzero"`
	Delete bool   `json:"delete,omitzero"`

	DryRun bool `json:"dryRun,omitzero"`
}

// A BulkPage is the result of one page of a bulk change.
type BulkPage struct {
	Changed   int `json:"changed"`
	Unchanged int `json:"unchanged"`
	// Links is set by a dry run: the links as they would be after an edit, or before a delete.
	Links    []Link          `json:"links,omitzero"`
	Rejected []Rejection     `json:"refused"`
	Next     string          `json:"next,omitzero"`
	Outcome  control.Outcome `json:"-"`
}

// A Rejection is the reason why one link could not be changed.
type Rejection struct {
	ShortURL string `json:"shortUrl"`
	Detail   string `json:"detail"`
}

var errNoChange = errors.New("the link needs no change")

// ApplyBulk changes one page of links, and waits until no node serves an old version
// of any. After a failure, repeating the request completes the page.
func (s *Service) ApplyBulk(ctx context.Context, principal auth.Principal, request BulkRequest) (BulkPage, error) {
	filter, err := s.compileFilter(principal, request.Filter)
	if err != nil {
		return BulkPage{}, err
	}
	if err := request.validate(principal); err != nil {
		return BulkPage{}, err
	}
	query := Query{Filter: request.Filter, Cursor: request.Cursor, Limit: cmp.Or(request.Limit, bulkPageSize)}
	matches, next, err := s.SearchRecords(ctx, principal, query, LiveRecords)
	if err != nil {
		return BulkPage{}, err
	}
	if !request.DryRun && len(matches) > 0 {
		if err := s.deps.Owners.AdmitChanges(ctx, principal, len(matches)); err != nil {
			return BulkPage{}, err
		}
	}
	results := make([]error, len(matches))
	var changes errgroup.Group
	changes.SetLimit(bulkPageSize)
	for i := range matches {
		changes.Go(func() error {
			results[i] = s.changeMatch(ctx, principal, &request, &filter, &matches[i])
			return nil
		})
	}
	_ = changes.Wait() // errors are stored per link

	page, err := s.summarizeBulk(matches, results, request.DryRun)
	if err != nil {
		return BulkPage{}, err
	}
	page.Next = next
	if request.DryRun {
		return page, nil
	}
	// The end of the log also covers the invalidations of an earlier attempt that failed before its barrier.
	if err := s.deps.Control.Sync(ctx); err != nil {
		return BulkPage{}, err
	}
	page.Outcome = s.deps.Control.AwaitBarrier(ctx, s.deps.Control.Position())
	return page, nil
}

// summarizeBulk counts results, which are parallel to matches. An internal error fails the page.
func (s *Service) summarizeBulk(matches []record.Named, results []error, isDryRun bool) (BulkPage, error) {
	var page BulkPage
	for i, result := range results {
		match := &matches[i]
		switch {
		case result == nil:
			page.Changed++
			if isDryRun {
				page.Links = append(page.Links, s.DescribeRecord(match.Name, &match.Record))
			}
		case errors.Is(result, errNoChange), errors.Is(result, ErrNotFound):
			page.Unchanged++
		case problem.KindOf(result) != 0:
			shortURL := s.DescribeRecord(match.Name, &match.Record).ShortURL
			page.Rejected = append(page.Rejected, Rejection{ShortURL: shortURL, Detail: result.Error()})
		default:
			return BulkPage{}, result
		}
	}
	return page, nil
}

func (b *BulkRequest) validate(principal auth.Principal) error {
	changeCount := 0
	for _, isSet := range []bool{b.Patch != nil, b.ToHost != "", b.Delete} {
		if isSet {
			changeCount++
		}
	}
	switch {
	case changeCount != 1:
		return problem.New(problem.Invalid, "give exactly one of patch, toHost and delete")
	case !b.All && (b.Filter == Filter{} || b.Filter == Filter{Owner: AllOwners}):
		return problem.NewFieldError("filter", `an empty filter matches every link; set "all" if that is meant`)
	case b.ToHost != "":
		_, err := parseHost("toHost", b.ToHost)
		return err
	case b.Delete:
		return nil
	case b.Patch.Password.Set:
		return problem.NewFieldError("patch", "passwords are set one link at a time")
	}
	return applyAdminFields(principal, &record.Record{}, *b.Patch)
}

// changeMatch first applies the change to a copy of match, so that a link that needs no
// change costs no cache invalidation. A dry run of an edit leaves that copy in match.
func (s *Service) changeMatch(
	ctx context.Context, principal auth.Principal, request *BulkRequest, filter *compiledFilter, match *record.Named,
) error {
	edit := func(r *record.Record) error {
		if !filter.matchesRecord(match.Name, r) { // it was edited after the search
			return errNoChange
		}
		before := *r
		if err := s.applyBulkChange(ctx, principal, request, match.Name, r); err != nil {
			return err
		}
		if r.Equal(&before) {
			return errNoChange
		}
		return nil
	}
	preview := match.Record
	if err := edit(&preview); err != nil {
		return err
	}
	if !request.DryRun {
		_, _, err := s.UpdateRecord(ctx, principal, match.Name, edit)
		return err
	}
	if !request.Delete {
		match.Record = preview
	}
	return nil
}

func (s *Service) applyBulkChange(
	ctx context.Context, principal auth.Principal, request *BulkRequest, name record.Name, r *record.Record,
) error {
	switch {
	case request.Delete:
		return applyDelete(principal, r)
	case request.Patch != nil:
		return s.applyPatch(ctx, principal, name, r, *request.Patch)
	case extractHost(r.URL) == "":
		return problem.NewFieldError("toHost", "the destination has no host")
	}
	return s.applyPatch(ctx, principal, name, r, Patch{URL: patch.NewField(replaceHost(r.URL, request.ToHost))})
}

// replaceHost replaces the host of a stored destination, and its port only if host has one.
func replaceHost(url, host string) string {
	scheme, rest, _ := strings.Cut(url, "//")
	end := strings.IndexAny(rest+"/", `/\?#`)
	start := strings.LastIndexByte(rest[:end], '@') + 1
	if _, _, err := net.SplitHostPort(host); err != nil {
		if _, port, err := net.SplitHostPort(rest[start:end]); err == nil {
			end -= len(":" + port)
		}
		if strings.Contains(host, ":") && !strings.HasPrefix(host, "[") {
			host = "[" + host + "]"
		}
	}
	return scheme + "//" + rest[:start] + host + rest[end:]
}
