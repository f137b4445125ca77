package router_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"terse/internal/testutil"
	"terse/router/routertest"
)

// The node runs in a child process, because an unhandled SIGHUP or SIGPIPE would end the test binary.
func TestNodeSurvivesSIGHUPAndSIGPIPE(t *testing.T) {
	const childVariable = "SIGNALLED_NODE"
	if os.Getenv(childVariable) == "" {
		t.Parallel()
		command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		command.Env = append(os.Environ(), childVariable+"=1", "TMPDIR="+t.TempDir())
		reader, writer, err := os.Pipe()
		testutil.RequireNoError(t, err)
		defer writer.Close()
		_ = reader.Close()
		var stderr strings.Builder
		command.Stdout, command.Stderr = writer, &stderr
		err = command.Run()
		if !strings.Contains(stderr.String(), "still serving") {
			t.Fatalf("the child process ended early with error %v:\n%s", err, &stderr)
		}
		return
	}
	settings := options{Config: `access_log = "-"`}
	log := captureLog(&settings)
	node := routertest.Start(t, settings)
	node.Visit("-/ready").ExpectStatus(200)
	_ = syscall.Kill(os.Getpid(), syscall.SIGHUP)
	waitForLog(t, log, "ignoring SIGHUP", "broken pipe")
	node.Visit("-/ready").ExpectStatus(200)
	if !t.Failed() {
		fmt.Fprintln(os.Stderr, "still serving")
	}
}

func TestStopIgnoresStalledAccessLog(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "access.log")
	node := routertest.Start(t, options{Config: fmt.Sprintf("access_log = %q", file)})
	_ = os.Remove(file)
	testutil.RequireNoError(t, syscall.Mkfifo(file, 0o600)) // opening a FIFO blocks until it has a reader
	node.Visit("-/ready").ExpectStatus(200)
	unblockLog := func() { _, _ = os.ReadFile(file) }
	watchdog := time.AfterFunc(30*time.Second, unblockLog)
	node.Stop()
	if !watchdog.Stop() {
		t.Fatal("Stop blocked on the stalled access log")
	}
	unblockLog()
}

func TestClicksSurviveRestart(t *testing.T) {
	settings := options{Data: t.TempDir()}
	node := routertest.Start(t, settings)
	key := node.Shorten(object{"url": exampleURL})
	for range 3 {
		node.Do("HEAD /"+key, nil).ExpectRedirect(exampleURL)
	}
	const visits = 10_000
	connection := dialNode(t, node, "")
	go func() {
		_, _ = io.WriteString(connection, strings.Repeat("GET /"+key+" HTTP/1.1\r\nHost: x\r\n\r\n", visits))
	}()
	responses := bufio.NewReader(connection)
	for range visits {
		response, err := http.ReadResponse(responses, nil)
		if err != nil || response.StatusCode != http.StatusFound {
			t.Fatalf("response is %v (%v), expected 302", response, err)
		}
		response.Body.Close()
	}
	if _, err := routertest.TryStart(t, settings); err == nil || !strings.Contains(err.Error(), "another") {
		t.Errorf("a second node on the data directory started with error %v, expected a lock error", err)
	}
	node.Stop()
	routertest.Start(t, settings).Do("GET /v1/links/"+key+"/stats", nil).
		ExpectStatus(200, `"clicks":10000,`, `"referrers":{"direct":10000}`)
}

func TestReadinessFailsDuringDrainDelay(t *testing.T) {
	t.Parallel()
	node := routertest.Start(t, options{Config: `drain_delay = "10s"`}) // ample for the requests below
	key := node.Shorten(object{"url": exampleURL})
	go node.Stop()
	testutil.WaitUntil(t, "readiness fails", func() bool { return node.Visit("-/ready").Status != 200 })
	node.Visit("-/ready").ExpectStatus(503, "shutting down")
	node.Visit(key).ExpectStatus(302)
	expectRawResponse(t, dialNode(t, node, "GET /"+key+" HTTP/1.1\r\nHost: x\r\n\r\n"), "302", "Connection: close")
}

func TestStartRejectsBaseURLOnCustomDomain(t *testing.T) {
	data := t.TempDir()
	node := routertest.Start(t, options{Data: data})
	node.Do("POST /v1/domains", object{"host": "go.example"}).ExpectStatus(201)
	node.Do("DELETE /v1/domains/go.example", nil).ExpectStatus(204)
	node.Stop()
	_, err := routertest.TryStart(t, options{Data: data, Config: `base_url = "https://GO.example"`})
	if err == nil || !strings.Contains(err.Error(), "custom domain") {
		t.Errorf("TryStart returned %v, expected a conflict with the custom domain", err)
	}
	routertest.Start(t, options{Data: data, Config: `base_url = "https://new.example"`})
}
