package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"terse/internal/auth"
	"terse/internal/testutil"
)

func TestClientCommands(t *testing.T) {
	const (
		link = `{"shortUrl":"https://sho.example/a","url":"https://example.com",` +
			`"createdAt":"2030-01-01T00:00:00Z","expiresAt":null}`
		linkTable = "Short URL    https://sho.example/a\nDestination  https://example.com\n" +
			"Created      2030-01-01T00:00:00Z\nExpires      never\n"
		owner      = `{"owner":"o","linksPerSecond":1000000,"pastesPerSecond":0.5,"pasteBytes":2048}`
		ownerTable = "Owner            o\nLinks a second   1000000\nPastes a second  0.5\nPaste storage    2.0 KiB\n"
	)
	for _, test := range []struct {
		command, expectedRequest string
		status                   int
		response                 string
		exitCode                 int
		stdout, stderrPhrase     string
	}{
		{"shorten example.com", `POST /v1/links {"url":"example.com"}`, 201, link, 0, "https://sho.example/a\n", ""},
		{"shorten u --alias a --expires 7d --title t --tag x,y --tag z --domain d --status 301 --forward-query --json",
			`POST /v1/links {"alias":"a","domain":"d","expiresIn":"7d","forwardQuery":true,"status":301,` +
				`"tags":["x","y","z"],"title":"t","url":"u"}`,
			201, link, 0, link + "\n", ""},
		{"shorten u --alias a", `POST /v1/links {"alias":"a","url":"u"}`,
			409, `{"detail":"taken\u001b[2J"}`, 1, "", `terse: taken\u001b[2J (409 Conflict)`},
		{"shorten u --expires soon", "", 201, link, 2, "", `"soon" is neither a duration`},
		{"shorten", "", 201, link, 2, "", "<url>"},
		{"links show team/é --domain d", "GET /v1/links/team%2F%C3%A9?domain=d", 200, link, 0, linkTable, ""},
		{"links show a --json", "GET /v1/links/a",
			200, "{\n\"title\": \"\u009b\u202e\"}", 0, `{"title":"\u009b\u202e"}` + "\n", ""},
		{"links edit a --expires never --no-disabled --no-tags --title=",
			`PATCH /v1/links/a {"disabled":false,"expiresAt":null,"tags":[],"title":""}`, 200, link, 0, linkTable, ""},
		{"links edit a --url u --expires 2030-01-01T10:00:00+03:00",
			`PATCH /v1/links/a {"expiresAt":"2030-01-01T10:00:00+03:00","url":"u"}`,
			202, `{"staleUntil":"2030-01-01T00:00:00Z"}`, 0, "", "old value until 2030-01-01T00:00:00Z"},
		{"links edit a", "", 200, link, 1, "", "nothing to change"},
		{"links delete a", "DELETE /v1/links/a", 204, "", 0, "", "Deleted a."},
		{"links stats a", "GET /v1/links/a/stats",
			200, `{"clicks":3,"days":{"2":2,"1":1},"referrers":{"a":1,"b\t\n":2}}`, 0,
			"Clicks  3\nBots    0\n\nDays\n  1  1\n  2  2\n\n" +
				"Referrers\n  b\\u0009\\u000a  2\n  a              1\n", ""},
		{"tokens create --owner o --name n --expires 1h",
			`POST /v1/tokens {"expiresIn":"1h","name":"n","owner":"o","role":"user"}`,
			201, `{"id":"i","token":"t"}`, 0, "t\n", "ID i"},
		{"tokens list", "GET /v1/tokens",
			200, `{"tokens":[{"id":"i","owner":"o","role":"user","createdAt":"2030-01-01T00:00:00Z"}]}`, 0,
			"ID  OWNER  ROLE  NAME  CREATED               EXPIRES\n" +
				"i   o      user        2030-01-01T00:00:00Z  never\n", ""},
		{"tokens revoke i", "DELETE /v1/tokens/i", 202, "", 0, "", "has not confirmed"},
		{"owners show o", "GET /v1/owners/o", 200, owner, 0, ownerTable, ""},
		{"owners set o --links-per-second 0 --paste-bytes 2KiB",
			`PATCH /v1/owners/o {"linksPerSecond":0,"pasteBytes":2048}`, 200, owner, 0, ownerTable, ""},
	} {
		t.Run(test.command, func(t *testing.T) {
			sh := newShell(t)
			requests := sh.startStubServer(test.status, test.response)
			sh.runLine(test.command).expectOutput(t, test.exitCode, test.stdout, test.stderrPhrase)
			if diff := cmp.Diff(test.expectedRequest, strings.Join(*requests, "\n")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestLoginAndLogout(t *testing.T) {
	sh := newShell(t)
	sh.startStubServer(200, `{"owner":"o","role":"user"}`)
	delete(sh.variables, "TERSE_TOKEN")

	sh.run("login").expectOutput(t, 1, "", "no token was given")
	sh.stdin = "wrong\n"
	sh.run("login").expectOutput(t, 1, "", "not valid")
	sh.run("tokens", "revoke", "i").expectOutput(t, 1, "", "no token for")

	sh.stdin = "secret"
	sh.run("login").expectOutput(t, 0, "", "as o (user)")
	if info, err := os.Stat(getLoginPath(sh.lookupEnv)); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("Stat of the saved login returned %v, %v; expected mode 0600", info, err)
	}
	sh.run("tokens", "revoke", "i").expectOutput(t, 0, "", "Revoked")

	sh.run("logout").expectOutput(t, 0, "", "Logged out")
	sh.run("tokens", "revoke", "i").expectOutput(t, 1, "", "no token for")
}

// resolveLogin sends no request, so none of these servers is contacted.
func TestResolveLoginBindsStoredTokenToServer(t *testing.T) {
	sh := newShell(t)
	sh.variables["TERSE_DATA"] = t.TempDir()
	expectLogin := func(flags connectionFlags, expected login) {
		t.Helper()
		actual, err := flags.resolveLogin(sh.lookupEnv)
		if actual != expected || (err == nil) != (expected.Token != "") {
			t.Errorf("resolveLogin(%+v) returned %+v, %v; expected %+v", flags, actual, err, expected)
		}
	}
	expectLogin(connectionFlags{}, login{defaultServer, ""})

	tokenPath := filepath.Join(sh.variables["TERSE_DATA"], auth.AdminTokenFile)
	testutil.RequireNoError(t, os.WriteFile(tokenPath, []byte("admin\n"), 0o600))
	expectLogin(connectionFlags{}, login{defaultServer, "admin"})
	expectLogin(connectionFlags{Server: "http://localhost:8080/"}, login{"http://localhost:8080", "admin"})
	expectLogin(connectionFlags{Server: "http://127.0.0.1:8081"}, login{"http://127.0.0.1:8081", ""})

	saved := login{"https://sho.example", "saved"}
	testutil.RequireNoError(t, saved.save(getLoginPath(sh.lookupEnv)))
	expectLogin(connectionFlags{}, saved)
	expectLogin(connectionFlags{Server: "https://SHO.example:443/"}, saved)
	expectLogin(connectionFlags{Server: "http://sho.example"}, login{"http://sho.example", ""})
	expectLogin(connectionFlags{Server: defaultServer}, login{defaultServer, "admin"})

	sh.setServer("https://env.example", "env")
	expectLogin(connectionFlags{}, login{"https://env.example", "env"})
	expectLogin(connectionFlags{"https://flag.example", "flag"}, login{"https://flag.example", "flag"})
}

func TestLoginPromptExitsOnInterrupt(t *testing.T) {
	sh := newShell(t)
	sh.startStubServer(200, "{}")
	delete(sh.variables, "TERSE_TOKEN")
	blockingInput, writer := io.Pipe()
	t.Cleanup(func() { _ = writer.Close() })
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	status := run(ctx, []string{"login"}, blockingInput, io.Discard, io.Discard, sh.lookupEnv)
	if status != exitInterrupted {
		t.Errorf("exit code %d, expected %d", status, exitInterrupted)
	}
}

func TestConfigCheck(t *testing.T) {
	sh := newShell(t)
	path := filepath.Join(t.TempDir(), "terse.toml")
	check := func(text string) commandResult {
		testutil.RequireNoError(t, os.WriteFile(path, []byte(text), 0o600))
		return sh.run("config", "check", "--config", path)
	}
	check("data = '/d'").expectOutput(t, 0, path+" is valid.\nListen       127.0.0.1:8080\n"+
		"Base URL     http://127.0.0.1:8080\nData         /d\nShard local  /d/local\n", "")
	check("one = 1\ntwo = 2").expectOutput(t, 1, "", "\nterse: "+path+`:2: unknown key "two"`)
	sh.run("config", "check").expectOutput(t, 1, "", "--config")
}

func TestInformationalCommands(t *testing.T) {
	sh := newShell(t)
	for command, expected := range map[string]string{
		"":               "shorten",
		"shorten --help": "Examples:",
		"links -h":       "stats",
		"version":        "terse devel",
		"completion zsh": "compdef",
	} {
		result := sh.runLine(command)
		if result.exitCode != 0 || result.stderr != "" || !strings.Contains(result.stdout, expected) {
			t.Errorf("terse %s returned %+v, expected %q", command, result, expected)
		}
	}
}

func TestCompleteSuggestsNextWord(t *testing.T) {
	sh := newShell(t)
	for typed, expected := range map[string]string{
		"comp":                   "completion\n",
		"tokens ":                "create\nlist\nrevoke\n",
		"links edit a --no-d":    "--no-disabled\n",
		"tokens create --role ":  "user\nadmin\nmonitor\n",
		"completion f":           "fish\n",
		"config check --config ": "",
	} {
		sh.run(append([]string{"complete", "--"}, strings.Split(typed, " ")...)...).expectOutput(t, 0, expected, "")
	}
}
