package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"terse/internal/testutil"
	"terse/router/routertest"
)

// A shell runs commands in this process, with its own environment and an empty home directory.
type shell struct {
	t         *testing.T
	variables map[string]string
	stdin     string
}

type commandResult struct {
	exitCode       int
	stdout, stderr string
}

func newShell(t *testing.T) *shell {
	return &shell{t: t, variables: map[string]string{"HOME": t.TempDir()}}
}

func newAdminShell(t *testing.T, n *routertest.Node) *shell {
	s := newShell(t)
	s.setServer(n.URL, n.Token)
	return s
}

func (s *shell) setServer(url, token string) {
	s.variables["TERSE_SERVER"] = url
	s.variables["TERSE_TOKEN"] = token
}

func (s *shell) lookupEnv(name string) (string, bool) {
	value, found := s.variables[name]
	return value, found
}

func (s *shell) run(args ...string) commandResult {
	var stdout, stderr strings.Builder
	exitCode := run(s.t.Context(), args, strings.NewReader(s.stdin), &stdout, &stderr, s.lookupEnv)
	return commandResult{exitCode: exitCode, stdout: stdout.String(), stderr: stderr.String()}
}

// runLine splits command at white space and runs it.
func (s *shell) runLine(command string) commandResult { return s.run(strings.Fields(command)...) }

// expectSuccess runs command, and expects exit code 0 and each of phrases in stdout or stderr.
func (s *shell) expectSuccess(command string, phrases ...string) {
	s.t.Helper()
	s.expectCommand(strings.Fields(command), 0, phrases...)
}

// expectCommand runs args, and expects exitCode and each of phrases in stdout or stderr.
func (s *shell) expectCommand(args []string, exitCode int, phrases ...string) {
	s.t.Helper()
	result := s.run(args...)
	if result.exitCode != exitCode {
		s.t.Errorf("%q returned %+v, expected exit code %d", args, result, exitCode)
	}
	for _, phrase := range phrases {
		if !strings.Contains(result.stdout+result.stderr, phrase) {
			s.t.Errorf("%q returned %+v, expected %q in the output", args, result, phrase)
		}
	}
}

// startStubServer points the shell at a server with a fixed response, and
// returns the list of the requests that it receives.
func (s *shell) startStubServer(status int, response string) *[]string {
	var requests []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_ = (*jsontext.Value)(&body).Canonicalize() // an empty body stays empty
		requests = append(requests, strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Method, r.RequestURI, body)))
		if r.Header.Get("Authorization") != "Bearer secret" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"detail":"the token is not valid"}`)
			return
		}
		w.WriteHeader(status)
		fmt.Fprint(w, response)
	}))
	s.t.Cleanup(server.Close)
	s.setServer(server.URL, "secret")
	return &requests
}

// expectOutput checks the exit code, all of stdout, and a phrase of stderr.
func (r commandResult) expectOutput(t *testing.T, exitCode int, stdout, stderrPhrase string) {
	t.Helper()
	if r.exitCode != exitCode || r.stdout != stdout || !strings.Contains(r.stderr, stderrPhrase) {
		t.Errorf("exit code %d, stdout %q, stderr %q\nexpected %d, %q, and %q in stderr",
			r.exitCode, r.stdout, r.stderr, exitCode, stdout, stderrPhrase)
	}
}

func writeTempFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	testutil.RequireNoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
