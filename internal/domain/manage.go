package domain

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"terse/internal/audit"
	"terse/internal/auth"
	"terse/internal/destination"
	"terse/internal/patch"
	"terse/internal/problem"
	"terse/shard"
	"terse/shard/control"
)

// A Patch is a JSON merge patch of a domain.
type Patch struct {
	Owners      patch.Field[[]string] `json:"owners,omitzero"`
	RootURL     patch.Field[string]   `json:"rootUrl,omitzero"`
	NotFoundURL patch.Field[string]   `json:"notFoundUrl,omitzero"`
	FallbackURL patch.Field[string]   `json:"fallbackUrl,omitzero"`
}

var errNotFound = problem.New(problem.NotFound, "there is no such domain")

// List returns the domains on which principal may create links, the default one first.
func (r *Registry) List(principal auth.Principal) []Domain {
	base, _ := r.table.Get("")
	domains := []Domain{r.describeDomain(principal, base)}
	for host, domain := range r.table.All() {
		if host != "" && !domain.Removed && domain.isGrantedTo(principal) {
			domains = append(domains, r.describeDomain(principal, domain))
		}
	}
	return domains
}

// Get returns a domain that List would include.
func (r *Registry) Get(principal auth.Principal, rawHost string) (Domain, error) {
	host, err := r.RequireGrant(principal, rawHost)
	if err != nil {
		return Domain{}, errNotFound
	}
	domain, _ := r.table.Get(host)
	return r.describeDomain(principal, domain), nil
}

// describeDomain returns domain as principal may see it. Only admins see other owners.
func (r *Registry) describeDomain(principal auth.Principal, domain Domain) Domain {
	if domain.Host == "" {
		domain.Host = r.base.Host
		domain.Default = true
		domain.Owners = []string{allOwners}
	} else if !principal.IsAdmin() {
		domain.Owners = []string{principal.Owner}
	}
	return domain
}

// Add starts serving a domain. Adding a removed domain makes its links resolve again.
func (r *Registry) Add(
	ctx context.Context, principal auth.Principal, rawHost string, changes Patch,
) (Domain, control.Outcome, error) {
	if rawHost == "" {
		return Domain{}, control.Outcome{}, problem.NewFieldError("host", "host is required")
	}
	return r.updateDomain(ctx, principal, "domain.add", rawHost, func(domain *Domain, isServed bool) error {
		if isServed {
			return problem.New(problem.Conflict, "the domain %s is served already", rawHost).WithField("host")
		}
		domain.Removed = false
		return r.applyPatch(domain, changes)
	})
}

// Edit changes a domain, which may be the default one.
func (r *Registry) Edit(
	ctx context.Context, principal auth.Principal, rawHost string, changes Patch,
) (Domain, control.Outcome, error) {
	return r.updateDomain(ctx, principal, "domain.edit", rawHost, func(domain *Domain, isServed bool) error {
		if !isServed {
			return errNotFound
		}
		return r.applyPatch(domain, changes)
	})
}

// Remove stops serving a custom domain. Its links stay stored.
func (r *Registry) Remove(ctx context.Context, principal auth.Principal, rawHost string) (control.Outcome, error) {
	markRemoved := func(domain *Domain, isServed bool) error {
		switch {
		case domain.Host == "":
			return problem.New(problem.Conflict, "the default domain comes from base_url, and cannot be removed")
		case domain.Removed:
			return shard.ErrUnchanged
		case !isServed:
			return errNotFound
		}
		*domain = Domain{Host: domain.Host, Removed: true}
		return nil
	}
	_, outcome, err := r.updateDomain(ctx, principal, "domain.remove", rawHost, markRemoved)
	return outcome, err
}

// updateDomain applies edit, records action in the audit trail, and waits until every node has the change.
func (r *Registry) updateDomain(
	ctx context.Context, principal auth.Principal, action, rawHost string,
	edit func(domain *Domain, isServed bool) error,
) (Domain, control.Outcome, error) {
	if err := principal.RequireAdmin("change domains"); err != nil {
		return Domain{}, control.Outcome{}, err
	}
	host, err := r.parseHost("host", rawHost)
	if err != nil {
		return Domain{}, control.Outcome{}, err
	}
	editAndDescribe := func(domain *Domain, exists bool) (audit.Event, error) {
		domain.Host = host
		isServed := host == "" || exists && !domain.Removed
		event := principal.NewEvent(action, cmp.Or(host, r.base.Host), "", nil, nil)
		if isServed {
			event.Before = r.describeDomain(principal, *domain)
		}
		err := edit(domain, isServed)
		if !domain.Removed {
			event.After = r.describeDomain(principal, *domain)
		}
		return event, err
	}
	domain, outcome, err := audit.Update(ctx, r.table, r.trail, host, editAndDescribe)
	return r.describeDomain(principal, domain), outcome, err
}

func (r *Registry) applyPatch(domain *Domain, changes Patch) error {
	if domain.Host == "" && (changes.Owners.Set || changes.RootURL.Value != "") {
		return problem.New(problem.Invalid,
			"the default domain is open to all owners and has the web app at its root: it takes no owners or rootUrl")
	}
	changes.Owners.Apply(&domain.Owners)
	domain.Owners = slices.Compact(slices.Sorted(slices.Values(domain.Owners)))
	for _, owner := range domain.Owners {
		if err := auth.ValidateOwner(owner); err != nil && owner != allOwners {
			return problem.NewFieldError("owners", "%v", err)
		}
	}
	if strings.ContainsAny(changes.FallbackURL.Value, "?#") {
		return problem.NewFieldError("fallbackUrl",
			"fallbackUrl gets each visit's path appended, so it takes no query or fragment")
	}
	return cmp.Or(
		r.applyURLField(domain, "rootUrl", &domain.RootURL, changes.RootURL),
		r.applyURLField(domain, "notFoundUrl", &domain.NotFoundURL, changes.NotFoundURL),
		r.applyURLField(domain, "fallbackUrl", &domain.FallbackURL, changes.FallbackURL),
	)
}

func (r *Registry) applyURLField(domain *Domain, field string, url *string, change patch.Field[string]) error {
	change.Apply(url)
	if change.Value == "" {
		return nil
	}
	parsed, err := destination.Normalize(change.Value, webSchemes)
	if err != nil {
		return problem.NewFieldError(field, "%s: %v", field, err)
	}
	if _, isServed := r.FindByDestination(parsed); isServed || parsed.Host == domain.Host {
		return problem.NewFieldError(field, "%s is on one of this service's own domains, and could loop", field)
	}
	*url = parsed.URL
	return nil
}
