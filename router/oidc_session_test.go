package router_test

import (
	"crypto/ed25519"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"

	"terse/internal/testutil"
	"terse/router/routertest"
)

// shortTokenLifetime is that of the first ID token, which the test expires by advancing the clock.
const shortTokenLifetime = 5 * time.Minute

// A fakeIssuer is an OIDC provider that accepts any authorization code whose PKCE verifier matches challenge.
type fakeIssuer struct {
	*httptest.Server
	sync.Mutex
	challenge, nonce string
	lifetime         time.Duration
	revoked          bool
	renewals         int
}

func newFakeIssuer(t *testing.T) *fakeIssuer {
	public, private, _ := ed25519.GenerateKey(nil)
	signer, _ := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: private}, nil)
	issuer := &fakeIssuer{lifetime: shortTokenLifetime}
	issuer.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		issuer.Lock()
		defer issuer.Unlock()
		w.Header().Set("Content-Type", "application/json")
		renewal := r.FormValue("refresh_token") == "again"
		switch {
		case r.URL.Path == "/keys":
			key, _ := jose.JSONWebKey{Key: public}.MarshalJSON()
			fmt.Fprintf(w, `{"keys": [%s]}`, key)
		case r.URL.Path != "/token":
			fmt.Fprintf(w, `{"issuer": %q, "jwks_uri": "%[1]s/keys",
				"authorization_endpoint": "%[1]s/auth", "token_endpoint": "%[1]s/token"}`, issuer.URL)
		case issuer.revoked || !renewal &&
			oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != issuer.challenge:
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, `{"error": "invalid_grant"}`)
		default:
			if renewal {
				issuer.renewals++
			}
			claims, _ := json.Marshal(object{
				"iss":    issuer.URL,
				"aud":    "app",
				"sub":    "ann",
				"groups": "staff",
				"nonce":  issuer.nonce,
				"exp":    time.Now().Add(issuer.lifetime).Unix(),
			})
			signed, _ := signer.Sign(claims)
			jwt, _ := signed.CompactSerialize()
			fmt.Fprintf(w, `{"access_token": "unused", "refresh_token": "again", "id_token": %q}`, jwt)
		}
	}))
	t.Cleanup(issuer.Close)
	return issuer
}

func (i *fakeIssuer) update(change func()) {
	i.Lock()
	defer i.Unlock()
	change()
}

func TestOIDCSignInAndRenewal(t *testing.T) {
	t.Parallel()
	issuer := newFakeIssuer(t)
	const oidcConfig = "[oidc]\nissuer = %q\naudience = 'api'\nclient_id = 'app'\nroles = {staff = 'user'}"
	clock := &testutil.Clock{}
	client := routertest.Start(t, options{Config: fmt.Sprintf(oidcConfig, issuer.URL), Clock: clock}).WithToken("")
	beginFlow := func(then string) (callback, cookie string) {
		response := client.Do("POST /-/oidc", object{"then": then}, sameOriginHeader).ExpectStatus(200)
		address, _ := url.Parse(response.GetField("url"))
		query := address.Query()
		issuer.update(func() {
			issuer.challenge = query.Get("code_challenge")
			issuer.nonce = query.Get("nonce")
		})
		path := strings.TrimPrefix(query.Get("redirect_uri"), client.URL)
		return "GET " + path + "?code=c&state=" + query.Get("state"), getCookieHeader(response)
	}
	older, olderCookie := beginFlow("/")
	callback, cookie := beginFlow("//other.example/")
	client.Do(callback, nil).ExpectStatus(401, "did not start in this browser")
	client.Do(callback, nil, olderCookie).ExpectStatus(401, "did not start in this browser")
	client.Do(older, nil, olderCookie).ExpectStatus(401, "invalid_grant")
	revoked := getCookieHeader(client.Do(callback, nil, cookie).ExpectRedirect("/"))
	issuer.update(func() { issuer.nonce = "another" })
	client.Do(callback, nil, cookie).ExpectStatus(401, "nonce")

	callback, cookie = beginFlow("/-/pastes")
	session := getCookieHeader(client.Do(callback, nil, cookie).ExpectRedirect("/-/pastes"))
	clock.Advance(shortTokenLifetime)
	issuer.update(func() { issuer.lifetime = time.Hour })
	var requests sync.WaitGroup
	for range 5 {
		requests.Go(func() { client.Do("GET /v1/me", nil, session).ExpectStatus(200, "oidc:ann") })
	}
	requests.Wait()
	issuer.update(func() {
		issuer.revoked = true
		if issuer.renewals != 1 {
			t.Errorf("the refresh token was used %d times, expected once", issuer.renewals)
		}
	})
	client.Do("GET /v1/me", nil, revoked).ExpectStatus(401)
}
