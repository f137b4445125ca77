package link

import (
	"cmp"
	"time"

	"terse/internal/alias"
	"terse/internal/link/internal/record"
)

// Visibility determines who may follow a link.
type Visibility string

// The values of Visibility.
const (
	Public    Visibility = "public"
	TokenOnly Visibility = "token"
)

// Options are the fields that a link's creator chooses, other than its name, expiry and password.
type Options struct {
	URL          string     `json:"url"`
	Status       int        `json:"status,omitzero"`
	Title        string     `json:"title,omitzero"`
	Tags         []string   `json:"tags"`
	ForwardQuery bool       `json:"forwardQuery"`
	Visibility   Visibility `json:"visibility,omitzero"`
	MaxClicks    int64      `json:"maxClicks,omitzero"`
	Disabled     bool       `json:"disabled"`
}

// A Link is the API representation of a link.
type Link struct {
	Key      string `json:"key"`
	ShortURL string `json:"shortUrl"`
	Options
	Alias       string    `json:"alias,omitzero"`
	Domain      string    `json:"domain,omitzero"`
	HasPassword bool      `json:"hasPassword,omitzero"`
	TakenDown   bool      `json:"takenDown,omitzero"`
	Owner       string    `json:"owner"`
	CreatedAt   time.Time `json:"createdAt"`
	ExpiresAt   time.Time `json:"expiresAt,omitzero"`
	// SoftDeleted is set by the sweep, within minutes of ExpiresAt.
	SoftDeleted bool  `json:"softDeleted,omitzero"`
	Version     int64 `json:"version"`
	// Clicks is set only by a list with Query.Clicks.
	Clicks *int64 `json:"clicks,omitzero"`
}

// A Ref is a link's key and domain as a caller gives them. An empty Domain is the default domain.
type Ref struct{ Key, Domain string }

// DescribeRecord returns the API representation of r, which is stored under name.
func (s *Service) DescribeRecord(name record.Name, r *record.Record) Link {
	key, host := name.Split()
	link := Link{
		Key:         key,
		Options:     getOptions(r),
		Domain:      host,
		HasPassword: r.Flags.HasAny(record.HasPassword),
		TakenDown:   r.Flags.HasAny(record.TakenDown),
		Owner:       r.Owner,
		CreatedAt:   record.ToTime(r.CreatedAt),
		ExpiresAt:   record.ToTime(r.ExpiresAt),
		SoftDeleted: r.Flags.HasAny(record.SoftDeleted),
		Version:     r.Version,
	}
	link.Status = cmp.Or(link.Status, s.deps.Settings.Status)
	path := key
	if r.Flags.HasAny(record.Aliased) {
		link.Alias = key
		path = alias.Escape(key)
	}
	link.ShortURL = s.deps.Domains.GetOrigin(host) + "/" + path
	return link
}
