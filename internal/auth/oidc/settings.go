package oidc

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"

	"terse/internal/auth/names"
	"terse/shard"
)

// Settings is the [oidc] table of the config file.
type Settings struct {
	Issuer string `toml:"issuer"`
	// Audience must be in the aud claim of every JWT.
	Audience string `toml:"audience"`

	// The client's credentials are for signing in from a browser.
	ClientID         string `toml:"client_id"`
	ClientSecret     string `toml:"client_secret"`
	ClientSecretFile string `toml:"client_secret_file"`
	// Scopes are requested in addition to the default ones, whether or not the issuer lists them.
	Scopes []string `toml:"scopes"`

	// OwnerClaim is the claim whose value, after Prefix, is the owner.
	OwnerClaim string `toml:"owner_claim"`
	// RoleClaim holds the values that Roles maps. A dotted path selects a nested claim.
	RoleClaim string            `toml:"role_claim"`
	Roles     map[string]string `toml:"roles"`
	// Subjects take precedence over the claims. Only they can name an owner without Prefix.
	Subjects []SubjectMapping `toml:"subjects"`
}

// A SubjectMapping assigns an owner and a role to one sub claim. The default Role is "user".
type SubjectMapping struct {
	Subject string `toml:"subject"`
	Owner   string `toml:"owner"`
	Role    string `toml:"role"`
}

// DefaultSettings returns settings without an issuer, under which no JWT is accepted.
func DefaultSettings() Settings { return Settings{OwnerClaim: claimSubject, RoleClaim: "groups"} }

// IsEnabled reports whether an issuer is configured.
func (s Settings) IsEnabled() bool { return s.Issuer != "" }

// readClientSecret returns the client secret, from its file if one is named.
func (s Settings) readClientSecret() (string, error) {
	secret, err := shard.Access{Password: s.ClientSecret, PasswordFile: s.ClientSecretFile}.ReadPassword()
	if err != nil {
		return "", fmt.Errorf("oidc.client_secret_file: %w", errors.Unwrap(err))
	}
	return secret, nil
}

// Validate checks the settings without contacting the issuer.
func (s Settings) Validate() error {
	hasNoMappings := len(s.Roles)+len(s.Subjects) == 0
	switch {
	case !s.IsEnabled() && hasNoMappings && s.Audience == "" && s.ClientID == "" && len(s.Scopes) == 0:
		return nil
	case !isSecureURL(s.Issuer):
		return errors.New("oidc.issuer must be an https URL (or http, on loopback)")
	case s.Audience == "":
		return errors.New("oidc.audience is needed, or JWTs meant for any other service would be accepted")
	case hasNoMappings:
		return errors.New("oidc.roles or oidc.subjects is needed: a subject that is not mapped is rejected")
	case s.OwnerClaim == "" || s.RoleClaim == "":
		return errors.New("oidc.owner_claim and oidc.role_claim cannot be empty")
	}
	if _, err := s.readClientSecret(); err != nil {
		return err
	}
	return errors.Join(s.validateScopes(), s.validateMappings())
}

// scopePattern is the grammar of RFC 6749, section 3.3.
var scopePattern = regexp.MustCompile(`^[\x21\x23-\x5B\x5D-\x7E]+$`)

func (s Settings) validateScopes() error {
	if len(s.Scopes) > 0 && s.ClientID == "" {
		return errors.New("oidc.scopes requires oidc.client_id: scopes apply only to sign-in from a browser")
	}
	for _, scope := range s.Scopes {
		if !scopePattern.MatchString(scope) {
			return fmt.Errorf(`oidc.scopes: %q is not a single scope such as "offline_access"`, scope)
		}
	}
	return nil
}

func (s Settings) validateMappings() error {
	for value, role := range s.Roles {
		if !names.IsValidRole(role) {
			return fmt.Errorf("oidc.roles: the role of %q must be user, admin or monitor", value)
		}
	}
	for index, mapping := range s.Subjects {
		if mapping.Subject == "" || s.findSubject(mapping.Subject) != index {
			return fmt.Errorf("oidc.subjects: entry %d has an empty or duplicate subject %q", index+1, mapping.Subject)
		}
		if mapping.Role != "" && !names.IsValidRole(mapping.Role) {
			return fmt.Errorf("oidc.subjects: the role of %q must be user, admin or monitor", mapping.Subject)
		}
		if err := names.ValidateOwner(mapping.Owner); err != nil {
			return fmt.Errorf("oidc.subjects: %q: %w", mapping.Subject, err)
		}
	}
	return nil
}

// findSubject returns the index of subject in s.Subjects, or -1.
func (s Settings) findSubject(subject string) int {
	return slices.IndexFunc(s.Subjects, func(mapping SubjectMapping) bool { return mapping.Subject == subject })
}

// isSecureURL reports whether address uses https or loopback, so that its responses cannot be forged.
func isSecureURL(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" || u.Scheme == "http" && (ip.IsLoopback() || u.Hostname() == "localhost")
}
