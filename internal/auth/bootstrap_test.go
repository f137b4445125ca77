package auth

import (
	"context"
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"terse/internal/problem"
	"terse/internal/testutil"
	"terse/shard/storetest"
)

func (n testNode) runBootstrap(t *testing.T, directory, supplied string) FirstAdmin {
	t.Helper()
	admin, err := n.Bootstrap(t.Context(), directory, supplied)
	testutil.RequireNoError(t, err)
	return admin
}

// expectOneToken checks that there is one token, and one file in the directories that match directoryPattern.
func (n testNode) expectOneToken(t *testing.T, directoryPattern string) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(directoryPattern, "*"))
	testutil.RequireNoError(t, err)
	tokens, err := n.List(t.Context(), root)
	testutil.RequireNoError(t, err)
	if len(files) != 1 || filepath.Base(files[0]) != AdminTokenFile || len(tokens) != 1 {
		t.Fatalf("found files %v and tokens %+v, expected one of each", files, tokens)
	}
	if info, err := os.Stat(files[0]); err != nil || info.Mode() != 0o600 {
		t.Errorf("Stat returned %v and %v, expected mode 0600", info, err)
	}
	n.expectAccepted(t, tokenFile{filepath.Dir(files[0])}.readToken(), AdminOwner, Admin)
}

func TestBootstrapCreatesTokenOnlyOnce(t *testing.T) {
	t.Parallel()
	n := startNode(t, storetest.NewEmbedded(t))
	directory := filepath.Join(t.TempDir(), "new")
	first := n.runBootstrap(t, directory, "")
	n.expectOneToken(t, directory)
	second := n.runBootstrap(t, directory, "")
	if !first.Created || second != (FirstAdmin{Token: first.Token, Path: first.Path}) {
		t.Errorf("two starts returned %+v and %+v, expected one token that only the first created", first, second)
	}
	if lost := n.runBootstrap(t, t.TempDir(), ""); lost != (FirstAdmin{}) {
		t.Errorf("without the file Bootstrap returned %+v, expected no token", lost)
	}

	// Supplying the issued token creates no second record that would outlive it.
	n.runBootstrap(t, directory, first.Token)
	n.expectOneToken(t, directory)
	_, _, err := n.Revoke(t.Context(), root, n.expectAccepted(t, first.Token, AdminOwner, Admin).TokenID)
	testutil.RequireNoError(t, err)
	if revoked := n.runBootstrap(t, directory, ""); revoked != (FirstAdmin{}) {
		t.Errorf("after the revocation Bootstrap returned %+v, expected no token", revoked)
	}
	n.runBootstrap(t, directory, first.Token)
	n.expectRejected(t, first.Token, "revoked")
}

func TestConcurrentBootstrapsCreateOneToken(t *testing.T) {
	t.Parallel()
	store := storetest.NewEmbedded(t)
	parent := t.TempDir()
	var created atomic.Int32
	var starts sync.WaitGroup
	startSignal := make(chan struct{})
	for _, directory := range []string{"a", "a", "a", "b", "b", "c"} {
		n := startNode(t, store)
		starts.Go(func() {
			<-startSignal
			admin, err := n.Bootstrap(t.Context(), filepath.Join(parent, directory), "")
			if err != nil {
				t.Error(err)
			} else if admin.Created {
				created.Add(1)
			}
		})
	}
	close(startSignal)
	starts.Wait()
	if created.Load() != 1 {
		t.Errorf("%d nodes created a token, expected 1", created.Load())
	}
	startNode(t, store).expectOneToken(t, filepath.Join(parent, "*"))
}

func TestBootstrapRecoversFromCrashAtAnyStep(t *testing.T) {
	t.Parallel()
	for steps := int32(0); ; steps++ {
		store := storetest.NewEmbedded(t)
		directory := t.TempDir()
		crashing := startNode(t, store)
		var callCount atomic.Int32
		crash := func(_ context.Context, apply func() error) error {
			if callCount.Add(1) > steps {
				return storetest.ErrInjected
			}
			return apply()
		}
		for _, prefix := range []string{"!auth/", "!audit", "!table/"} {
			crashing.Inject(storetest.Match{Prefix: prefix}, crash)
		}
		_, err := crashing.Bootstrap(t.Context(), directory, "")
		crashing.ClearFaults()

		restarted := startNode(t, store)
		restarted.runBootstrap(t, directory, "")
		restarted.expectOneToken(t, directory)
		if err == nil {
			if steps < 8 {
				t.Errorf("only %d steps were tried, expected at least 8", steps)
			}
			return
		}
	}
}

func TestBootstrapAcceptsSuppliedToken(t *testing.T) {
	t.Parallel()
	store := storetest.NewEmbedded(t)
	directory := t.TempDir()
	startSupplied := func(supplied string) testNode {
		n := startNode(t, store)
		if admin := n.runBootstrap(t, directory, supplied); admin != (FirstAdmin{Token: strings.TrimSpace(supplied)}) {
			t.Errorf("Bootstrap with %q returned %+v, expected only that token", supplied, admin)
		}
		return n
	}
	a := startSupplied("opensesame")
	b := startSupplied("opensesame\n")
	principal := a.expectAccepted(t, "opensesame", AdminOwner, Admin)
	if b.expectAccepted(t, "opensesame", AdminOwner, Admin) != principal {
		t.Error("the supplied token has different IDs on two nodes, expected one")
	}
	hash := hashSecret("opensesame")
	expectNotStored(t, store, "opensesame")
	expectNotStored(t, store, base64.StdEncoding.EncodeToString(hash[:]))

	for _, other := range []string{"", "changed"} {
		n := startSupplied(other)
		n.expectRejected(t, "opensesame", "not known")
		n.expectRejected(t, Prefix+principal.TokenID+strings.Repeat("a", randomLength), "not known")
		_, err := n.AuthenticateByID(t.Context(), principal.TokenID)
		expectProblem(t, err, problem.Unauthenticated, "not known")
	}

	_, _, err := a.Revoke(t.Context(), principal, principal.TokenID)
	testutil.RequireNoError(t, err)
	b.expectRejected(t, "opensesame", "revoked")
	startSupplied("opensesame").expectRejected(t, "opensesame", "revoked")
	startSupplied("a.way.back").expectAccepted(t, "a.way.back", AdminOwner, Admin)

	if files, _ := os.ReadDir(directory); len(files) != 0 {
		t.Errorf("found files %v, expected none for a supplied token", files)
	}
}

func TestBootstrapRejectsMultilineToken(t *testing.T) {
	t.Parallel()
	n := startNode(t, storetest.NewEmbedded(t))
	if _, err := n.Bootstrap(t.Context(), t.TempDir(), "two\nlines"); err == nil {
		t.Error("Bootstrap accepted a token with a line break, expected an error")
	}
}
