package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terse/deploy/local"
	"terse/deploy/local/localtest"
	"terse/internal/testutil"
	"terse/shard"
)

// Neither node's config has the new shard, so both find the path of its password file in the
// ring. One of them must also do so at start-up.
func TestMoveToPasswordProtectedShard(t *testing.T) {
	testutil.RequireSlowSuite(t)
	t.Parallel()
	const password = "open sesame"
	options := local.CassandraOptions{Password: password, TLS: true, Disposable: true}
	protected := localtest.StartCassandra(t, options).NewSpec("protected")
	initialShard := newShardSpec("a", getCassandra(t))
	nodes := startNodes(t, 2, formatShardConfig(initialShard))
	recorder := newRecorder(t)
	load := startWriteLoad(t, recorder, nodes, 4, allWriteSteps...)
	load.waitForLinks(300)

	protected.PasswordFile = filepath.Join(t.TempDir(), "password")
	layout := fields{"shards": []shard.Spec{initialShard, {Name: "b", Cassandra: &protected}}}
	testutil.RequireNoError(t, os.WriteFile(protected.PasswordFile, []byte("wrong\n"), 0o600))
	nodes[0].Do("POST /v1/shards/apply", layout).ExpectStatus(http.StatusBadRequest, "password")
	testutil.RequireNoError(t, os.WriteFile(protected.PasswordFile, []byte(password+"\n"), 0o600))
	nodes[0].Do("POST /v1/shards/apply", layout).ExpectStatus(http.StatusOK)
	testutil.WaitUntil(t, "the move has ended", func() bool {
		status := nodes[1].getShardStatus()
		return status.Move == nil && len(status.Shards) == 2
	})
	load.stop()

	testutil.RequireNoError(t, nodes[1].process.Restart(t.Context()))
	readBackLinks(t, recorder, allLinks, nodes[1])
	for _, n := range nodes {
		if strings.Contains(readLog(t, n.process.Process)+string(n.Do("GET /v1/shards", nil).Body), password) {
			t.Errorf("the log or the shard status of %s contains the password", n.URL)
		}
	}
}
