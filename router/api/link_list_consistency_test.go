package api_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"terse/internal/index"
	"terse/internal/link"
	"terse/internal/testutil"
	"terse/router/routertest"
	"terse/shard"
	"terse/shard/cluster/clustertest"
	"terse/shard/storetest"
)

// A modelLink holds the fields of a link by which a list can be filtered.
type modelLink struct{ key, owner, host, tag string }

func (m modelLink) body() object {
	return object{"url": "https://" + m.host + "/", "tags": []string{m.tag}}
}

func TestListAgainstModel(t *testing.T) {
	node := routertest.Start(t, options{Config: "limits.links_per_second = 100000"})
	round := 0
	rapid.Check(t, func(t *rapid.T) {
		round++
		newPairGenerator := func(format string) *rapid.Generator[string] {
			return rapid.SampledFrom([]string{fmt.Sprintf(format, "a", round), fmt.Sprintf(format, "b", round)})
		}
		owners := newPairGenerator("%s%d")
		hosts := newPairGenerator("%s%d.example")
		tags := newPairGenerator("%s%d")
		aliases := newPairGenerator("%s-%d")
		clients := map[string]routertest.Client{}
		var model []modelLink // newest first
		var replays []func()
		drawLinkIndex := func(t *rapid.T) int {
			if len(model) == 0 {
				t.Skip("no links")
			}
			return rapid.IntRange(0, len(model)-1).Draw(t, "link")
		}
		getClient := func(owner string) routertest.Client {
			if _, known := clients[owner]; !known {
				clients[owner] = node.AsOwner(owner)
			}
			return clients[owner]
		}
		t.Repeat(map[string]func(*rapid.T){
			"create": func(t *rapid.T) {
				entry := modelLink{"", owners.Draw(t, "owner"), hosts.Draw(t, "host"), tags.Draw(t, "tag")}
				client := getClient(entry.owner)
				body := entry.body()
				idempotencyKey := fmt.Sprint("Idempotency-Key: ", len(replays))
				if rapid.Bool().Draw(t, "aliased") {
					body["alias"] = aliases.Draw(t, "alias")
				}
				// A replay of an alias that has since been deleted twice would create it.
				replays = append(replays, func() {
					if body["alias"] == nil {
						client.Do("POST /v1/links", body, idempotencyKey).ExpectStatus(http.StatusCreated)
					}
				})
				response := client.Do("POST /v1/links", body, idempotencyKey)
				if response.Status != http.StatusConflict {
					entry.key = response.ExpectStatus(http.StatusCreated).GetField("key")
					model = slices.Insert(model, 0, entry)
				}
			},
			"replay": func(t *rapid.T) {
				drawLinkIndex(t)
				rapid.SampledFrom(replays).Draw(t, "create")()
			},
			"edit": func(t *rapid.T) {
				entry := &model[drawLinkIndex(t)]
				entry.owner = owners.Draw(t, "owner")
				entry.host = hosts.Draw(t, "host")
				entry.tag = tags.Draw(t, "tag")
				patch := entry.body()
				patch["owner"] = entry.owner
				node.Do("PATCH /v1/links/"+entry.key, patch).ExpectStatus(http.StatusOK)
			},
			"delete": func(t *rapid.T) {
				i := drawLinkIndex(t)
				getClient(model[i].owner).Do("DELETE /v1/links/"+model[i].key, nil).ExpectStatus(http.StatusNoContent)
				model = slices.Delete(model, i, i+1)
			},
			"": func(t *rapid.T) {
				drawOptionalFilter := func(values *rapid.Generator[string]) string {
					return rapid.OneOf(rapid.Just(""), values).Draw(t, "filter")
				}
				filter := modelLink{
					owner: owners.Draw(t, "owner"),
					host:  drawOptionalFilter(hosts),
					tag:   drawOptionalFilter(tags),
				}
				if filter.host != "" && rapid.Bool().Draw(t, "everyone's") {
					filter.owner = link.AllOwners
				}
				var actual, expected []modelLink
				for _, entry := range model {
					if slices.Contains([]string{entry.owner, link.AllOwners}, filter.owner) &&
						strings.HasPrefix(entry.host, filter.host) && strings.HasPrefix(entry.tag, filter.tag) {
						expected = append(expected, entry)
					}
				}
				query := fmt.Sprintf("owner=%s&destinationHost=%s&tag=%s&limit=%d",
					filter.owner, filter.host, filter.tag, rapid.IntRange(1, 5).Draw(t, "limit"))
				for _, listedLink := range listLinks(node.Client, query) {
					actual = append(actual, modelLink{
						listedLink.Key, listedLink.Owner, strings.Trim(listedLink.URL[len("https:"):], "/"),
						listedLink.Tags[0],
					})
				}
				if !slices.Equal(actual, expected) {
					t.Fatalf("list %s is\n%v, expected\n%v", query, actual, expected)
				}
			},
		})
	})
}

