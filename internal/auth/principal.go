// Package auth authenticates callers by token, session or OIDC, and enforces their roles and limits.
package auth

import (
	"terse/internal/audit"
	"terse/internal/auth/names"
	"terse/internal/problem"
)

// A Role determines what a token may do.
type Role string

// The roles.
const (
	User    Role = names.UserRole    // their own links and pastes
	Admin   Role = names.AdminRole   // everything, without limits
	Monitor Role = names.MonitorRole // metrics and status only
)

// A Principal is a caller. The zero Principal is an anonymous visitor.
type Principal struct {
	Owner   string
	Role    Role
	TokenID string
}

// IsAdmin reports whether p may do everything.
func (p Principal) IsAdmin() bool { return p.Role == Admin }

// Manages reports whether p may read and change what belongs to owner.
func (p Principal) Manages(owner string) bool {
	return p.IsAdmin() || p.Role == User && p.Owner == owner
}

// RequireAdmin rejects all but admins. action completes "only an admin may".
func (p Principal) RequireAdmin(action string) error {
	if p.IsAdmin() {
		return nil
	}
	return p.newAccessError("only an admin may " + action)
}

// RequireMonitor rejects all but monitors and admins.
func (p Principal) RequireMonitor(action string) error {
	if p.IsAdmin() || p.Role == Monitor {
		return nil
	}
	return p.newAccessError("only a monitor or an admin may " + action)
}

// RequireUser rejects all but users and admins, who can own links and pastes.
func (p Principal) RequireUser(action string) error {
	if p.IsAdmin() || p.Role == User {
		return nil
	}
	return p.newAccessError("only a user or an admin may " + action)
}

func (p Principal) newAccessError(detail string) error {
	if p.Role == "" {
		return errNoToken
	}
	return problem.New(problem.Forbidden, "%s", detail)
}

// NewEvent returns the audit event of a change that p makes to owner's target.
func (p Principal) NewEvent(action, target, owner string, before, after any) audit.Event {
	return audit.Event{
		Actor:   p.Owner,
		TokenID: p.TokenID,
		Action:  action,
		Target:  target,
		Owner:   owner,
		Before:  before,
		After:   after,
	}
}

// ValidateOwner returns a problem in the request field "owner" unless owner is a valid name.
func ValidateOwner(owner string) error {
	if err := names.ValidateOwner(owner); err != nil {
		return problem.NewFieldError("owner", "%v", err)
	}
	return nil
}
