package oidc

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/singleflight"

	"terse/shard"
)

const (
	// requestTimeout bounds one key fetch or one grant. After it the issuer counts as unavailable.
	requestTimeout = 5 * time.Second
	// minFetchInterval keeps JWTs with unknown key IDs from flooding the issuer.
	minFetchInterval = 3 * time.Second
	// keySetLifetime bounds how long a withdrawn key is accepted while the issuer is available.
	keySetLifetime = 5 * time.Minute
	// maxKeySetSize bounds memory. A larger response is truncated, and fails to parse.
	maxKeySetSize = 1 << 20
	// maxRedirects ends a redirect loop.
	maxRedirects = 5
)

// signatureAlgorithms excludes HMAC and "none", so that only the issuer can sign.
var signatureAlgorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512,
	jose.PS256, jose.PS384, jose.PS512,
	jose.ES256, jose.ES384, jose.ES512,
	jose.EdDSA,
}

// A keySet is one fetch of the issuer's signing keys and discovery document.
type keySet struct {
	keyIDs    []string
	verifiers map[string]*gooidc.IDTokenVerifier // by audience
	// accessVerifier accepts any audience. See Issuer.readAccessTokenRoles.
	accessVerifier  *gooidc.IDTokenVerifier
	provider        *gooidc.Provider
	supportedScopes []string
}

// A fetchResult is an attempt to fetch the keys. If err is set, keys is from the last successful attempt.
type fetchResult struct {
	fetchedAt time.Time
	keys      *keySet
	err       error
}

func (f *fetchResult) hasKey(keyID string) bool {
	return f.keys != nil && (keyID == "" || slices.Contains(f.keys.keyIDs, keyID))
}

// A keySource caches the issuer's keys. Unlike go-oidc's RemoteKeySet, it limits its
// request rate whatever key IDs callers send, drops withdrawn keys, and distinguishes
// an outage from an invalid signature.
type keySource struct {
	settings   Settings
	httpClient *http.Client
	log        *slog.Logger
	now        func() time.Time

	fetches singleflight.Group
	latest  atomic.Pointer[fetchResult]
}

func newKeySource(settings Settings, httpClient *http.Client, log *slog.Logger, now func() time.Time) *keySource {
	s := &keySource{settings: settings, httpClient: httpClient, log: log, now: now}
	s.latest.Store(&fetchResult{})
	return s
}

func checkRedirect(next *http.Request, previous []*http.Request) error {
	if len(previous) > maxRedirects || !isSecureURL(next.URL.String()) {
		return fmt.Errorf("redirected more than %d times, or to a URL that is not https", maxRedirects)
	}
	return nil
}

// getKeys returns the keys to verify a signature by keyID with. An empty keyID matches
// any key. While the issuer is unavailable, the last fetched keys remain valid.
func (s *keySource) getKeys(ctx context.Context, keyID string) (*keySet, error) {
	latest := s.latest.Load()
	age := s.now().Sub(latest.fetchedAt)
	hasKey := latest.hasKey(keyID)
	switch {
	case hasKey && age < keySetLifetime, age < minFetchInterval:
	case hasKey && latest.err != nil: // the last fetch failed, so do not wait for this one
		s.fetches.DoChan("", s.refreshKeys)
	default:
		select {
		case <-s.fetches.DoChan("", s.refreshKeys):
			latest = s.latest.Load()
		case <-ctx.Done():
			return nil, fmt.Errorf("%w: the OIDC issuer has not responded", shard.ErrUnavailable)
		}
	}
	if latest.err != nil && !latest.hasKey(keyID) {
		return nil, fmt.Errorf("%w: the OIDC issuer's keys could not be fetched", shard.ErrUnavailable)
	}
	return latest.keys, nil
}

// refreshKeys updates s.latest. Its signature is the one that singleflight requires.
func (s *keySource) refreshKeys() (any, error) {
	previous := s.latest.Load()
	if s.now().Sub(previous.fetchedAt) < minFetchInterval {
		return previous, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	keys, err := s.fetchKeySet(ctx)
	if err != nil {
		keys = previous.keys
		s.log.Warn("cannot get the OIDC issuer's keys", "issuer", s.settings.Issuer, "error", err)
	}
	latest := &fetchResult{fetchedAt: s.now(), keys: keys, err: err}
	s.latest.Store(latest)
	return latest, nil
}

func (s *keySource) fetchKeySet(ctx context.Context) (*keySet, error) {
	provider, err := gooidc.NewProvider(gooidc.ClientContext(ctx, s.httpClient), s.settings.Issuer)
	if err != nil {
		return nil, err
	}
	var discovery struct {
		KeysURL string   `json:"jwks_uri"`
		Scopes  []string `json:"scopes_supported"`
	}
	if provider.Claims(&discovery) != nil || !isSecureURL(discovery.KeysURL) {
		return nil, fmt.Errorf("jwks_uri %q is not an https URL", discovery.KeysURL)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, discovery.KeysURL, nil)
	if err != nil {
		return nil, err
	}
	response, err := s.httpClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s returned %s", discovery.KeysURL, response.Status)
	}
	set, err := s.parseKeySet(io.LimitReader(response.Body, maxKeySetSize))
	if err != nil {
		return nil, err
	}
	set.provider = provider
	set.supportedScopes = discovery.Scopes
	return set, nil
}

// parseKeySet reads a JSON Web Key Set. It skips encryption keys and keys of unknown types.
func (s *keySource) parseKeySet(body io.Reader) (*keySet, error) {
	var document struct {
		Keys []jsontext.Value `json:"keys"`
	}
	if err := json.UnmarshalRead(body, &document); err != nil {
		return nil, err
	}
	set := &keySet{verifiers: map[string]*gooidc.IDTokenVerifier{}}
	staticKeys := &gooidc.StaticKeySet{}
	for _, encodedKey := range document.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(encodedKey) == nil && key.IsPublic() && key.Use != "enc" {
			set.keyIDs = append(set.keyIDs, key.KeyID)
			staticKeys.PublicKeys = append(staticKeys.PublicKeys, key.Key)
		}
	}
	var algorithmNames []string
	for _, algorithm := range signatureAlgorithms {
		algorithmNames = append(algorithmNames, string(algorithm))
	}
	for _, audience := range []string{s.settings.Audience, s.settings.ClientID} {
		config := &gooidc.Config{ClientID: audience, SupportedSigningAlgs: algorithmNames, Now: s.now}
		set.verifiers[audience] = gooidc.NewVerifier(s.settings.Issuer, staticKeys, config)
	}
	accessConfig := &gooidc.Config{SkipClientIDCheck: true, SupportedSigningAlgs: algorithmNames, Now: s.now}
	set.accessVerifier = gooidc.NewVerifier(s.settings.Issuer, staticKeys, accessConfig)
	return set, nil
}
