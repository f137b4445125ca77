// Package names defines the valid names of owners and roles, for both auth and oidc.
package names

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The role names.
const (
	MonitorRole = "monitor"
	UserRole    = "user"
	AdminRole   = "admin"
)

// RankRole orders roles by privilege, from 1. It returns 0 for an invalid name.
func RankRole(role string) int {
	return 1 + slices.Index([]string{MonitorRole, UserRole, AdminRole}, role)
}

// IsValidRole reports whether role is one of the role names.
func IsValidRole(role string) bool { return RankRole(role) > 0 }

// MaxOwnerLength, in bytes, bounds the store keys that contain an owner, and fits an e-mail address.
const MaxOwnerLength = 200

// ownerPattern allows only ASCII, so that no owner can be a homoglyph of another.
var ownerPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@+:=-]*$`)

var errInvalidOwner = fmt.Errorf(
	"owner must be 1 to %d ASCII letters, digits or . _ - @ + : =, and start with a letter or digit", MaxOwnerLength)

// ValidateOwner returns an error that states the rules if owner breaks them.
func ValidateOwner(owner string) error {
	if len(owner) > MaxOwnerLength || !ownerPattern.MatchString(owner) {
		return errInvalidOwner
	}
	return nil
}

// EscapeOwnerSuffix encodes text for use after the first character of an owner. It writes
// "=" and every invalid byte as =XX, so different texts have different encodings.
func EscapeOwnerSuffix(text string) string {
	var escaped strings.Builder
	for index := range len(text) {
		if text[index] != '=' && ownerPattern.MatchString("a"+text[index:index+1]) {
			escaped.WriteByte(text[index])
		} else {
			fmt.Fprintf(&escaped, "=%02X", text[index])
		}
	}
	return escaped.String()
}
