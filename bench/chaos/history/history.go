// Package history represents what clients observed of a cluster under faults, and checks it
// against Terse's consistency guarantees. It does no I/O.
package history

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

// MaxNodeCount is the size of the largest cluster that a history can describe. Nodes are numbered from 0.
const MaxNodeCount = 3

// A Kind is a type of request.
type Kind string

// The requests that clients send.
const (
	Create  Kind = "create"  // creates a link with a generated key
	Alias   Kind = "alias"   // creates a link with a chosen key
	Edit    Kind = "edit"    // changes a link's destination
	Delete  Kind = "delete"  // deletes a link or a paste
	Visit   Kind = "visit"   // requests the redirect of a link with no click limit
	Read    Kind = "read"    // reads a link's record or a paste's text
	Burn    Kind = "burn"    // visits a link with a click limit, or reveals a burn-after-reading paste
	Upload  Kind = "upload"  // creates a paste
	Abandon Kind = "abandon" // starts an upload and disconnects before its end
	Count   Kind = "count"   // reads a link's click total
)

// Kinds lists every Kind.
var Kinds = []Kind{Create, Alias, Edit, Delete, Visit, Read, Burn, Upload, Abandon, Count}

// An Op is one request and its response. All times are offsets from the start of the run,
// on the monotonic clock that the clients share.
type Op struct {
	Kind Kind `json:"kind"`
	// Subject is the link's key or the paste's ID. It is empty for a create that returned none.
	Subject string        `json:"subject,omitzero"`
	Client  int           `json:"client"`
	Node    int           `json:"node"`
	Call    time.Duration `json:"call"`
	Return  time.Duration `json:"return"`
	// Status is 0 if no complete response arrived.
	Status int    `json:"status"`
	Error  string `json:"error,omitzero"`
	// Value is the destination, or the digest of the text, that was sent or received.
	Value   string `json:"value,omitzero"`
	Version int    `json:"version,omitzero"`
	Clicks  int    `json:"clicks,omitzero"`

	// MaxUses and ExpiresAt are the limits of the created subject, or 0 if it has none.
	MaxUses   int           `json:"uses,omitzero"`
	ExpiresAt time.Duration `json:"expires,omitzero"`

	// After a 202, UnacknowledgedNodes (all nodes if it is empty) may serve older versions until StaleUntil.
	UnacknowledgedNodes []int         `json:"silent,omitzero"`
	StaleUntil          time.Duration `json:"staleUntil,omitzero"`
}

// IsUnknown reports whether the outcome is unknown: the request may take effect at any later time, or never.
func (o Op) IsUnknown() bool { return o.Status == 0 || o.Status == http.StatusServiceUnavailable }

// IsFailure reports whether the outcome is unknown although the client completed the request.
func (o Op) IsFailure() bool { return o.IsUnknown() && o.Kind != Abandon }

// IsSuccess reports whether the response has a status below 400.
func (o Op) IsSuccess() bool { return !o.IsUnknown() && o.Status < http.StatusBadRequest }

// IsUnconfirmed reports whether the change was stored, but not acknowledged by every node.
func (o Op) IsUnconfirmed() bool { return o.Status == http.StatusAccepted }

// IsWrite reports whether the request can change its subject.
func (o Op) IsWrite() bool { return o.Kind != Visit && o.Kind != Read && o.Kind != Count }

// IsCreate reports whether the request creates a link or a paste.
func (o Op) IsCreate() bool { return o.Kind == Create || o.Kind == Alias || o.Kind == Upload }

// IsStrictCreate reports whether the request creates a paste, or a link with a click limit or an expiry.
func (o Op) IsStrictCreate() bool { return o.Kind == Upload || o.MaxUses > 0 || o.ExpiresAt != 0 }

func (o Op) String() string {
	text := fmt.Sprintf("%.3fs to %.3fs, node %d: %s %s -> %d %s %s",
		o.Call.Seconds(), o.Return.Seconds(), o.Node, o.Kind, o.Subject, o.Status, o.Value, o.Error)
	return strings.TrimSpace(text)
}

// A Span is a time interval on one node.
type Span struct {
	Node int           `json:"node"`
	From time.Duration `json:"from"`
	To   time.Duration `json:"to"`
}

// Overlaps reports whether s intersects the closed interval [from, to].
func (s Span) Overlaps(from, to time.Duration) bool { return s.From <= to && from <= s.To }

// A Fault lasts from its injection until the cluster has recovered.
type Fault struct {
	Name string `json:"name"`
	Span
	// IsDisruptive is set if the fault may make requests fail, and not only slow them down.
	IsDisruptive bool `json:"disrupts"`
}

// A Skew is an interval in which a node's wall clock was, or may have been, wrong by Offset.
type Skew struct {
	Span
	Offset time.Duration `json:"by"`
}

// A History is everything that happened in one run.
type History struct {
	Faults []Fault `json:"faults"`
	// Kills are the intervals in which a node received SIGKILL.
	Kills []Span `json:"kills"`
	// Outages are the intervals in which a node was prevented from storing clicks.
	Outages []Span `json:"outages"`
	Skews   []Skew `json:"skews"`
	Ops     []Op   `json:"ops"`
}
