package node

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"terse/internal/auth"
	"terse/internal/clicks"
	"terse/internal/config"
	"terse/internal/link"
	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/cluster"
	"terse/shard/embedded"
)

// newConfig returns the config of an embedded node with an empty data directory.
func newConfig(t *testing.T) config.Config {
	t.Helper()
	emptyEnv := func(string) (string, bool) { return "", false }
	cfg, err := config.Load("", emptyEnv, config.Overrides{Data: t.TempDir()})
	testutil.RequireNoError(t, err)
	return cfg
}

func openNode(t *testing.T, cfg config.Config) *Node {
	t.Helper()
	n, err := Open(t.Context(), cfg, Options{})
	testutil.RequireNoError(t, err)
	t.Cleanup(func() { testutil.RequireNoError(t, n.Close(context.Background())) })
	return n
}

func TestCloseRunsEachCloserOnceInReverseOrder(t *testing.T) {
	n := &Node{}
	closerErrors := []error{errors.New("first"), nil, errors.New("third")}
	var order []int
	for index, err := range closerErrors {
		n.addCloser(func(context.Context) error {
			order = append(order, index)
			return err
		})
	}
	if err := n.Close(t.Context()); !errors.Is(err, closerErrors[0]) || !errors.Is(err, closerErrors[2]) {
		t.Errorf("Close = %v, expected both errors", err)
	}
	testutil.RequireNoError(t, n.Close(t.Context()))
	if expected := []int{2, 1, 0}; !slices.Equal(order, expected) {
		t.Errorf("closers ran in the order %v, expected %v", order, expected)
	}
}

func TestCloseStoresBufferedClicks(t *testing.T) {
	cfg := newConfig(t)
	n := openNode(t, cfg)
	admin := auth.Principal{Owner: "admin", Role: auth.Admin}
	created := n.Links.Create(t.Context(), admin, link.Request{Options: link.Options{URL: "https://example.com/"}}, "")
	testutil.RequireNoError(t, created.Err)
	target, name, err := n.Links.Resolve(t.Context(), created.Link.Key, "")
	testutil.RequireNoError(t, err)
	n.Links.CountClick(name, &target, clicks.Visit{}, n.Now())
	testutil.RequireNoError(t, n.Close(t.Context()))

	_, stats, err := openNode(t, cfg).Links.GetStats(t.Context(), admin, link.Ref{Key: created.Link.Key})
	testutil.RequireNoError(t, err)
	if stats.Clicks != 1 {
		t.Errorf("%d clicks after a restart, expected 1", stats.Clicks)
	}
}

func TestFailedOpenReleasesDataDirectory(t *testing.T) {
	for name, invalidate := range map[string]func(*config.Config){
		"while opening services":    func(cfg *config.Config) { cfg.BaseURL = "://" },
		"after joining the cluster": func(cfg *config.Config) { cfg.AdminToken = "two\nlines" },
	} {
		t.Run(name, func(t *testing.T) {
			cfg := newConfig(t)
			invalidConfig := cfg
			invalidate(&invalidConfig)
			if _, err := Open(t.Context(), invalidConfig, Options{}); err == nil {
				t.Fatal("Open returned nil, expected an error")
			}
			members, err := openNode(t, cfg).Control.ListMembers(t.Context())
			testutil.RequireNoError(t, err)
			if len(members) != 1 {
				t.Errorf("members = %v, expected only the second node", members)
			}
		})
	}
}

func TestOpenNamesDataDirectoryInUse(t *testing.T) {
	cfg := newConfig(t)
	openLocked := func(context.Context, shard.Spec, bool) (shard.Backend, error) { return nil, embedded.ErrInUse }
	_, err := Open(t.Context(), cfg, Options{Cluster: cluster.Options{Open: openLocked}})
	if !errors.Is(err, embedded.ErrInUse) || !strings.HasPrefix(err.Error(), "data directory "+cfg.Data+":") {
		t.Errorf("Open = %v, expected embedded.ErrInUse with the data directory's path", err)
	}
}
