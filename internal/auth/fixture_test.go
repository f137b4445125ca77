package auth

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"terse/internal/audit"
	"terse/internal/problem"
	"terse/internal/rate"
	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/control"
	"terse/shard/storetest"
)

var (
	root    = Principal{Owner: "root", Role: Admin, TokenID: "rootrootroot"}
	alice   = Principal{Owner: "alice", Role: User, TokenID: "alicealiceal"}
	monitor = Principal{Owner: "alice", Role: Monitor}
)

type testNode struct {
	*Tokens
	*storetest.Faulty // injects faults into this node's store calls
	owners            *Owners
}

var nodeCount atomic.Int32

func startNode(t testing.TB, store shard.Store) testNode {
	t.Helper()
	return startNodeWithOptions(t, store, 0, Options{})
}

func startNodeWithOptions(t testing.TB, store shard.Store, lease time.Duration, options Options) testNode {
	t.Helper()
	faulty := storetest.NewFaulty(store)
	node := control.New(faulty, control.Options{Name: string('A' + nodeCount.Add(1)), Lease: lease})
	trail := audit.New(faulty, audit.DefaultSettings(), nil)
	n := testNode{
		Tokens: NewTokens(faulty, node, trail, options),
		Faulty: faulty,
		owners: NewOwners(node, rate.New(nil, rate.Options{}), trail, DefaultLimitSettings()),
	}
	testutil.RequireNoError(t, node.Start(t.Context()))
	t.Cleanup(func() {
		faulty.ClearFaults()
		testutil.RequireNoError(t, node.Stop(context.Background()))
	})
	return n
}

func (n testNode) createToken(t testing.TB, request TokenRequest) IssuedToken {
	t.Helper()
	issued, err := n.Create(t.Context(), root, request)
	testutil.RequireNoError(t, err)
	return issued
}

func (n testNode) listEvents(t testing.TB) []audit.Event {
	t.Helper()
	page, err := n.trail.List(t.Context(), root, audit.Query{})
	testutil.RequireNoError(t, err)
	return page.Events
}

func (n testNode) expectAccepted(t testing.TB, bearer, owner string, role Role) Principal {
	t.Helper()
	principal, err := n.Authenticate(t.Context(), bearer)
	if err != nil || principal.Owner != owner || principal.Role != role {
		t.Fatalf("Authenticate returned %+v and %v, expected owner %s with role %s", principal, err, owner, role)
	}
	return principal
}

func (n testNode) expectRejected(t testing.TB, bearer, message string) {
	t.Helper()
	principal, err := n.Authenticate(t.Context(), bearer)
	expectProblem(t, err, problem.Unauthenticated, message)
	if principal != (Principal{}) {
		t.Errorf("Authenticate returned %+v with its error, expected the zero Principal", principal)
	}
}

func (n testNode) expectUnavailable(t testing.TB, bearer string) {
	t.Helper()
	if _, err := n.Authenticate(t.Context(), bearer); !errors.Is(err, shard.ErrUnavailable) {
		t.Errorf("Authenticate returned %v, expected ErrUnavailable", err)
	}
}

func expectProblem(t testing.TB, err error, kind problem.Kind, message string) {
	t.Helper()
	if problem.KindOf(err) != kind || !strings.Contains(err.Error(), message) {
		t.Errorf("error is %v (kind %d), expected kind %d with %q", err, problem.KindOf(err), kind, message)
	}
}
