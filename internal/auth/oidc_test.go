package auth

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"terse/internal/auth/oidc"
	"terse/internal/auth/oidc/oidctest"
	"terse/internal/problem"
	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/storetest"
)

func startOIDCNode(t testing.TB, server *oidctest.Server) testNode {
	settings := oidc.DefaultSettings()
	settings.Issuer = server.URL
	settings.Audience = oidctest.Audience
	settings.ClientID = oidctest.ClientID
	settings.Roles = map[string]string{"staff": "user", "ops": "admin"}
	testutil.RequireNoError(t, settings.Validate())
	return startNodeWithOptions(t, storetest.NewEmbedded(t), 0, Options{OIDC: settings})
}

// expireIdentity makes the next use of a session refresh it.
func expireIdentity(t *testing.T, n testNode, secret string) {
	t.Helper()
	row := n.locateSession(sessionPrefix, secret)
	stored, version, err := row.load(t.Context())
	testutil.RequireNoError(t, err)
	stored.Identity.ExpiresAt = time.Now().Add(-time.Minute)
	stored.Identity.RefreshStartedAt = time.Time{}
	testutil.RequireNoError(t, row.compareAndSwap(t.Context(), stored, version))
}

// describeSession returns "owner role", "unavailable" or "rejected: cause".
func describeSession(t *testing.T, n testNode, secret string) string {
	t.Helper()
	principal, err := n.AuthenticateSession(t.Context(), secret)
	switch {
	case errors.Is(err, shard.ErrUnavailable):
		return "unavailable"
	case problem.KindOf(err) == problem.Unauthenticated:
		return "rejected: " + err.Error()
	}
	testutil.RequireNoError(t, err)
	return fmt.Sprint(principal.Owner, " ", principal.Role)
}

func TestAuthenticateDelegatesJWTsToIssuer(t *testing.T) {
	t.Parallel()
	server := oidctest.NewServer(t)
	n := startOIDCNode(t, server)
	n.expectAccepted(t, server.Sign(nil), "oidc:ann", User)
	n.expectRejected(t, server.Sign(oidctest.Claims{"groups": nil}), "oidc.roles")
	n.expectRejected(t, "..", "malformed")
}

func TestSessionRefreshReadsUserinfoAgain(t *testing.T) {
	t.Parallel()
	ops := oidctest.Claims{"groups": "ops"}
	for _, omitsIDToken := range []bool{false, true} {
		server := oidctest.NewServer(t)
		server.SetResponses(oidctest.Responses{Userinfo: ops})
		n := startOIDCNode(t, server)
		flow, authURL, err := n.BeginFlow(t.Context(), "https://sho.example/callback")
		testutil.RequireNoError(t, err)
		state, code := server.Authorize(authURL)
		secret, err := n.FinishFlow(t.Context(), flow, state, code)
		testutil.RequireNoError(t, err)
		if actual := describeSession(t, n, secret); actual != "oidc:ann admin" {
			t.Fatalf("the new session is %q, expected the role from userinfo", actual)
		}
		for index, step := range []struct {
			responses oidctest.Responses
			expected  string
		}{
			{oidctest.Responses{Userinfo: oidctest.Claims{"groups": "staff"}}, "oidc:ann user"},
			{oidctest.Responses{UserinfoStatus: 503}, "unavailable"},
			{oidctest.Responses{Userinfo: ops}, "oidc:ann admin"}, // needs the token that the failed refresh rotated
			{oidctest.Responses{}, "neither oidc.subjects nor oidc.roles"},
			{oidctest.Responses{Userinfo: oidctest.Claims{"sub": "eve", "groups": "ops"}}, "session has ended"},
		} {
			step.responses.OmitsIDToken = omitsIDToken
			server.SetResponses(step.responses)
			expireIdentity(t, n, secret)
			if actual := describeSession(t, n, secret); !strings.Contains(actual, step.expected) {
				t.Fatalf("omitsIDToken %t, step %d: the session is %q, expected %q",
					omitsIDToken, index, actual, step.expected)
			}
		}
	}
}

func BenchmarkAuthenticateJWT(b *testing.B) {
	server := oidctest.NewServer(b)
	n := startOIDCNode(b, server)
	jwt := server.Sign(nil)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := n.Authenticate(b.Context(), jwt); err != nil {
			b.Fatal(err)
		}
	}
}
