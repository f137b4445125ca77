package transfer

import "time"

// An ImportStatus is the outcome of an entry that was not rejected.
type ImportStatus string

// The values of ImportStatus.
const (
	Created   ImportStatus = "created"
	Updated   ImportStatus = "updated"
	Unchanged ImportStatus = "unchanged"
	Verified  ImportStatus = "verified"
)

// An ImportResult is the result of one Entry. Either Status or Err is set.
type ImportResult struct {
	Status ImportStatus `json:"verdict,omitzero"`
	// ShortURL and Destination are set for a keyless entry.
	ShortURL    string `json:"shortUrl,omitzero"`
	Destination string `json:"url,omitzero"`
	// Inactive is the reason why ShortURL does not redirect, or empty.
	Inactive string `json:"inactive,omitzero"`
	// Trimmed means that the title or the tags were truncated to their limits.
	Trimmed bool `json:"trimmed,omitzero"`
	// Chained means that the rejected entry's destination is on this service, so
	// the entry may be accepted after the link that it points to is imported.
	Chained bool `json:"chained,omitzero"`
	// StaleUntil is set if a node has not acknowledged an update.
	StaleUntil time.Time `json:"staleUntil,omitzero"`
	Err        error     `json:"-"`
}
