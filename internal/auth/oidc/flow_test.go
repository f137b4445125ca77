package oidc

import (
	"cmp"
	"errors"
	"net/url"
	"strings"
	"testing"

	"terse/internal/auth/oidc/oidctest"
	"terse/internal/problem"
	"terse/internal/testutil"
	"terse/shard"
)

const callbackURL = "https://sho.example/callback"

// signIn runs a flow, and returns "owner role", "unavailable" or "rejected: cause".
func signIn(t *testing.T, server *oidctest.Server, issuer testIssuer) string {
	t.Helper()
	flow, authURL, err := issuer.BeginFlow(t.Context(), callbackURL)
	testutil.RequireNoError(t, err)
	state, code := server.Authorize(authURL)
	identity, err := issuer.FinishFlow(t.Context(), flow, state, code)
	switch {
	case errors.Is(err, shard.ErrUnavailable):
		return "unavailable"
	case problem.KindOf(err) == problem.Unauthenticated:
		return "rejected: " + err.Error()
	}
	testutil.RequireNoError(t, err)
	account, err := issuer.ResolveAccount(t.Context(), identity)
	testutil.RequireNoError(t, err)
	return account.Owner + " " + account.Role
}

func TestFinishFlowMergesClaims(t *testing.T) {
	t.Parallel()
	const (
		realmRoles   = "realm_access.roles"
		email        = "ann@example.com"
		isUnmapped   = "neither oidc.subjects nor oidc.roles"
		isUnverified = "not verified"
	)
	staff := oidctest.Claims{"groups": []string{"staff"}}
	ops := oidctest.Claims{"groups": []string{"ops"}}
	realm := oidctest.Claims{"roles": []string{"ops"}}
	keycloakToken := oidctest.Claims{"aud": "account", "azp": oidctest.ClientID, "realm_access": realm}
	for name, test := range map[string]struct {
		roleClaim, ownerClaim string
		responses             oidctest.Responses
		expected              string
	}{
		"Okta thin ID token": {"", "email", oidctest.Responses{
			IDToken:  oidctest.Claims{"email": email},
			Userinfo: oidctest.Claims{"groups": []string{"staff"}, "email": email, "email_verified": true},
		}, "oidc:ann@example.com user"},
		"Keycloak roles in userinfo": {realmRoles, "", oidctest.Responses{
			IDToken:  oidctest.Claims{"realm_access": oidctest.Claims{"other": 1}},
			Userinfo: oidctest.Claims{"realm_access": realm},
		}, "oidc:ann admin"},
		"Keycloak roles in access token": {realmRoles, "", oidctest.Responses{
			AccessToken: keycloakToken,
		}, "oidc:ann admin"},
		"Entra with userinfo rejecting": {"roles", "email", oidctest.Responses{
			IDToken:        oidctest.Claims{"roles": []string{"staff"}, "email": email, "xms_edov": true},
			UserinfoStatus: 401,
		}, "oidc:ann@example.com user"},
		"mapped subject with userinfo down": {"", "", oidctest.Responses{
			IDToken:        oidctest.Claims{"sub": "boss"},
			UserinfoStatus: 500,
		}, "admin admin"},
		"ID token precedes userinfo": {"", "nickname", oidctest.Responses{
			IDToken:  staff,
			Userinfo: oidctest.Claims{"groups": "ops", "nickname": "annie"},
		}, "oidc:annie user"},
		"userinfo precedes access token": {"", "", oidctest.Responses{
			Userinfo:    staff,
			AccessToken: oidctest.Claims{"azp": oidctest.ClientID, "groups": "ops"},
		}, "oidc:ann user"},
		"userinfo of another subject": {"", "", oidctest.Responses{
			Userinfo: oidctest.Claims{"sub": "eve", "groups": "ops"},
		}, `has the sub "eve"`},
		"userinfo without subject": {"", "", oidctest.Responses{
			Userinfo: oidctest.Claims{"sub": nil, "groups": "ops"},
		}, `has the sub ""`},
		"userinfo down": {"", "", oidctest.Responses{
			Userinfo:       ops,
			UserinfoStatus: 502,
		}, "unavailable"},
		"userinfo rejecting": {"", "", oidctest.Responses{
			Userinfo:       ops,
			UserinfoStatus: 403,
		}, "rejected the access token"},
		"no ID token": {"", "", oidctest.Responses{
			Userinfo:     ops,
			OmitsIDToken: true,
		}, "no ID token"},
		"verification of another address": {"", "email", oidctest.Responses{
			IDToken:  oidctest.Claims{"groups": "staff", "email": email},
			Userinfo: oidctest.Claims{"email": "other@example.com", "email_verified": true},
		}, isUnverified},
		"verification without an address": {"", "email", oidctest.Responses{
			IDToken:  oidctest.Claims{"groups": "staff", "email_verified": true, "xms_edov": true},
			Userinfo: oidctest.Claims{"email": email},
		}, isUnverified},
		"ID token denies verification": {"", "email", oidctest.Responses{
			IDToken:  oidctest.Claims{"email": email, "xms_edov": false},
			Userinfo: oidctest.Claims{"groups": "staff", "email": email, "email_verified": true},
		}, isUnverified},
		"access token of another client": {"", "", oidctest.Responses{
			AccessToken: oidctest.Claims{"azp": "other"},
		}, isUnmapped},
		"access token of another subject": {"", "", oidctest.Responses{
			AccessToken: oidctest.Claims{"azp": oidctest.ClientID, "sub": "eve"},
		}, isUnmapped},
		"access token of another signer": {realmRoles, "", oidctest.Responses{
			AccessToken:      keycloakToken,
			HasUnknownSigner: true,
		}, isUnmapped},
		"access token scope": {"scope", "", oidctest.Responses{
			AccessToken: oidctest.Claims{"azp": oidctest.ClientID, "scope": "ops"},
		}, isUnmapped},
	} {
		t.Run(name, func(t *testing.T) {
			server := oidctest.NewServer(t)
			server.SetResponses(test.responses)
			settings := newTestSettings(server)
			settings.ClientID = oidctest.ClientID
			settings.RoleClaim = cmp.Or(test.roleClaim, settings.RoleClaim)
			settings.OwnerClaim = cmp.Or(test.ownerClaim, settings.OwnerClaim)
			if actual := signIn(t, server, newTestIssuer(t, settings)); !strings.Contains(actual, test.expected) {
				t.Errorf("the sign-in returned %q, expected %q", actual, test.expected)
			}
		})
	}
}

func TestBeginFlowAddsConfiguredScopes(t *testing.T) {
	t.Parallel()
	settings := newTestSettings(oidctest.NewServer(t))
	settings.ClientID = oidctest.ClientID
	settings.Scopes = []string{"offline_access", "openid"}
	_, authURL, err := newTestIssuer(t, settings).BeginFlow(t.Context(), callbackURL)
	testutil.RequireNoError(t, err)
	parsed, err := url.Parse(authURL)
	testutil.RequireNoError(t, err)
	const expected = "openid email groups offline_access"
	if actual := parsed.Query().Get("scope"); actual != expected {
		t.Errorf("scope is %q, expected %q", actual, expected)
	}
}
