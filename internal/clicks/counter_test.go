package clicks

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/maxmind/mmdbwriter"
	"github.com/maxmind/mmdbwriter/mmdbtype"

	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/storetest"
)

func TestTotalsAreExactWithConcurrentNodes(t *testing.T) {
	storetest.ForEachBackend(t, func(t *testing.T, store shard.Backend) {
		const (
			links      = 200
			roundCount = 4
		)
		clock := newClock()
		subjects := make([]string, links)
		for i := range subjects {
			subjects[i] = string(appendSubject(nil, uint32(i)))
		}
		var work sync.WaitGroup
		for range 2 {
			c := newCounter(t, store, clock, locateInBlock)
			for range 2 {
				work.Go(func() {
					for range roundCount {
						for _, subject := range subjects {
							recordClicks(c, subject, 1)
						}
						clock.Advance(c.rollupAfter / 2)
						if err := errors.Join(c.Flush(t.Context()), c.RollUpBatches(t.Context())); err != nil {
							t.Error(err)
						}
					}
				})
			}
		}
		work.Wait()
		totals, err := newCounter(t, store, clock, locateInBlock).GetTotals(t.Context(), subjects)
		testutil.RequireNoError(t, err)
		for i, total := range totals {
			if total != 4*roundCount {
				t.Fatalf("link %d has %d clicks, expected %d", i, total, 4*roundCount)
			}
		}
	})
}

func TestRunFlushesOtherBucketsWhileShardHangs(t *testing.T) {
	clock := newClock()
	store := storetest.NewFaulty(storetest.NewEmbedded(t))
	c, reader := newCounter(t, store, clock, locateByLastByte), newCounter(t, store, clock, locateByLastByte)
	reached, resume := store.Pause(storetest.Match{Op: storetest.Insert, Prefix: c.getBucket("stuck1").batchKey(1)})
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { c.Run(ctx) })

	recordClicks(c, "stuck1", 2)
	<-reached
	recordClicks(c, "stuck1", 1)
	recordClicks(c, "free1", 5)
	testutil.WaitUntil(t, "another node sees the clicks", func() bool {
		return requireStats(t, reader, "free1").Clicks == 5
	})
	expectClicks(t, reader, "stuck1", 0)

	stop()
	running.Wait()
	resume()
	store.DropResponse(storetest.Match{Op: storetest.Insert, Times: 1})
	testutil.RequireNoError(t, c.Close(t.Context()))
	expectClicks(t, reader, "stuck1", 3)
}

func TestStoreOutageReturnsErrUnavailable(t *testing.T) {
	store := storetest.NewFaulty(storetest.NewEmbedded(t))
	c := newCounter(t, store, newClock(), locateByLastByte)
	recordClicks(c, "link1", 1)
	store.Fail(storetest.Match{})
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, statsErr := c.GetStats(ctx, "link1", 0)
	_, totalsErr := c.GetTotals(ctx, []string{"link1"})
	for _, err := range []error{statsErr, totalsErr, c.RollUpBatches(ctx), c.Close(ctx)} {
		if !errors.Is(err, shard.ErrUnavailable) {
			t.Errorf("got %v", err)
		}
	}
}

func TestBacklogCompactionDropsDimensionsButKeepsClicks(t *testing.T) {
	const links, seconds = 2000, 100
	clock := newClock()
	store := storetest.NewFaulty(storetest.NewEmbedded(t))
	c := newCounter(t, store, clock, locateInOneBucket)
	store.Fail(storetest.Match{Op: storetest.Insert})
	for second := range seconds {
		for link := range links {
			c.RecordClick(fmt.Append(nil, link), Visit{
				Referrer: fmt.Appendf(nil, "//s%d-%d.example", second, link),
			}, epoch)
		}
		if c.Flush(t.Context()) == nil || c.getBacklogSize() > maxBacklogSize+maxBatchSize {
			t.Fatalf("after %d seconds of outage the backlog is %d bytes", second, c.getBacklogSize())
		}
	}
	store.ClearFaults()
	stats := requireStats(t, c, "1999")
	if stats.Days["2027-01-02"] != seconds || stats.Referrers["unknown"] == 0 || c.getBacklogSize() != 0 {
		t.Errorf("days %v, %d unknown referrers, backlog %d",
			stats.Days, stats.Referrers["unknown"], c.getBacklogSize())
	}
}

