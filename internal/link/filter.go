package link

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"terse/internal/auth"
	"terse/internal/destination"
	"terse/internal/index"
	"terse/internal/link/internal/record"
	"terse/internal/problem"
)

// AllOwners is the Filter.Owner that selects the links of all owners.
const AllOwners = "*"

// maxSearchBytes bounds Filter.Q, which is compared with every scanned link.
const maxSearchBytes = 1024

// A Filter selects the links that match all of its non-empty fields.
type Filter struct {
	// Owner is the caller by default. Admins may name another, or "*" for all.
	Owner           string `json:"owner,omitzero"`
	Tag             string `json:"tag,omitzero"`
	Domain          string `json:"domain,omitzero"`
	DestinationHost string `json:"destinationHost,omitzero"`
	// Q is a case-insensitive substring of the key, the destination, the title or a tag.
	Q string `json:"q,omitzero"`
}

// A compiledFilter is a Filter that is authorized, validated and in the canonical form of records.
type compiledFilter struct {
	Filter
	// hasDomain distinguishes the default domain, whose canonical form is empty, from any domain.
	hasDomain bool
	// selectsTombstones selects deleted links instead of live ones.
	selectsTombstones bool
}

func (s *Service) compileFilter(principal auth.Principal, filter Filter) (compiled compiledFilter, err error) {
	compiled = compiledFilter{
		Filter:    Filter{Owner: cmp.Or(filter.Owner, principal.Owner), Tag: filter.Tag, Q: strings.ToLower(filter.Q)},
		hasDomain: filter.Domain != "",
	}
	if err := authorizeOwnerFilter(principal, compiled.Owner); err != nil {
		return compiledFilter{}, err
	}
	if filter.DestinationHost != "" {
		compiled.DestinationHost, err = parseHost("destinationHost", filter.DestinationHost)
		if err != nil {
			return compiledFilter{}, err
		}
	}
	compiled.Domain, err = s.deps.Domains.CanonicalizeHost(filter.Domain)
	if err != nil {
		return compiledFilter{}, err
	}
	return compiled, cmp.Or(
		validateLine("tag", filter.Tag, record.MaxTagBytes),
		validateLine("q", filter.Q, maxSearchBytes),
	)
}

func authorizeOwnerFilter(principal auth.Principal, owner string) error {
	if err := principal.RequireUser("list links"); err != nil {
		return err
	}
	if owner != principal.Owner {
		if err := principal.RequireAdmin("list the links of other owners"); err != nil {
			return err
		}
	}
	if owner == AllOwners {
		return nil
	}
	return auth.ValidateOwner(owner)
}

// parseHost returns rawHost in the form of Destination.Host, without a port. An error names field.
func parseHost(field, rawHost string) (string, error) {
	host := rawHost
	if address, err := netip.ParseAddr(host); err == nil && address.Is6() {
		host = "[" + host + "]"
	}
	parsed, err := destination.Normalize("https://"+host, []string{"https"})
	if err != nil || strings.ContainsAny(host, `/\?#@*`) {
		return "", problem.NewFieldError(field, "%s must be a host such as example.com, not %.300q", field, rawHost)
	}
	return parsed.Host, nil
}

// listTerms returns index terms whose intersection contains every selected link. Across
// owners only the destination host is indexed, and matchesRecord checks the other fields.
func (f *compiledFilter) listTerms() []index.Term {
	if f.selectsTombstones {
		return []index.Term{newTombstoneTerm(f.Owner)}
	}
	var terms []index.Term
	if f.DestinationHost != "" {
		terms = append(terms, newHostTerm(f.Owner, f.DestinationHost))
	}
	if f.Owner != AllOwners && f.Tag != "" {
		terms = append(terms, newTagTerm(f.Owner, f.Tag))
	}
	if f.Owner != AllOwners && f.hasDomain {
		terms = append(terms, newDomainTerm(f.Owner, f.Domain))
	}
	if terms == nil {
		return []index.Term{newOwnerTerm(f.Owner)}
	}
	return terms
}

func (f *compiledFilter) matchesRecord(name record.Name, r *record.Record) bool {
	key, domain := name.Split()
	containsQ := func(text string) bool { return strings.Contains(strings.ToLower(text), f.Q) }
	return r.Version > 0 && r.IsDeleted() == f.selectsTombstones &&
		(f.Owner == AllOwners || f.Owner == r.Owner) &&
		(f.Tag == "" || slices.Contains(r.Tags, f.Tag)) &&
		(!f.hasDomain || f.Domain == domain) &&
		(f.DestinationHost == "" || f.DestinationHost == extractHost(r.URL)) &&
		(f.Q == "" || containsQ(key) || containsQ(r.URL) || containsQ(r.Title) ||
			slices.ContainsFunc(r.Tags, containsQ))
}
