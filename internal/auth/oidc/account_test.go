package oidc

import (
	"testing"

	"terse/internal/auth/oidc/oidctest"
)

func TestAuthenticateMapsClaimsToOwnerAndRole(t *testing.T) {
	t.Parallel()
	server := oidctest.NewServer(t)
	issuer := newTestIssuer(t, newTestSettings(server))
	for _, test := range []struct {
		claims      oidctest.Claims
		owner, role string
	}{
		{nil, "oidc:ann", "user"},
		{
			oidctest.Claims{"aud": []string{"other", "terse"}, "groups": []any{1, "watchers", "ops", "staff"}},
			"oidc:ann", "admin",
		},
		{oidctest.Claims{"sub": "a|b=", "groups": "watchers"}, "oidc:a=7Cb=3D", "monitor"},
		{oidctest.Claims{"sub": "admin"}, "oidc:admin", "user"},
		{oidctest.Claims{"sub": "boss", "groups": nil}, "admin", "admin"},
		{oidctest.Claims{"sub": "successor", "groups": "ops"}, "oidc:former", "user"},
	} {
		issuer.expectAccepted(server.Sign(test.claims), test.owner, test.role)
	}
	issuer.expectRejected(server.Sign(oidctest.Claims{"sub": "former"}), "another subject")
	for _, groups := range []any{nil, "admin", "not ops", []string{"Staff"}} {
		issuer.expectRejected(server.Sign(oidctest.Claims{"groups": groups}), "oidc.roles")
	}
}

func TestAuthenticateReadsConfiguredRoleClaim(t *testing.T) {
	t.Parallel()
	server := oidctest.NewServer(t)
	for roleClaim, overrides := range map[string]oidctest.Claims{
		"realm_access.roles":        {"realm_access": oidctest.Claims{"roles": []string{"ops"}}},
		"https://example.com/roles": {"https://example.com/roles": []string{"ops"}},
		"scope":                     {"scope": "openid ops"},
	} {
		settings := newTestSettings(server)
		settings.RoleClaim = roleClaim
		newTestIssuer(t, settings).expectAccepted(server.Sign(overrides), "oidc:ann", "admin")
	}
}

func TestAuthenticatePreventsOwnerImpersonation(t *testing.T) {
	t.Parallel()
	server := oidctest.NewServer(t)
	settings := newTestSettings(server)
	settings.OwnerClaim = "email"
	issuer := newTestIssuer(t, settings)
	signEmail := func(subject, email string, verified any) string {
		return server.Sign(oidctest.Claims{"sub": subject, "email": email, "email_verified": verified})
	}
	issuer.expectRejected(server.Sign(nil), "lacks the claim email")
	for _, verified := range []any{nil, false, "false", []bool{true}} {
		issuer.expectRejected(signEmail("eve", "ann@example.com", verified), "not verified")
	}
	issuer.expectAccepted(signEmail("ann", "ann@example.com", true), "oidc:ann@example.com", "user")
	issuer.expectAccepted(signEmail("eve", "admin", true), "oidc:admin", "user")

	reassigned := signEmail("eve", "ann@example.com", true)
	issuer.expectRejected(reassigned, "another subject")
	newTestIssuerOnStore(t, settings, issuer.store).expectRejected(reassigned, "another subject")
}

func TestAuthenticateAcceptsEntraDomainVerification(t *testing.T) {
	t.Parallel()
	server := oidctest.NewServer(t)
	settings := newTestSettings(server)
	settings.OwnerClaim = "email"
	issuer := newTestIssuer(t, settings)
	const email = "ann@example.com"
	for _, value := range []any{true, "true", "1", 1} {
		issuer.expectAccepted(server.Sign(oidctest.Claims{"email": email, "xms_edov": value}), "oidc:"+email, "user")
	}
	for _, value := range []any{false, "false", "0", 0, []bool{true}} {
		issuer.expectRejected(server.Sign(oidctest.Claims{"email": email, "xms_edov": value}), "not verified")
	}
	conflicting := oidctest.Claims{"email": email, "xms_edov": true, "email_verified": false}
	issuer.expectRejected(server.Sign(conflicting), "not verified")
}