func TestRecordClickDoesNotAllocate(t *testing.T) {
	c := newCounterWithGeoIP(t)
	subject := []byte("link1")
	visit := Visit{
		UserAgent: []byte(safariOnPhone),
		Referrer:  []byte("https://example.com/"),
		IP:        netip.MustParseAddr("192.0.2.1"),
	}
	if allocations := testing.AllocsPerRun(10_000, func() { c.RecordClick(subject, visit, epoch) }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func newCounterWithGeoIP(t *testing.T) *Counter {
	t.Helper()
	tree, err := mmdbwriter.New(mmdbwriter.Options{DatabaseType: "GeoLite2-Country", IncludeReservedNetworks: true})
	testutil.RequireNoError(t, err)
	newRecord := func(code mmdbtype.DataType) mmdbtype.Map {
		return mmdbtype.Map{"country": mmdbtype.Map{"iso_code": code}}
	}
	for cidr, record := range map[string]mmdbtype.Map{
		"192.0.2.0/24": newRecord(mmdbtype.String("NZ")), "2001:db8::/32": newRecord(mmdbtype.String("BR")),
		"203.0.113.0/25": newRecord(mmdbtype.Uint16(7)), "203.0.113.128/25": {"continent": mmdbtype.String("EU")},
	} {
		_, network, err := net.ParseCIDR(cidr)
		testutil.RequireNoError(t, err)
		testutil.RequireNoError(t, tree.Insert(network, record))
	}
	file, err := os.Create(filepath.Join(t.TempDir(), "countries.mmdb"))
	testutil.RequireNoError(t, err)
	_, err = tree.WriteTo(file)
	testutil.RequireNoError(t, errors.Join(err, file.Close()))

	settings := DefaultSettings()
	settings.GeoIPFile = file.Name()
	c, err := New(storetest.NewEmbedded(t), Options{Settings: settings, LocateRow: locateByLastByte})
	testutil.RequireNoError(t, err)
	return c
}

func TestRecordClickLooksUpCountryInGeoIPFile(t *testing.T) {
	c := newCounterWithGeoIP(t)
	for _, ip := range []string{
		"192.0.2.1", "::ffff:192.0.2.9", "2001:db8::1", "198.51.100.1", "203.0.113.1", "203.0.113.200",
	} {
		c.RecordClick([]byte("link1"), Visit{IP: netip.MustParseAddr(ip)}, epoch)
	}
	c.RecordClick([]byte("link1"), Visit{}, epoch)
	c.RecordClick([]byte("link1"), Visit{IP: netip.MustParseAddr("192.0.2.1"), Country: []byte("FR")}, epoch)
	expected := Breakdown{"NZ": 2, "BR": 1, "FR": 1, "unknown": 4}
	if diff := cmp.Diff(expected, requireStats(t, c, "link1").Countries); diff != "" || !c.NeedsIP() {
		t.Errorf("NeedsIP is %v; countries (-expected +actual):\n%s", c.NeedsIP(), diff)
	}
}

func TestNewNamesInvalidSetting(t *testing.T) {
	text := filepath.Join(t.TempDir(), "text")
	testutil.RequireNoError(t, os.WriteFile(text, []byte("not a database"), 0o600))
	age := DefaultSettings().RollupAfter
	for settings, name := range map[Settings]string{
		{RollupAfter: age, GeoIPFile: text}:              "geoip_file",
		{RollupAfter: age, GeoIPFile: text + ".missing"}: "geoip_file",
		{RollupAfter: age, CountryHeader: "X Country:"}:  "country_header",
		{RollupAfter: 1}: "fold_after",
	} {
		if _, err := New(nil, Options{Settings: settings}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%+v: got %v", settings, err)
		}
	}
}
