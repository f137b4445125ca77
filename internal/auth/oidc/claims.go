package oidc

import (
	"strings"

	"terse/internal/auth/names"
)

type claims map[string]any

const (
	claimSubject       = "sub"
	claimEmail         = "email"
	claimEmailVerified = "email_verified"
	// claimEmailDomainVerified is what Entra sends instead of email_verified.
	claimEmailDomainVerified = "xms_edov"
)

// getValue returns the claim named path or, if there is none, the nested claim at that dotted path.
func (c claims) getValue(path string) any {
	if value, ok := c[path]; ok {
		return value
	}
	first, rest, _ := strings.Cut(path, ".")
	if nested, ok := c[first].(map[string]any); ok {
		return claims(nested).getValue(rest)
	}
	return nil
}

// getStrings returns a claim that is a list or one string. Only scopes are split
// at spaces, because a group's name may contain them.
func (c claims) getStrings(path string) (values []string) {
	switch claim := c.getValue(path).(type) {
	case string:
		if isScopeClaim(path) {
			return strings.Fields(claim)
		}
		return []string{claim}
	case []any:
		for _, item := range claim {
			if value, ok := item.(string); ok {
				values = append(values, value)
			}
		}
	}
	return values
}

func isScopeClaim(path string) bool { return path == "scope" || path == "scp" }

// findHighestRole returns the most privileged role that the claims map to, or "".
func (c claims) findHighestRole(settings Settings) (highest string) {
	for _, value := range c.getStrings(settings.RoleClaim) {
		if role := settings.Roles[value]; names.RankRole(role) > names.RankRole(highest) {
			highest = role
		}
	}
	return highest
}

func (c claims) deriveOwner(ownerClaim string) (string, error) {
	name, _ := c.getValue(ownerClaim).(string)
	if name == "" {
		return "", rejectJWT("it lacks the claim %s (oidc.owner_claim)", ownerClaim)
	}
	if ownerClaim == claimEmail && !c.isEmailVerified() {
		return "", rejectJWT("its e-mail address is not verified (email_verified or xms_edov)")
	}
	owner := Prefix + names.EscapeOwnerSuffix(name)
	if len(owner) > names.MaxOwnerLength {
		return "", rejectJWT("its claim %s is too long for an owner, whose limit is %d bytes",
			ownerClaim, names.MaxOwnerLength)
	}
	return owner, nil
}

// getEmailVerification returns the claim that says whether the email is verified, or nil.
func (c claims) getEmailVerification() any {
	if value := c[claimEmailVerified]; value != nil {
		return value
	}
	return c[claimEmailDomainVerified]
}

// isEmailVerified accepts the encodings of true that issuers use. Entra sends "1" in some tokens.
func (c claims) isEmailVerified() bool {
	value := c.getEmailVerification()
	return value == true || value == "true" || value == "1" || value == float64(1)
}
