package api_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"terse/internal/retrytoken"
	"terse/internal/testutil"
	"terse/router/routertest"
	"terse/shard"
)

func TestRestoreUsesUpOneTimeLinks(t *testing.T) {
	original := routertest.Start(t, options{})
	shortenWithLimit := func(maxClicks int) string {
		return original.Shorten(object{"url": secretURL, "maxClicks": maxClicks})
	}
	usedKey := shortenWithLimit(1)
	deletedKey := shortenWithLimit(1)
	twoClickKey := shortenWithLimit(2)
	original.Visit(usedKey).ExpectRedirect(secretURL)
	original.Do("DELETE /v1/links/"+deletedKey, nil).ExpectStatus(http.StatusNoContent)
	// A retry token on a link with no limit leaves a use record whose count is 0.
	zeroCountKey := original.Shorten(object{"url": secretURL, "password": "right"})
	original.Visit(zeroCountKey, "Terse-Password: right", "Idempotency-Key: "+retrytoken.Generate()).
		ExpectRedirect(secretURL)
	original.Do("PATCH /v1/links/"+zeroCountKey, `{"password": null, "maxClicks": 1}`).ExpectStatus(http.StatusOK)
	aliasKey := original.Shorten(object{"url": secretURL, "maxClicks": 1, "alias": "invitation"})
	unusedKeys := []string{shortenWithLimit(1), aliasKey, zeroCountKey}
	file := createBackup(original)

	target := routertest.Start(t, options{})
	target.Do("POST /v1/restore", file[:len(file)-1]).ExpectStatus(http.StatusBadRequest, "truncated")
	target.Do("POST /v1/restore?oneTimeLinks=true", file).ExpectStatus(http.StatusConflict, "oneTimeLinks=false")
	target.Do("POST /v1/restore", file).ExpectStatus(http.StatusOK, `"usedUpOneTimeLinks":3`)
	target.Visit(twoClickKey).ExpectRedirect(secretURL)
	for _, key := range append([]string{usedKey}, unusedKeys...) {
		target.Visit(key).ExpectStatus(http.StatusGone)
		target.Do("PATCH /v1/links/"+key, object{"maxClicks": 2}).ExpectStatus(http.StatusOK)
		target.Visit(key).ExpectRedirect(secretURL)
		target.Visit(key).ExpectStatus(http.StatusGone)
	}

	target = routertest.Start(t, options{})
	target.Do("POST /v1/restore?oneTimeLinks=true", file).ExpectStatus(http.StatusOK, `"usedUpOneTimeLinks":0`)
	target.Visit(usedKey).ExpectStatus(http.StatusGone)
	for _, key := range unusedKeys {
		target.Visit(key).ExpectRedirect(secretURL)
	}
}

func TestRestoreOmitsOneTimePastes(t *testing.T) {
	original := routertest.Start(t, options{Config: "[pastes]\nmax_size = \"40MiB\""})
	twoKeyText := strings.Repeat("a", 33<<20) // its last chunks have a store key of their own
	omittedPaths := []string{
		original.UploadPaste("?burn", "secret"),
		original.UploadPaste("?burn", twoKeyText),
		original.UploadPaste("?burn&expiresIn=30m", "expired, and so not counted"),
	}
	ordinaryPath := original.UploadPaste("", generateRandomBytes(multiChunkSize))
	file := createBackup(original)
	original.Do("POST "+omittedPaths[0]+"/reveal", nil).ExpectStatus(http.StatusOK, "secret")

	var clock testutil.Clock
	clock.Set(time.Now().Add(time.Hour))
	target := routertest.Start(t, options{Clock: &clock})
	target.Do("POST /v1/restore", file).ExpectStatus(http.StatusOK, `"omittedOneTimePastes":2`)
	for _, path := range omittedPaths {
		target.Do("POST "+path+"/reveal", nil).ExpectStatus(http.StatusGone)
		key := "p/" + strings.TrimPrefix(path, "/pastes/")
		for key, expectedRowCount := range map[string]int{key: 1, key + "/1": 0} {
			rows, err := target.Server.Store.Range(t.Context(), key, shard.Span{})
			if err != nil || len(rows) != expectedRowCount {
				t.Errorf("key %s has %d rows (%v), expected %d", key, len(rows), err, expectedRowCount)
			}
		}
	}
	expectPasteText(t, target.Do("GET "+ordinaryPath, nil), http.StatusOK, generateRandomBytes(multiChunkSize))
	clock.Set(time.Now().Add(2 * time.Hour))
	if _, err := target.Server.Pastes.Sweep(t.Context()); err != nil {
		t.Fatal(err)
	}
	usedBytes, err := target.Server.Pastes.GetUsedBytes(t.Context(), adminPrincipal.Owner)
	if usedBytes != multiChunkSize {
		t.Errorf("the owner uses %d bytes (%v), expected %d", usedBytes, err, multiChunkSize)
	}
}

func TestInterruptedRestoreRequiresSameOneTimeOption(t *testing.T) {
	original, target := routertest.Start(t, options{}), routertest.Start(t, options{})
	path := original.UploadPaste("?burn", "secret")
	file := createBackup(original)
	target.Do("POST /v1/restore?oneTimePastes=maybe", file).ExpectStatus(http.StatusBadRequest, "true or false")
	target.Do("POST /v1/restore?oneTimePastes=true", file[:len(file)-1]).
		ExpectStatus(http.StatusBadRequest, "truncated")
	target.Do("POST /v1/restore", file).ExpectStatus(http.StatusConflict, "oneTimePastes=true")
	target.Do("POST /v1/restore?oneTimePastes=true", file).ExpectStatus(http.StatusOK, `"omittedOneTimePastes":0`)
	target.Do("POST "+path+"/reveal", nil).ExpectStatus(http.StatusOK, "secret")
}
