package router_test

import (
	"bytes"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"terse/internal/testutil"
	"terse/router/routertest"
	"terse/shard"
)

const (
	fixturePassword       = "open sesame"
	fixtureUserAgent      = "User-Agent: Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
	fixtureIdempotencyKey = "Idempotency-Key: once"
)

var (
	idempotentLink  = object{"url": exampleURL + "claimed"}
	idempotentPaste = object{"text": "claimed", "requestKey": "once"}
	keylessEntry    = object{"links": []object{{"url": exampleURL + "keyless"}}}
	longText        = strings.Repeat("a line of a paste that takes several pieces\n", 30_000)
)

// A fixtureBuilder creates a record of every kind through the API.
type fixtureBuilder struct {
	fixtureManifest
	t     *testing.T
	node  *routertest.Node
	clock *testutil.Clock
}

func (b *fixtureBuilder) newOwnerClient() routertest.Client { return b.node.WithToken(b.Names["ada"]) }

func (b *fixtureBuilder) createPaste(name string, body object) {
	b.Names[name] = b.newOwnerClient().Do("POST /pastes", body, routertest.JSONContentType).
		ExpectStatus(http.StatusCreated).GetField("id")
}

// createOldData creates data that maintenance has processed: click totals, index runs, swept links and purged pastes.
func (b *fixtureBuilder) createOldData() {
	node := b.node
	ancestor := routertest.Start(b.t, options{})
	node.Do("POST /v1/restore", ancestor.Do("POST /v1/backup", nil).Body).ExpectStatus(http.StatusOK)

	b.Names["ada"] = node.Do("POST /v1/tokens", object{
		"owner":     "ada",
		"name":      "laptop",
		"expiresAt": "2200-01-01T00:00:00Z",
	}).GetField("token")
	revoked := node.Do("POST /v1/tokens", object{"owner": "eve"})
	b.Names["revoked"] = revoked.GetField("token")
	node.Do("DELETE /v1/tokens/"+revoked.GetField("id"), nil).ExpectStatus(http.StatusNoContent)
	node.Do("PATCH /v1/owners/ada", object{"linksPerSecond": 500, "pasteBytes": "20MiB"}).ExpectStatus(http.StatusOK)
	node.Do("POST /v1/domains", object{
		"host":    "go.example",
		"owners":  []string{"ada"},
		"rootUrl": exampleURL + "root",
	}).
		ExpectStatus(http.StatusCreated)

	ada := b.newOwnerClient()
	b.Names["generated"] = ada.Shorten(object{"url": exampleURL})
	for alias, fields := range map[string]object{
		"full": {
			"title":        "Ünïcode",
			"tags":         []string{"x", "y"},
			"status":       307,
			"forwardQuery": true,
			"expiresIn":    "90d",
		},
		"hosted":  {"domain": "go.example"},
		"guarded": {"password": fixturePassword},
		"limited": {"maxClicks": 2},
		"members": {"visibility": "token"},
		"off":     {"disabled": true},
		"expired": {"expiresIn": "1m"},
		"blocked": {"url": "https://bad.example/"},
		"edited":  {}, "deleted": {}, "taken": {}, "again": {},
	} {
		body := object{"alias": alias, "url": exampleURL + alias}
		maps.Copy(body, fields)
		ada.Shorten(body)
	}
	b.Names["reserved"] = ada.Shorten(object{
		"url":   exampleURL + "reserved",
		"alias": node.Server.Keys.FormatKey(1 << 39),
	})
	ada.Do("PATCH /v1/links/edited", object{"url": exampleURL + "new"}).ExpectStatus(http.StatusOK)
	node.Do("PATCH /v1/links/taken", object{"takenDown": true}).ExpectStatus(http.StatusOK)
	ada.Do("DELETE /v1/links/deleted", nil).ExpectStatus(http.StatusNoContent)
	ada.Do("DELETE /v1/links/again", nil).ExpectStatus(http.StatusNoContent)
	ada.Shorten(object{"alias": "again", "url": exampleURL + "second"})
	ada.Do("POST /v1/import", object{"links": []object{{"key": "imported", "url": exampleURL, "clicks": 41}}}).
		ExpectStatus(http.StatusOK, "created")
	ada.Do("POST /v1/import", keylessEntry).ExpectStatus(http.StatusOK, "created")
	node.Do("PUT /v1/blocklist/feed", "bad.example\n").ExpectStatus(http.StatusOK)

	node.Visit("limited").ExpectStatus(http.StatusFound)
	node.Visit(b.Names["generated"], fixtureUserAgent, "Referer: https://news.example/").ExpectStatus(http.StatusFound)
	node.Visit("full", "User-Agent: Googlebot/2.1").ExpectStatus(http.StatusTemporaryRedirect)

	b.createPaste("short", object{"text": "short", "title": "A title", "language": "go"})
	b.createPaste("long", object{"text": longText})
	b.createPaste("private", object{"text": "private", "visibility": "private"})
	b.createPaste("locked", object{"text": "locked", "password": fixturePassword})
	b.createPaste("burning", object{"text": "burning", "burn": true})
	b.createPaste("erased", object{"text": "erased"})
	ada.Do("DELETE /pastes/"+b.Names["erased"], nil).ExpectStatus(http.StatusNoContent)

	testutil.RequireNoError(b.t, node.Server.Clicks.Flush(b.t.Context()))
	b.clock.Advance(time.Hour)
	testutil.RequireNoError(b.t, node.Server.Links.Sweep(b.t.Context()))
	for more := true; more; {
		var err error
		more, err = node.Server.Pastes.Sweep(b.t.Context())
		testutil.RequireNoError(b.t, err)
	}
	testutil.WaitUntil(b.t, "clicks are rolled up", func() bool {
		testutil.RequireNoError(b.t, node.Server.Clicks.RollUpBatches(b.t.Context()))
		return !bytes.Contains(node.Do("GET /-/metrics", nil).Body, []byte("terse_clicks_folds_total 0"))
	})
}

