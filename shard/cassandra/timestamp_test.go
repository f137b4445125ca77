package cassandra_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"log/slog"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/gocql/gocql"

	"terse/deploy/local"
	"terse/deploy/local/localtest"
	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/cassandra"
	"terse/shard/storetest"
)

func TestOpenRejectsTimestampGuardrails(t *testing.T) {
	testutil.RequireSlowSuite(t)
	t.Parallel()
	ctx := t.Context()
	server := localtest.StartCassandra(t, local.CassandraOptions{
		Password:   "secret",
		Disposable: true,
		ExtraYAML:  "maximum_timestamp_fail_threshold: 3d\nminimum_timestamp_fail_threshold: 3d",
	})
	execute(t, server, "CREATE ROLE terse WITH PASSWORD = 'terse' AND LOGIN = true")
	execute(t, server, "GRANT ALL ON ALL KEYSPACES TO terse")
	execute(t, server, "GRANT SELECT ON system_views.settings TO terse")
	spec := server.NewSpec("terse")
	spec.Access = shard.Access{Username: "terse", Password: "terse"}
	for _, allowUnsynced := range []bool{false, true} {
		spec.AllowUnsynced = allowUnsynced
		requireError(t, openAndClose(ctx, spec, true), cassandra.ErrRejected, server.Addrs[0],
			"unset maximum_timestamp_fail_threshold", "unset minimum_timestamp_fail_threshold")
	}

	// Guardrails do not apply to a superuser, so the probe must accept it.
	store := openStore(t, server.NewSpec("terse"))
	checkReadsAndWrites(t, store, store, "key")
}

func TestOpenRejectsScyllaDefaultsBeforeCreatingKeyspace(t *testing.T) {
	t.Parallel()
	server := localtest.SharedCassandra(t)
	spec := storetest.NewCassandraSpec(t)
	spec.Hosts = []string{startRejectingProxy(t, server.Addrs[0], map[string]string{
		"system_views.settings": "Keyspace system_views does not exist",
		"4611686018427387904":   "Cannot provide a timestamp more than 3 days into the future.",
	})}
	for _, allowUnsynced := range []bool{false, true} {
		spec.AllowUnsynced = allowUnsynced
		var log testutil.LogBuffer
		options := cassandra.Options{Create: true, Log: slog.New(slog.NewTextHandler(&log, nil))}
		_, err := cassandra.Open(t.Context(), spec, options)
		requireError(t, err, cassandra.ErrRejected, "3 days into the future", "restrict_future_timestamp: false")
		if output := err.Error() + log.String(); strings.Contains(output, "allow_unsynced") {
			t.Errorf("the output suggests allow_unsynced, which does not fix the cause: %s", output)
		}
	}
	if server.Exec(t.Context(), "DESCRIBE KEYSPACE "+spec.Keyspace) == nil {
		t.Error("Open created a keyspace on a server that it rejected")
	}
}

func TestTimestampProbesSucceedOnDefaultCassandra(t *testing.T) {
	t.Parallel()
	var log testutil.LogBuffer
	options := cassandra.Options{Create: true, Log: slog.New(slog.NewTextHandler(&log, nil))}
	store, err := cassandra.Open(t.Context(), storetest.NewCassandraSpec(t), options)
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, store.Close())
	if strings.Contains(log.String(), "timestamp") {
		t.Errorf("a probe failed: %s", &log)
	}
}

// Layout of a frame in version 4 of the CQL native protocol.
const (
	frameHeaderSize   = 9
	frameLengthOffset = 5
	responseVersion   = 0x84
	errorOpcode       = 0
)

// startRejectingProxy forwards CQL frames to target, and returns its own address. A request that
// contains a key of rejections gets an Invalid error with that key's message instead.
func startRejectingProxy(t *testing.T, target string, rejections map[string]string) string {
	t.Helper()
	return testutil.StartTCPServer(t, func(client net.Conn) { proxyFrames(client, target, rejections) })
}

// proxyFrames writes each frame with one Write, so frames from its two goroutines do not interleave.
func proxyFrames(client net.Conn, target string, rejections map[string]string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	go forEachFrame(server, func(response []byte) { _, _ = client.Write(response) })
	forEachFrame(client, func(request []byte) {
		for text, message := range rejections {
			if bytes.Contains(request, []byte(text)) {
				_, _ = client.Write(encodeInvalidResponse(request, message))
				return
			}
		}
		_, _ = server.Write(request)
	})
}

func forEachFrame(conn net.Conn, visit func(frame []byte)) {
	for {
		header := make([]byte, frameHeaderSize)
		if _, err := io.ReadFull(conn, header); err != nil {
			return
		}
		body := make([]byte, binary.BigEndian.Uint32(header[frameLengthOffset:]))
		if _, err := io.ReadFull(conn, body); err != nil {
			return
		}
		visit(slices.Concat(header, body))
	}
}

func encodeInvalidResponse(request []byte, message string) []byte {
	body := binary.BigEndian.AppendUint32(nil, gocql.ErrCodeInvalid)
	body = binary.BigEndian.AppendUint16(body, uint16(len(message)))
	body = append(body, message...)
	streamID := request[2:4]
	header := []byte{responseVersion, 0, streamID[0], streamID[1], errorOpcode}
	return append(binary.BigEndian.AppendUint32(header, uint32(len(body))), body...)
}