func TestListIncludesWritesOfOtherNodes(t *testing.T) {
	backends := clustertest.NewFakeBackends(t)
	first, second := startClusterNode(t, backends, "x", "y"), startClusterNode(t, backends, "x", "y")
	var keys []string
	for range 5 {
		for _, node := range []*routertest.Node{first, second} {
			keys = slices.Insert(keys, 0, node.Shorten(object{"url": exampleURL}))
			expectListedKeys(t, first.Client, "", keys...)
			expectListedKeys(t, second.Client, "", keys...)
		}
	}
	first.Stop()
	expectListedKeys(t, second.Client, "", keys...)
}

func TestShardOutageFailsListsButNotCreates(t *testing.T) {
	for _, lost := range []string{"x", "y"} { // one of them is the control shard
		backends := clustertest.NewFakeBackends(t)
		node := startClusterNode(t, backends, "x", "y")
		keys := []string{node.Shorten(object{"url": exampleURL})}
		backends.Store(lost).Fail(storetest.Match{})
		// Creates may fail until the node marks the shard as down.
		const requiredSuccessCount = 200
		testutil.WaitForSuccess(t, "creates succeed consecutively without shard "+lost, func() error {
			for range requiredSuccessCount {
				response := node.Do("POST /v1/links", object{"url": exampleURL})
				if response.Status != http.StatusCreated {
					return fmt.Errorf("status %d: %s", response.Status, response.Body)
				}
				keys = append(keys, response.GetField("key"))
			}
			return nil
		})
		node.Do("GET /v1/links?limit=1000", nil).ExpectStatus(http.StatusServiceUnavailable)
		backends.Store(lost).ClearFaults()
		testutil.WaitUntil(t, "lists succeed again", func() bool {
			return node.Do("GET /v1/links", nil).Status == http.StatusOK
		})
		for _, listedLink := range listLinks(node.Client, "limit=1000") {
			keys = slices.DeleteFunc(keys, func(key string) bool { return key == listedLink.Key })
		}
		if len(keys) > 0 {
			t.Errorf("after losing shard %s, the list lacks %v", lost, keys)
		}
	}
}

func TestCreateReplayRestoresMissingPostings(t *testing.T) {
	backends := clustertest.NewFakeBackends(t)
	node := startClusterNode(t, backends, "x")
	store := backends.Store("x")
	store.DropResponse(storetest.Match{Op: storetest.Insert, Times: 1})
	node.Do("POST /v1/links", object{"url": exampleURL}, "Idempotency-Key: k").
		ExpectStatus(http.StatusServiceUnavailable)
	deleteIndexPostings(t, node)
	key := node.Shorten(object{"url": exampleURL}, "Idempotency-Key: k")
	expectListedKeys(t, node.Client, "", key)
}

func TestReindexListsCopiedLinks(t *testing.T) {
	backends := clustertest.NewFakeBackends(t)
	node := startClusterNode(t, backends, "x")
	generated := node.Shorten(object{"url": exampleURL})
	node.Shorten(object{"url": exampleURL, "alias": "kept"})
	node.Do("DELETE /v1/links/"+node.Shorten(object{"url": exampleURL}), nil).ExpectStatus(http.StatusNoContent)
	rows, _, err := node.Server.Store.Scan(t.Context(), nil, 1000)
	testutil.RequireNoError(t, err)
	deleteIndexPostings(t, node)
	testutil.RequireNoError(t, node.Server.Links.Reindex(rows))
	expectListedKeys(t, node.Client, "", "kept", generated)
}

// deleteIndexPostings deletes every index posting written so far.
func deleteIndexPostings(t *testing.T, node *routertest.Node) {
	t.Helper()
	rows, _, err := node.Server.Store.Scan(t.Context(), nil, 1000)
	testutil.RequireNoError(t, err)
	for _, row := range rows {
		if index.IsIndexKey(row.Key) && !shard.IsControlKey(row.Key) {
			testutil.RequireNoError(t, node.Server.Store.Delete(t.Context(), row.Key, row.ClusteringKey))
		}
	}
	expectListedKeys(t, node.Client, "")
}
