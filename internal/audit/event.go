// Package audit stores the trail of who changed what, and when.
package audit

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"terse/internal/units"
)

// An Event is one change. Its JSON is both what is stored and what the API shows.
type Event struct {
	// At is the time of recording, unless it is set.
	At      time.Time `json:"at"`
	Actor   string    `json:"actor"`
	TokenID string    `json:"tokenId,omitzero"`
	// Action is a noun and a verb, such as "token.revoke".
	Action string `json:"action"`
	Target string `json:"target"`
	// Owner is the owner of Target.
	Owner string `json:"owner,omitzero"`
	// Before and After are anything that marshals to JSON, and hold no secret.
	// List returns them as *jsontext.Value.
	Before  any     `json:"before,omitzero"`
	After   any     `json:"after,omitzero"`
	Outcome Outcome `json:"outcome"`
}

// Outcome says whether the change was made. The Trail sets it.
type Outcome string

// The outcomes.
const (
	Done        Outcome = "done"
	Rejected    Outcome = "refused"     // the change was certainly not made
	Unconfirmed Outcome = "unconfirmed" // the change may have been made
)

func (e Event) encode() ([]byte, error) { return json.Marshal(e, jsontext.AllowInvalidUTF8(true)) }

// decodeEvent preserves the stored JSON of Before and After.
func decodeEvent(value []byte) (Event, error) {
	var stored struct {
		Event
		Before *jsontext.Value `json:"before"`
		After  *jsontext.Value `json:"after"`
	}
	err := json.Unmarshal(value, &stored)
	if stored.Before != nil {
		stored.Event.Before = stored.Before
	}
	if stored.After != nil {
		stored.Event.After = stored.After
	}
	return stored.Event, err
}

// Settings is the [audit] table of the config file.
type Settings struct {
	// Retention is how long new events are kept, at least.
	Retention units.Duration `toml:"retention"`
}

// DefaultSettings keeps events for a year.
func DefaultSettings() Settings { return Settings{Retention: units.Duration(365 * units.Day)} }

// The bounds of Settings.Retention.
const (
	minRetention = units.Duration(time.Hour)
	maxRetention = units.Duration(3650 * units.Day)
)

// Validate checks the retention.
func (s Settings) Validate() error {
	if s.Retention < minRetention || s.Retention > maxRetention {
		return fmt.Errorf("audit.retention must be between %s and %s, not %s", minRetention, maxRetention, s.Retention)
	}
	return nil
}
