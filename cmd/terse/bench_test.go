package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"terse/internal/testutil"
	"terse/router/routertest"
)

func TestBenchRejectsInvalidSettings(t *testing.T) {
	for args, expectedError := range map[string]string{
		"nosuch":                          `no workload "nosuch"`,
		"--search":                        "needs a --max-p99",
		"--search --max-p99=1ms --rate=5": "takes no --rate",
		"--max-failed=-1":                 "--max-failed must",
		"--min-rate=Inf":                  "--min-rate must",
		"--threads=9 -c 4":                "--connections must be 9",
		"--timeout=0s":                    "--timeout must",
		"--pastes=0":                      "--pastes must",
		"--remove":                        "--remove needs --keep",
	} {
		newShell(t).run(strings.Fields("bench "+args)...).expectOutput(t, exitUsage, "", expectedError)
	}
}

func TestBenchValidatesPathsBeforeSendingRequests(t *testing.T) {
	s := newShell(t)
	requests := s.startStubServer(http.StatusCreated, "{}")
	s.run("bench", "--html", filepath.Join(t.TempDir(), "no", "page")).
		expectOutput(t, exitFailure, "", "--html: cannot write")
	s.run("bench", "--keep", t.TempDir()).expectOutput(t, exitFailure, "", "--keep: cannot write")
	if len(*requests) > 0 {
		t.Errorf("bench sent %q, expected no requests", *requests)
	}
}

func TestBenchReportSettingsRoundTrip(t *testing.T) {
	n := routertest.Start(t, routertest.Options{Config: "[links]\nrequire_token = true\n"})
	s := newShell(t)
	s.variables["TERSE_TOKEN"] = n.Token
	runAndGetSettings := func(args ...string) map[string]any {
		var report struct {
			Verdict  string         `json:"verdict"`
			Settings map[string]any `json:"settings"`
		}
		result := s.run(append([]string{"bench", "--json"}, args...)...)
		err := json.Unmarshal([]byte(result.stdout), &report)
		if err != nil || report.Verdict != "passed" || strings.Contains(result.stdout, n.Token) {
			t.Fatalf("bench %q returned %+v (decode error: %v), expected a pass without the token", args, result, err)
		}
		return report.Settings
	}
	for _, workload := range []string{"mix", "create"} {
		first := runAndGetSettings(workload, "--server", n.URL, "--node", n.URL, "--with-token", "--links=5", "-c2",
			"-d50ms", "--warmup=10ms", "--timeout=90s", "--max-p99=1m")
		if first["duration"] != "50ms" || first["warmup"] != "10ms" || first["timeout"] != "1m30s" ||
			first["maxP99"] != "1m" {
			t.Errorf("the reported durations differ from the flags: %v", first)
		}
		args := []string{fmt.Sprint(first["workload"])}
		for _, flag := range kong.Must(&benchCommand{}, helpVariables).Model.Flags {
			key := regexp.MustCompile(`-.`).ReplaceAllStringFunc(flag.Name, func(match string) string {
				return strings.ToUpper(match[1:])
			})
			if value, reported := first[key]; reported {
				args = append(args, "--"+flag.Name+"="+strings.Trim(fmt.Sprint(value), "[]"))
			} else if !slices.Contains([]string{"help", "token", "json", "html"}, key) {
				t.Errorf("the report omits --%s", flag.Name)
			}
		}
		if diff := cmp.Diff(first, runAndGetSettings(args...)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestBenchReportsFailedCleanupAfterInterrupt(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			fmt.Fprint(w, `{"id":"its-id","token":"t"}`)
			return
		}
		interrupt()
		w.WriteHeader(http.StatusNotFound)
	}))
	defer server.Close()
	var stderr strings.Builder
	args := []string{"bench", "unknown", "-c1", "--server", server.URL, "--token", "t"}
	status := run(ctx, args, nil, io.Discard, &stderr, newShell(t).lookupEnv)
	if status != exitInterrupted || !strings.Contains(stderr.String(), "terse tokens revoke its-id") {
		t.Errorf("exit code %d and stderr %q, expected an interrupt and the token to revoke", status, &stderr)
	}
}

// The command runs in a child process whose output is a closed pipe.
func TestBenchCleansUpAfterHangup(t *testing.T) {
	const variable = "BENCH_TEST_SERVER"
	if server := os.Getenv(variable); server != "" {
		os.Args = []string{"terse", "bench", "unknown", "-c1", "-d1m", "--rate=10", "--server", server, "--token", "t"}
		main()
	}
	// A child inherits an ignored SIGHUP, as under nohup, unless this process has a handler for it.
	_, stop := signal.NotifyContext(t.Context(), syscall.SIGHUP)
	defer stop()

	var visitCount atomic.Int64
	var revoked atomic.Bool
	progressed := make(chan struct{}, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Method {
		case http.MethodPost:
			fmt.Fprint(w, `{"id":"its-id","token":"t"}`)
		case http.MethodDelete:
			revoked.Store(true)
			w.WriteHeader(http.StatusNoContent)
		default:
			if visitCount.Add(1) == 13 { // past the first line of progress
				progressed <- struct{}{}
			}
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer server.Close()
	reader, writer, err := os.Pipe()
	testutil.RequireNoError(t, err)
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = []string{variable + "=" + server.URL, "HOME=" + t.TempDir()}
	cmd.Stdout = writer
	cmd.Stderr = writer
	testutil.RequireNoError(t, errors.Join(reader.Close(), cmd.Start(), writer.Close()))
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	select {
	case err := <-exited:
		t.Fatalf("the command exited before SIGHUP: %v", err)
	case <-progressed:
	}
	if err := errors.Join(cmd.Process.Signal(syscall.SIGHUP), <-exited); err == nil || !revoked.Load() {
		t.Errorf("exit error %v and revoked=%t, expected an error and a revoked token", err, revoked.Load())
	}
}
