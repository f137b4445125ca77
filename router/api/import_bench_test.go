package api_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gocql/gocql"
	"golang.org/x/sync/errgroup"

	"terse/deploy/local"
	"terse/deploy/local/localtest"
	"terse/internal/client"
	"terse/internal/importer"
	"terse/internal/link/transfer"
	"terse/internal/linkfile"
	"terse/internal/testutil"
	"terse/router/routertest"
	"terse/shard"
)

const rowsPerImport = 20_000

// importRows measures an import end to end: from a CSV file, over HTTP, to the store.
func importRows(b *testing.B, node *routertest.Node, round int) time.Duration {
	var text strings.Builder
	text.WriteString("keyword,url,title,timestamp,clicks\n")
	for i := range rowsPerImport {
		key := fmt.Sprintf("%x-%d", uint32(i)*2654435761, round) // Knuth's multiplicative hash scatters the keys
		fmt.Fprintf(&text, "%s,https://example.com/articles/%d?utm_source=news,Article %[2]d,", key, i)
		fmt.Fprintf(&text, "2021-01-01 00:00:%02d,%d\n", i%60, i)
	}
	api, err := client.New(node.URL, node.Token)
	testutil.RequireNoError(b, err)
	start := time.Now()
	file, err := linkfile.NewReader(strings.NewReader(text.String()), linkfile.Options{})
	testutil.RequireNoError(b, err)
	requireCreated := func(row importer.ImportedRow) error {
		if row.Err != nil || row.Results[0].Status != transfer.Created {
			return fmt.Errorf("row was not created: %+v", row)
		}
		return nil
	}
	testutil.RequireNoError(b, importer.Run(b.Context(), api, file, importer.Options{Report: requireCreated}))
	return time.Since(start)
}

func BenchmarkImportEmbedded(b *testing.B) {
	node := routertest.Start(b, options{})
	var spent time.Duration
	for round := 0; b.Loop(); round++ {
		spent += importRows(b, node, round)
	}
	b.ReportMetric(float64(b.N*rowsPerImport)/spent.Seconds(), "rows/s")
}

// BenchmarkImportCassandra alternates imports with a bare loop of conditional
// inserts at the same concurrency. Run it with -benchtime 2x.
func BenchmarkImportCassandra(b *testing.B) {
	const concurrency = 384
	spec := localtest.StartCassandra(b, local.CassandraOptions{Tuned: true}).NewSpec("bench")
	node := routertest.Start(b, options{Shards: []shard.Spec{{Name: "a", Cassandra: &spec}}})
	config := gocql.NewCluster(spec.Hosts...)
	config.Keyspace = spec.Keyspace
	session, err := config.CreateSession()
	testutil.RequireNoError(b, err)
	defer session.Close()
	testutil.RequireNoError(b, session.Query(`CREATE TABLE bare (key text PRIMARY KEY, value blob)`).Exec())
	value := make([]byte, 100)
	const insert = `INSERT INTO bare (key, value) VALUES (?, ?) IF NOT EXISTS`
	insertRows := func(round int) time.Duration {
		start := time.Now()
		var next atomic.Int64
		var loops errgroup.Group
		for range concurrency {
			loops.Go(func() (err error) {
				for i := next.Add(1); i <= rowsPerImport && err == nil; i = next.Add(1) {
					err = session.Query(insert, fmt.Sprint(round, "-", i), value).Exec()
				}
				return err
			})
		}
		testutil.RequireNoError(b, loops.Wait())
		return time.Since(start)
	}
	for warmUp := -2; warmUp < 0; warmUp++ {
		insertRows(warmUp)
		importRows(b, node, warmUp)
	}
	var bare, imported time.Duration
	for round := 0; b.Loop(); round += 2 { // in both orders, as the JVM keeps getting faster
		bare += insertRows(round)
		imported += importRows(b, node, round) + importRows(b, node, round+1)
		bare += insertRows(round + 1)
	}
	b.ReportMetric(float64(2*b.N*rowsPerImport)/bare.Seconds(), "bare-rows/s")
	b.ReportMetric(float64(2*b.N*rowsPerImport)/imported.Seconds(), "rows/s")
	b.ReportMetric(100*bare.Seconds()/imported.Seconds(), "%-of-bare")
}
