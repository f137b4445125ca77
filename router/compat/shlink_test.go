package compat_test

import (
	_ "embed"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"terse/internal/testutil"
	"terse/router/routertest"
)

const shlinkSDK = "@shlinkio/shlink-js-sdk@3.2.1"

//go:embed shlink_sdk_test.mjs
var shlinkScript []byte

func TestShlinkSDK(t *testing.T) {
	if testing.Short() {
		t.Skip("needs node and npm")
	}
	node := routertest.Start(t, options{})
	node.Do("POST /v1/domains", `{"host":"go.example"}`).ExpectStatus(http.StatusCreated)
	directory := t.TempDir()
	script := filepath.Join(directory, "test.mjs")
	testutil.RequireNoError(t, os.WriteFile(script, shlinkScript, 0o600))
	for _, command := range [][]string{
		{
			"npm", "install", "--prefix", directory, "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund",
			shlinkSDK,
		},
		{"node", script, node.URL, node.Token},
	} {
		output, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", command[0], err, output)
		}
	}
}

func TestShlinkRequests(t *testing.T) {
	node := routertest.Start(t, options{})
	api := node.WithToken("")
	key := "X-Api-Key: " + node.AsOwner("ann").Token
	create := func(fields string) routertest.Response {
		return api.Do("POST /rest/v3/short-urls", `{"longUrl":"https://example.com/",`+fields+`}`, key)
	}
	create(`"customSlug":"","domain":null,"title":null,"tags":null,"validSince":null,"validUntil":"",
		"maxVisits":null,"forwardQuery":null,"crawlable":false,"findIfExists":false,"validateUrl":false,
		"shortCodeLength":null,"pathPrefix":"","deviceLongUrls":{"ios":null}`).
		ExpectStatus(http.StatusOK, `"forwardQuery":true`, `"tags":[]`)
	create(`"customSlug":"plain","shortCodeLength":5,"forwardQuery":false`).
		ExpectStatus(http.StatusOK, `"forwardQuery":false`)
	for field, value := range map[string]string{
		"crawlable": `true`, "findIfExists": `true`, "validateUrl": `true`, "validSince": `"2099-01-01T00:00:00+00:00"`,
		"shortCodeLength": `5`,
		"pathPrefix":      `"a"`,
		"deviceLongUrls":  `{"ios":"https://example.org/"}`,
		"unheardOf":       `1`,
		"validUntil":      `"2001-01-01T00:00:00+00:00"`,
		"maxVisits":       `-1`,
		"customSlug":      `"v1"`,
		"domain":          `"unknown.example"`,
		"tags":            `"a"`,
	} {
		create(`"`+field+`":`+value).
			ExpectStatus(http.StatusBadRequest, "invalid-data", `"invalidElements":["`+field+`"]`).
			ExpectHeader("Content-Type", "application/problem+json")
	}

	const plain = " /rest/v3/short-urls/plain"
	api.Do("PATCH"+plain, `{"crawlable":true}`, key).ExpectStatus(http.StatusBadRequest, `["crawlable"]`)
	api.Do("PATCH"+plain, `{"maxVisits":2}`, key).ExpectStatus(http.StatusOK, `"maxVisits":2`)
	api.Do("PATCH"+plain, `{"maxVisits":0}`, key).ExpectStatus(http.StatusBadRequest, `["maxVisits"]`)
	api.Do("PATCH"+plain, `{"maxVisits":null}`, key).ExpectStatus(http.StatusOK, `"maxVisits":null`)
	api.Do("GET"+plain, nil).
		ExpectStatus(http.StatusUnauthorized, "missing-authentication", `"expectedHeaders":["X-Api-Key"]`)
	api.Do("GET"+plain+"?domain=unknown.example", nil, key).
		ExpectStatus(http.StatusNotFound, "short-url-not-found", `"domain":"unknown.example"`)
	other := "X-Api-Key: " + node.AsOwner("bob").Token
	for _, method := range []string{"GET", "PATCH", "DELETE"} {
		api.Do(method+plain, `{}`, other).ExpectStatus(http.StatusNotFound, "short-url-not-found")
	}
	api.Do("GET /rest/health", nil).
		ExpectStatus(http.StatusOK, `"status":"pass"`).ExpectHeader("Content-Type", "application/health+json")
}