// createRecentData creates data that is short-lived, or that maintenance has not yet processed.
func (b *fixtureBuilder) createRecentData(issuer *fakeIssuer) {
	node := b.node
	ada := b.newOwnerClient()
	b.Names["claimed link"] = ada.Shorten(idempotentLink, fixtureIdempotencyKey)
	b.createPaste("claimed paste", idempotentPaste)
	b.createPaste("deleted", object{"text": "deleted"})
	ada.Do("DELETE /pastes/"+b.Names["deleted"], nil).ExpectStatus(http.StatusNoContent)
	node.WithToken("").Do("POST /guarded", object{"password": "wrong"}).ExpectStatus(http.StatusUnauthorized)
	node.Visit(b.Names["generated"]).ExpectStatus(http.StatusFound)

	b.Names["session"] = signIn(ada)
	invitation, err := node.Server.Tokens.CreateInvitation(b.t.Context(), ada.Token)
	testutil.RequireNoError(b.t, err)
	b.Names["invitation"] = invitation
	b.signInWithOIDC(issuer)
	testutil.RequireNoError(b.t, node.Server.Clicks.Flush(b.t.Context()))
}

// signInWithOIDC signs in the issuer's only subject, whose owner name comes from the claim "groups".
func (b *fixtureBuilder) signInWithOIDC(issuer *fakeIssuer) {
	browser := b.node.WithToken("")
	started := browser.Do("POST /-/oidc", object{"then": "/"}, sameOriginHeader).ExpectStatus(http.StatusOK)
	address, err := url.Parse(started.GetField("url"))
	testutil.RequireNoError(b.t, err)
	query := address.Query()
	issuer.update(func() {
		issuer.challenge = query.Get("code_challenge")
		issuer.nonce = query.Get("nonce")
		issuer.lifetime = time.Hour
	})
	browser.Do("GET /-/oidc/callback?code=c&state="+query.Get("state"), nil, getCookieHeader(started)).
		ExpectRedirect("/")
}

// extendAuditRetention postpones the expiry of the audit events to 2286, because it ignores the injected clock.
func (b *fixtureBuilder) extendAuditRetention() {
	_, err := shard.Update(b.t.Context(), b.node.Server.Store, shard.ControlPrefix+"audit", "",
		func(row *shard.Row) error {
			row.Value = regexp.MustCompile(`"expires":\d+`).ReplaceAll(row.Value, []byte(`"expires":9999999999`))
			return nil
		})
	testutil.RequireNoError(b.t, err)
}

func (b *fixtureBuilder) recordResponses() {
	for _, path := range []string{
		"/v1/links?owner=ada&clicks=true", "/v1/links?owner=ada&tag=x",
		"/v1/links?owner=ada&destinationHost=bad.example",
		"/v1/export?owner=ada", "/v1/links/" + b.Names["generated"] + "/stats", "/v1/links/full/stats",
		"/v1/links/imported/stats",
		"/pastes?owner=ada", "/v1/owners/ada", "/v1/domains/go.example", "/v1/blocklist", "/v1/audit?actor=ada",
		"/v1/audit?action=domain",
	} {
		var body any
		response := b.node.Do("GET "+path, nil).ExpectStatus(http.StatusOK)
		// exportedBy identifies the cluster, so it differs after a restore.
		response.Body = regexp.MustCompile(`,"exportedBy":".*?"`).ReplaceAll(response.Body, nil)
		response.Decode(&body)
		b.Responses[path] = body
	}
}
