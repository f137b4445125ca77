package router_test

import (
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"terse/internal/testutil"
	"terse/router/openapi"
	"terse/router/routertest"
	"terse/shard"
)

// tagsNeedingSetup have examples that work only in a prepared state.
var tagsNeedingSetup = []string{"Shards", "Backups", "Sessions"}

// The client validates each response against the document. This test ensures
// that every operation's success is validated, and that the examples work.
func TestOpenAPIOperationsSucceed(t *testing.T) {
	n := routertest.Start(t, options{})
	emptyNode := routertest.Start(t, options{})
	operations := openapi.New().Operations()

	protectedKey := n.Shorten(object{"url": exampleURL, "password": "open sesame"})
	n.Do("POST /"+protectedKey, object{"password": "open sesame"}).ExpectStatus(http.StatusSeeOther)
	n.Visit(n.Shorten(object{"url": exampleURL})).ExpectRedirect(exampleURL)
	n.Do("POST /v1/getFullURL", object{"url": n.Do("POST /v1/links", object{"url": exampleURL}).GetField("shortUrl")})
	n.Do("DELETE /v1/tokens/"+n.Do("POST /v1/tokens", object{"owner": "ada"}).GetField("id"), nil)
	n.Do("GET /shorten/stats/"+protectedKey, nil)
	sendExamples(n.Client, operations)
	emptyNode.Do("POST /v1/restore", n.Do("POST /v1/backup", nil).Body).ExpectStatus(http.StatusOK)
	callShardOperations(t, n)
	browser := callSessionOperations(t)

	for _, operation := range operations {
		route := operation.Route()
		if !n.HasSucceeded(route) && !emptyNode.HasSucceeded(route) && !browser.HasSucceeded(route) {
			t.Errorf("%s never succeeded", route)
		}
	}
}

// sendExamples sends deletions last, since other examples read what they delete.
func sendExamples(client routertest.Client, operations []openapi.Operation) {
	pasteID := client.Do("POST /pastes", object{"text": "hello"}, "Content-Type: application/json").GetField("id")
	knownPaths := strings.NewReplacer("/pastes/{id}", "/pastes/"+pasteID, "short-urls/{key}", "short-urls/spring")
	var deletions []openapi.Operation
	for _, operation := range operations {
		if slices.Contains(tagsNeedingSetup, operation.Tags[0]) {
			continue
		}
		operation.Path = knownPaths.Replace(operation.Path)
		if operation.Method == http.MethodDelete {
			deletions = append(deletions, operation)
		} else {
			sendExample(client, operation)
		}
	}
	for _, operation := range deletions {
		sendExample(client, operation)
	}
}

func sendExample(client routertest.Client, operation openapi.Operation) {
	var body []byte
	if operation.RequestBody != nil {
		content := operation.RequestBody.Content
		body = content["application/json"].Example
		if body == nil {
			body = []byte(strings.Trim(string(content["text/plain"].Example), `"`))
		}
	}
	request := operation.Method + " " + operation.BuildExamplePath()
	client.Do(request, body, "Content-Type: application/json", "X-Api-Key: "+client.Token)
}

func callShardOperations(t *testing.T, n *routertest.Node) {
	n.Do("GET /v1/shards", nil).ExpectStatus(http.StatusOK)
	// With this many rows, a throttled move stays in a phase that can be cancelled.
	batch := object{"links": slices.Repeat([]object{{"url": exampleURL}}, 1000)}
	for range 2 {
		n.Do("POST /v1/links/batch", batch).ExpectStatus(http.StatusOK)
	}
	newShard := shard.Spec{Name: "b", Path: filepath.Join(t.TempDir(), "b")}
	move := object{"rate": 1, "shards": append(slices.Clone(n.Server.Config.Shards), newShard)}
	n.Do("POST /v1/shards/plan", move).ExpectStatus(http.StatusOK)
	n.Do("POST /v1/shards/apply", move).ExpectStatus(http.StatusOK)
	n.Do("GET /v1/shards", nil).ExpectStatus(http.StatusOK, `"move"`)
	n.Do("POST /v1/shards/cancel", nil).ExpectStatus(http.StatusNoContent)

	// A copy of the node's membership row simulates a node that never acknowledges.
	members, err := n.Server.Store.Range(t.Context(), shard.ControlPrefix+"roster", shard.Span{})
	testutil.RequireNoError(t, err)
	members[0].ClusteringKey = "dead\x00"
	testutil.RequireNoError(t, n.Server.Store.Insert(t.Context(), members[0]))
	key := n.Shorten(object{"url": exampleURL})
	n.Do("DELETE /v1/links/"+key, nil).ExpectStatus(http.StatusAccepted, `"silentNodes":["dead"]`)
	n.Do("POST /v1/domains", object{"host": "late.example"}).ExpectStatus(http.StatusAccepted)
	n.Do("POST /v1/shards/forget", object{"node": "dead"}).ExpectStatus(http.StatusNoContent)
}

func callSessionOperations(t *testing.T) routertest.Client {
	issuer := newFakeIssuer(t)
	n := routertest.Start(t, options{
		Config: fmt.Sprintf("[oidc]\nissuer = %q\naudience = 'api'\nclient_id = 'app'\nroles = {staff = 'user'}",
			issuer.URL),
	})
	browser := n.WithToken("")
	browser.Do("DELETE /-/session", nil, sameOriginHeader, signIn(n.Client)).ExpectStatus(http.StatusNoContent)

	started := browser.Do("POST /-/oidc", object{"then": "/"}, sameOriginHeader).ExpectStatus(http.StatusOK)
	issuerURL, err := url.Parse(started.GetField("url"))
	testutil.RequireNoError(t, err)
	query := issuerURL.Query()
	issuer.update(func() {
		issuer.challenge = query.Get("code_challenge")
		issuer.nonce = query.Get("nonce")
		issuer.lifetime = time.Hour
	})
	browser.Do("GET /-/oidc/callback?code=c&state="+query.Get("state"), nil,
		getCookieHeader(started)).ExpectRedirect("/")
	return browser
}
