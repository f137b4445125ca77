// Package oidctest provides a mock OpenID Connect issuer on a loopback address.
package oidctest

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"

	"terse/internal/testutil"
)

// The client ID and audience for which a Server signs by default.
const (
	ClientID = "app"
	Audience = "terse"
)

// Claims are the members of a JWT or of a JSON response. In an override, nil removes a JWT's claim.
type Claims map[string]any

// Responses configure the token and userinfo endpoints. Their claims override those of the subject "ann".
type Responses struct {
	IDToken, Userinfo Claims
	// AccessToken, if nil, makes the access token opaque.
	AccessToken Claims
	// HasUnknownSigner signs the access token with an unpublished key.
	HasUnknownSigner bool
	OmitsIDToken     bool
	UserinfoStatus   int
}

// A Server publishes one signing key, and issues single-use refresh tokens.
type Server struct {
	URL string
	Key atomic.Pointer[jose.SigningKey]
	// IsDown makes every request fail with status 502.
	IsDown       atomic.Bool
	RequestCount atomic.Int32

	t           testing.TB
	mu          sync.Mutex
	responses   Responses
	nonce       string
	accessToken string
	grantCount  int
}

// NewServer starts a Server that stops at the end of the test.
func NewServer(t testing.TB) *Server {
	s := &Server{t: t}
	s.Key.Store(NewKey(t, "first"))
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// NewKey generates an ECDSA key with the given key ID.
func NewKey(t testing.TB, id string) *jose.SigningKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testutil.RequireNoError(t, err)
	return &jose.SigningKey{Algorithm: jose.ES256, Key: &jose.JSONWebKey{Key: key, KeyID: id}}
}

// Sign is SignWithKey with the published key.
func (s *Server) Sign(overrides Claims) string { return s.SignWithKey(s.Key.Load(), overrides) }

// SignWithKey returns a JWT that, before overrides, is valid for an hour for the subject "ann" in the group "staff".
func (s *Server) SignWithKey(key *jose.SigningKey, overrides Claims) string {
	claims := Claims{
		"iss":    s.URL,
		"aud":    Audience,
		"sub":    "ann",
		"exp":    time.Now().Add(time.Hour).Unix(),
		"groups": []string{"staff"},
	}
	maps.Copy(claims, overrides)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	payload, err := json.Marshal(claims)
	testutil.RequireNoError(s.t, err)
	signer, err := jose.NewSigner(*key, nil)
	testutil.RequireNoError(s.t, err)
	signed, err := signer.Sign(payload)
	testutil.RequireNoError(s.t, err)
	jwt, err := signed.CompactSerialize()
	testutil.RequireNoError(s.t, err)
	return jwt
}

// SetResponses applies to all later requests.
func (s *Server) SetResponses(responses Responses) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.responses = responses
}

// Authorize simulates a user who signs in at authURL, and returns the parameters of the callback.
func (s *Server) Authorize(authURL string) (state, code string) {
	parsed, err := url.Parse(authURL)
	testutil.RequireNoError(s.t, err)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nonce = parsed.Query().Get("nonce")
	return parsed.Query().Get("state"), "code"
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.RequestCount.Add(1)
	if s.IsDown.Load() {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	status, body := s.buildResponse(r)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if err := json.MarshalWrite(w, body); err != nil {
		s.t.Error(err)
	}
}

func (s *Server) buildResponse(r *http.Request) (status int, body Claims) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch r.URL.Path {
	case "/keys":
		publicKey := s.Key.Load().Key.(*jose.JSONWebKey).Public()
		return http.StatusOK, Claims{"keys": []any{Claims{"kty": "unknown"}, publicKey}}
	case "/token":
		return s.issueTokens(r.FormValue("refresh_token"))
	case "/userinfo":
		body = Claims{"sub": "ann"}
		maps.Copy(body, s.responses.Userinfo)
		if r.Header.Get("Authorization") != "Bearer "+s.accessToken {
			return http.StatusUnauthorized, body
		}
		return cmp.Or(s.responses.UserinfoStatus, http.StatusOK), body
	default:
		return http.StatusOK, Claims{
			"issuer":                 s.URL,
			"jwks_uri":               s.URL + "/keys",
			"authorization_endpoint": s.URL + "/auth",
			"token_endpoint":         s.URL + "/token",
			"userinfo_endpoint":      s.URL + "/userinfo",
			"scopes_supported":       []string{"openid", "email", "groups", "phone"},
		}
	}
}

func (s *Server) issueTokens(refreshToken string) (status int, body Claims) {
	if refreshToken != "" && refreshToken != fmt.Sprint("refresh-", s.grantCount) {
		return http.StatusBadRequest, Claims{"error": "invalid_grant"}
	}
	s.grantCount++
	switch {
	case s.responses.HasUnknownSigner:
		s.accessToken = s.SignWithKey(NewKey(s.t, "first"), s.responses.AccessToken)
	case s.responses.AccessToken != nil:
		s.accessToken = s.Sign(s.responses.AccessToken)
	default:
		s.accessToken = fmt.Sprint("opaque-", s.grantCount)
	}
	body = Claims{
		"access_token":  s.accessToken,
		"refresh_token": fmt.Sprint("refresh-", s.grantCount),
		"expires_in":    3600,
	}
	if !s.responses.OmitsIDToken {
		idClaims := Claims{"aud": ClientID, "nonce": s.nonce, "groups": nil}
		maps.Copy(idClaims, s.responses.IDToken)
		body["id_token"] = s.Sign(idClaims)
	}
	return http.StatusOK, body
}
