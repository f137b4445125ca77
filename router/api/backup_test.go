package api_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"terse/internal/backup"
	"terse/internal/link"
	"terse/internal/testutil"
	"terse/router/routertest"
	"terse/shard"
	"terse/shard/cluster/clustertest"
	"terse/shard/storetest"
)

// curlPartialFile is curl's exit code for a response that ends early.
const curlPartialFile = 18

func expectIncompleteTransfer(t *testing.T, err error) {
	t.Helper()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != curlPartialFile {
		t.Errorf("curl returned %v, expected exit code %d", err, curlPartialFile)
	}
}

func TestFailedBackupAbortsResponse(t *testing.T) {
	startNode, store := newSingleShardCluster(t)
	server := startNode()
	server.Shorten(object{"url": exampleURL})
	file, err := runCurl(t, server.Client, nil, "-X", "POST", server.URL+"/v1/backup")
	if _, verifyErr := backup.Verify(bytes.NewReader(file)); err != nil || verifyErr != nil {
		t.Fatalf("backup without faults: curl returned %v, Verify returned %v", err, verifyErr)
	}

	store.Fail(storetest.Match{Op: storetest.Scan})
	file, err = runCurl(t, server.Client, nil, "-X", "POST", server.URL+"/v1/backup")
	expectIncompleteTransfer(t, err)
	if _, err := backup.Verify(bytes.NewReader(file)); err == nil ||
		!strings.Contains(err.Error(), "could not finish") {
		t.Errorf("Verify returned %v, expected the server's cause", err)
	}
	waitForMaintenanceLock(t, server, false)
}

func TestFailedPasteDownloadAbortsResponse(t *testing.T) {
	server := routertest.Start(t, options{})
	path := server.UploadPaste("", generateRandomBytes(multiChunkSize))
	key := "p/" + strings.TrimPrefix(path, "/pastes/")
	const thirdChunk = "t\x02"
	testutil.RequireNoError(t, server.Server.Store.Delete(t.Context(), key, thirdChunk))
	_, err := runCurl(t, server.Client, nil, server.URL+path)
	expectIncompleteTransfer(t, err)
}

func waitForMaintenanceLock(t *testing.T, node *routertest.Node, expected bool) {
	t.Helper()
	testutil.WaitUntil(t, fmt.Sprint("the maintenance lock is held: ", expected), func() bool {
		return node.Server.Backups.IsMaintenancePaused() == expected
	})
}

func TestBackupPausesMaintenanceOnAllNodes(t *testing.T) {
	start, _ := newSingleShardCluster(t)
	first, second := start(), start()
	key := first.Shorten(`{"url":"https://example.com/"}`)
	second.Visit(key).ExpectStatus(http.StatusFound)

	if !second.Server.Backups.BeginMaintenanceJob() {
		t.Fatal("a maintenance job could not start although no backup is running")
	}
	begun := make(chan func(io.Writer) error, 1)
	go func() {
		save, err := first.Server.Backups.Begin(t.Context(), adminPrincipal)
		if err != nil {
			t.Error(err)
		}
		begun <- save
	}()
	waitForMaintenanceLock(t, second, true)
	select {
	case <-begun:
		t.Fatal("the backup began while a maintenance job was running")
	case <-time.After(300 * time.Millisecond): // a slower machine only makes this check more lenient
	}
	second.Server.Backups.EndMaintenanceJob()
	save := <-begun
	if second.Server.Backups.BeginMaintenanceJob() || !start().Server.Backups.IsMaintenancePaused() {
		t.Error("a node can start maintenance jobs during a backup")
	}
	second.Do("POST /v1/backup", nil).ExpectStatus(http.StatusConflict, "another backup")

	var file bytes.Buffer
	if err := save(&file); err != nil || second.Server.Backups.IsMaintenancePaused() {
		t.Errorf("the backup returned %v, expected nil and a released maintenance lock", err)
	}
	target := routertest.Start(t, options{})
	target.Do("POST /v1/restore", file.Bytes()).ExpectStatus(http.StatusOK)
	target.Do("GET /v1/links/"+key+"/stats", nil).ExpectStatus(http.StatusOK, `"clicks":1`)
}

func TestBackupFailsAfterLeaseExpiry(t *testing.T) {
	node := routertest.Start(t, options{})
	save, err := node.Server.Backups.Begin(t.Context(), adminPrincipal)
	testutil.RequireNoError(t, err)
	_, err = shard.Update(t.Context(), node.Server.Store, "!backup", "lease", func(row *shard.Row) error {
		if row.TTL == 0 {
			t.Error("the lease has no TTL")
		}
		row.TTL = time.Second
		return nil
	})
	testutil.RequireNoError(t, err)
	waitForMaintenanceLock(t, node, false)
	var file bytes.Buffer
	if save(&file) == nil {
		t.Error("the backup succeeded after its lease expired")
	}
	if _, err := backup.Verify(&file); err == nil || !strings.Contains(err.Error(), "resumed maintenance") {
		t.Errorf("Verify returned %v, expected an error about the expired lease", err)
	}
}

func TestBackupFailsDuringShardMove(t *testing.T) {
	start, _ := newSingleShardCluster(t)
	node := start()
	node.Server.Backups.BeginMaintenanceJob() // keeps the backup waiting until the move has begun
	response := make(chan routertest.Response)
	go func() { response <- node.Do("POST /v1/backup", nil) }()
	waitForMaintenanceLock(t, node, true)
	proposal, err := node.Server.Store.ProposeShards(t.Context(), node.Server.Store.Ring(), clustertest.Specs("a", "b"))
	testutil.RequireNoError(t, err)
	defer proposal.Close()
	if _, err := proposal.Begin(t.Context()); err != nil {
		t.Fatal(err)
	}
	node.Server.Backups.EndMaintenanceJob()
	(<-response).ExpectStatus(http.StatusConflict, "being moved")
}

// BenchmarkBackup stores b.N batches of links, then backs them up and restores them over HTTP.
func BenchmarkBackup(b *testing.B) {
	original, target := routertest.Start(b, options{}), routertest.Start(b, options{})
	createLinkBatches(b, original, b.N)
	startTime := time.Now()
	file := createBackup(original)
	saved := time.Now()
	target.Do("POST /v1/restore", file).ExpectStatus(http.StatusOK)
	links := float64(b.N * link.MaxBatchSize)
	b.ReportMetric(links/time.Since(saved).Seconds(), "restored/s")
	b.ReportMetric(links/saved.Sub(startTime).Seconds(), "saved/s")
	b.ReportMetric(float64(len(file))/links, "B/link")
}
