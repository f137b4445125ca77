package router_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"terse/router/routertest"
)

// A fixtureManifest holds the expected values of a fixture. It is stored as facts.json.
type fixtureManifest struct {
	// Names holds the keys, IDs and secrets that the node generated.
	Names map[string]string `json:"Names"`
	// Responses holds the body of each GET by the admin, by path.
	Responses map[string]any `json:"Answers"`
	EndTime   time.Time      `json:"Ended"`
}

// checkStoredData checks the data that is in both the shards and a backup.
func (m fixtureManifest) checkStoredData(t *testing.T, node *routertest.Node) {
	for path, expected := range m.Responses {
		var actual any
		node.Do("GET "+path, nil).ExpectStatus(http.StatusOK).Decode(&actual)
		if diff := cmp.Diff(expected, removeUnknownFields(expected, actual)); diff != "" {
			t.Errorf("GET %s (-recorded +actual):\n%s", path, diff)
		}
	}
	ada := node.WithToken(m.Names["ada"])
	node.WithToken(m.Names["revoked"]).Do("GET /v1/me", nil).ExpectStatus(http.StatusUnauthorized)
	for key, destination := range map[string]string{
		m.Names["generated"]: exampleURL, m.Names["reserved"]: exampleURL + "reserved",
		"edited": exampleURL + "new", "again": exampleURL + "second", "limited": exampleURL + "limited",
	} {
		node.Visit(key).ExpectRedirect(destination)
	}
	for _, key := range []string{
		"limited", "off", "expired", "deleted", "taken", "blocked", "pastes/" + m.Names["erased"],
		"pastes/" + m.Names["deleted"],
	} {
		node.Visit(key).ExpectStatus(http.StatusGone)
	}
	node.Visit("hosted", "Host: go.example").ExpectRedirect(exampleURL + "hosted")
	node.Visit("members").ExpectStatus(http.StatusUnauthorized)
	node.WithToken("").Do("POST /guarded", object{"password": fixturePassword}).ExpectStatus(http.StatusSeeOther)

	if text := node.Visit("pastes/" + m.Names["long"]).ExpectStatus(http.StatusOK).Body; string(text) != longText {
		t.Error("the text of the long paste differs from the upload")
	}
	node.Visit("pastes/"+m.Names["short"]).ExpectStatus(http.StatusOK, "short")
	node.Visit("pastes/" + m.Names["private"]).ExpectStatus(http.StatusNotFound)
	ada.Do("GET /pastes/"+m.Names["private"], nil).ExpectStatus(http.StatusOK, "private")
	ada.Do("POST /pastes/"+m.Names["locked"]+"/reveal", object{"password": fixturePassword}).
		ExpectStatus(http.StatusOK, "locked")
	ada.Do("POST /pastes/"+m.Names["burning"]+"/reveal", nil).ExpectStatus(http.StatusOK, "burning")

	ada.Do("POST /v1/links", idempotentLink, fixtureIdempotencyKey).
		ExpectStatus(http.StatusCreated, m.Names["claimed link"])
	ada.Do("POST /pastes", idempotentPaste, routertest.JSONContentType).
		ExpectStatus(http.StatusCreated, m.Names["claimed paste"])
	ada.Do("POST /v1/import", keylessEntry).ExpectStatus(http.StatusOK, "unchanged")

	// The service also accepts new writes.
	node.Visit(ada.Shorten(object{"url": exampleURL + "later"})).ExpectRedirect(exampleURL + "later")
	ada.Do("PATCH /v1/links/edited", object{"url": exampleURL + "newer"}).ExpectStatus(http.StatusOK)
	node.Visit("edited").ExpectRedirect(exampleURL + "newer")
}

// checkSessions checks the data that a backup omits.
func (m fixtureManifest) checkSessions(node *routertest.Node) {
	node.WithToken("").Do("GET /v1/me", nil, m.Names["session"]).ExpectStatus(http.StatusOK, "ada")
	node.WithToken("").Do("POST /-/session", object{"code": m.Names["invitation"]}, sameOriginHeader).
		ExpectStatus(http.StatusNoContent)
}

// removeUnknownFields removes from a JSON value the fields that model lacks, because the API may gain fields.
func removeUnknownFields(model, value any) any {
	switch value := value.(type) {
	case map[string]any:
		fields, _ := model.(map[string]any)
		for name := range value {
			if field, known := fields[name]; known {
				value[name] = removeUnknownFields(field, value[name])
			} else {
				delete(value, name)
			}
		}
	case []any:
		items, _ := model.([]any)
		for i := range min(len(items), len(value)) {
			value[i] = removeUnknownFields(items[i], value[i])
		}
	}
	return value
}
