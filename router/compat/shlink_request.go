package compat

import (
	"time"

	"terse/internal/link"
	"terse/internal/patch"
	"terse/internal/problem"
	"terse/keygen"
)

// shlinkOptions are the fields that a create and an edit share.
type shlinkOptions struct {
	LongURL      patch.Field[string]   `json:"longUrl"`
	Title        patch.Field[string]   `json:"title"`
	Tags         patch.Field[[]string] `json:"tags"`
	ValidUntil   patch.Field[string]   `json:"validUntil"`
	MaxVisits    patch.Field[*int64]   `json:"maxVisits"`
	ForwardQuery patch.Field[*bool]    `json:"forwardQuery"`

	// Unsupported features, accepted only with a value that disables them.
	ValidSince     string            `json:"validSince"`
	Crawlable      bool              `json:"crawlable"`
	ValidateURL    bool              `json:"validateUrl"`
	DeviceLongURLs map[string]string `json:"deviceLongUrls"`
}

type shlinkCreateRequest struct {
	shlinkOptions
	CustomSlug string `json:"customSlug"`
	Domain     string `json:"domain"`

	// Unsupported features, as in shlinkOptions.
	FindIfExists    bool   `json:"findIfExists"`
	ShortCodeLength int    `json:"shortCodeLength"`
	PathPrefix      string `json:"pathPrefix"`
}

func newUnsupportedFieldError(field, reason string) error {
	return problem.NewFieldError(field, "%s is not supported: Terse %s", field, reason)
}

func (o *shlinkOptions) toLinkPatch() (link.Patch, error) {
	linkPatch := link.Patch{URL: o.LongURL, OptionsPatch: link.OptionsPatch{Title: o.Title, Tags: o.Tags}}
	linkPatch.MaxClicks.Set = o.MaxVisits.Set
	if maxVisits := o.MaxVisits.Value; maxVisits != nil {
		if *maxVisits < 1 {
			return link.Patch{}, problem.NewFieldError("maxVisits",
				"maxVisits must be at least 1, or null for no limit")
		}
		linkPatch.MaxClicks.Value = *maxVisits
	}
	linkPatch.ExpiresAt.Set = o.ValidUntil.Set
	if o.ValidUntil.Value != "" {
		validUntil, err := time.Parse(time.RFC3339, o.ValidUntil.Value)
		if err != nil {
			return link.Patch{}, problem.NewFieldError("validUntil",
				"validUntil must be a time such as 2030-01-01T10:00:00+00:00")
		}
		linkPatch.ExpiresAt.Value = &validUntil
	}
	if o.ForwardQuery.Set {
		linkPatch.ForwardQuery = patch.NewField(o.ForwardQuery.Value == nil || *o.ForwardQuery.Value)
	}
	return linkPatch, o.rejectUnsupportedOptions()
}

func (o *shlinkOptions) rejectUnsupportedOptions() error {
	for _, url := range o.DeviceLongURLs {
		if url != "" {
			return newUnsupportedFieldError("deviceLongUrls", "sends every device to the same URL")
		}
	}
	switch {
	case o.ValidSince != "":
		return newUnsupportedFieldError("validSince", "serves a link as soon as it is created")
	case o.Crawlable:
		return newUnsupportedFieldError("crawlable", "does not list links in robots.txt")
	case o.ValidateURL:
		return newUnsupportedFieldError("validateUrl", "never requests a destination")
	}
	return nil
}

func (r *shlinkCreateRequest) toLinkRequest() (link.Request, error) {
	linkPatch, err := r.toLinkPatch()
	if err != nil {
		return link.Request{}, err
	}
	linkRequest := link.Request{
		Alias:  r.CustomSlug,
		Domain: r.Domain,
		Options: link.Options{
			URL:          linkPatch.URL.Value,
			Title:        linkPatch.Title.Value,
			Tags:         linkPatch.Tags.Value,
			MaxClicks:    linkPatch.MaxClicks.Value,
			ForwardQuery: true, // Shlink's default
		},
	}
	linkRequest.ExpiresAt = linkPatch.ExpiresAt.Value
	linkPatch.ForwardQuery.Apply(&linkRequest.ForwardQuery)
	return linkRequest, r.rejectUnsupportedCreateOptions()
}

func (r *shlinkCreateRequest) rejectUnsupportedCreateOptions() error {
	switch {
	case r.FindIfExists:
		return newUnsupportedFieldError("findIfExists",
			"creates a new link each time, unless the request has an Idempotency-Key")
	case r.PathPrefix != "":
		return newUnsupportedFieldError("pathPrefix", "takes a prefix only as part of customSlug")
	case r.CustomSlug == "" && r.ShortCodeLength != 0 && r.ShortCodeLength != keygen.KeyLength:
		return newUnsupportedFieldError("shortCodeLength", "generates codes of 8 characters")
	}
	return nil
}
