package auth

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"terse/internal/audit"
	"terse/internal/problem"
	"terse/internal/testutil"
	"terse/internal/units"
	"terse/shard"
	"terse/shard/storetest"
)

func expectNotStored(t *testing.T, store shard.Backend, secret string) {
	t.Helper()
	rows, next, err := store.Scan(t.Context(), nil, 10_000)
	if err != nil || len(rows) == 0 || len(next) > 0 {
		t.Fatalf("Scan returned %d rows and %v, expected the whole store", len(rows), err)
	}
	for _, row := range rows {
		if strings.Contains(row.Key+row.ClusteringKey+string(row.Value), secret) {
			t.Errorf("row %q contains the secret %q", row.Key, secret)
		}
	}
}

func TestTokenLifecycle(t *testing.T) {
	t.Parallel()
	store := storetest.NewEmbedded(t)
	a := startNode(t, store)
	b := startNode(t, store)
	issued := a.createToken(t, TokenRequest{Owner: "alice", Name: "laptop"})
	principal := b.expectAccepted(t, issued.Secret, "alice", User)
	byID, err := b.AuthenticateByID(t.Context(), issued.ID)
	if byID != principal || principal.TokenID != issued.ID || err != nil {
		t.Errorf("AuthenticateByID returned %+v and %v, expected %+v with ID %s", byID, err, principal, issued.ID)
	}
	if listed, err := b.List(t.Context(), root); len(listed) != 1 || listed[0] != issued.Token || err != nil {
		t.Errorf("List returned %+v and %v, expected only %+v", listed, err, issued.Token)
	}
	expectNotStored(t, store, issued.Secret[len(Prefix)+idLength:])
	forged := Prefix + issued.ID + strings.Repeat("a", randomLength)
	b.expectRejected(t, forged, "not known")

	for range 2 {
		token, outcome, err := a.Revoke(t.Context(), principal, issued.ID)
		if err != nil || !outcome.IsConfirmed() || !token.isRevoked() {
			t.Fatalf("Revoke returned %+v, %+v and %v, expected a confirmed revocation", token, outcome, err)
		}
		b.expectRejected(t, issued.Secret, "revoked")
	}
	b.expectRejected(t, forged, "not known")
	_, err = b.AuthenticateByID(t.Context(), issued.ID)
	expectProblem(t, err, problem.Unauthenticated, "revoked")
	if listed, _ := b.List(t.Context(), root); len(listed) != 0 {
		t.Errorf("after the revocation List returned %+v, expected no tokens", listed)
	}

	events := b.listEvents(t)
	if len(events) != 2 ||
		events[0].Action != "token.revoke" || events[0].Actor != "alice" || events[0].Outcome != audit.Done ||
		events[1].Action != "token.create" || events[1].Actor != "root" || events[1].Target != issued.ID {
		t.Errorf("audit events are %+v, expected token.revoke by alice and token.create by root", events)
	}
	text, err := json.Marshal(events)
	testutil.RequireNoError(t, err)
	hash := hashSecret(issued.Secret)
	if bytes.Contains(text, []byte(base64.StdEncoding.EncodeToString(hash[:]))) {
		t.Errorf("the audit trail contains the token's hash: %s", text)
	}
}

func TestAuthenticateRejectsExpiredToken(t *testing.T) {
	t.Parallel()
	var clock testutil.Clock
	clock.Set(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))
	n := startNodeWithOptions(t, storetest.NewEmbedded(t), 0, Options{Now: clock.Now})
	expiry := units.Expiry{ExpiresIn: new(units.Duration(time.Hour))}
	issued := n.createToken(t, TokenRequest{Owner: "ci", Role: Monitor, Expiry: expiry})
	clock.Advance(time.Hour - time.Nanosecond)
	n.expectAccepted(t, issued.Secret, "ci", Monitor)
	clock.Advance(time.Nanosecond)
	n.expectRejected(t, issued.Secret, "expired at")
}

func TestAuthenticateLoadsTokenOnLaggingNode(t *testing.T) {
	t.Parallel()
	store := storetest.NewEmbedded(t)
	a := startNode(t, store)
	b := startNode(t, store)
	b.Inject(storetest.Match{Prefix: "!table/"}, func(_ context.Context, apply func() error) error { return apply() })
	b.Fail(storetest.Match{})
	b.expectAccepted(t, a.createToken(t, TokenRequest{Owner: "alice"}).Secret, "alice", User)
}

func TestAuthenticateDuringStoreOutage(t *testing.T) {
	t.Parallel()
	const lease = time.Hour // outlasts the test
	store := storetest.NewEmbedded(t)
	a := startNode(t, store)
	b := startNodeWithOptions(t, store, lease, Options{})
	issued := a.createToken(t, TokenRequest{Owner: "alice"})
	b.Fail(storetest.Match{})
	b.expectAccepted(t, issued.Secret, "alice", User)
	_, unknown := newSecret()
	b.expectUnavailable(t, unknown)
	for _, malformed := range []string{
		"secret", Prefix, unknown + "a", strings.ToUpper(unknown), unknown[:tokenLength-1] + "\x00", "a.b.c",
	} {
		b.expectRejected(t, malformed, "not known")
	}
	b.expectRejected(t, "", "Authorization: Bearer")

	for attempt := range 2 {
		if _, outcome, err := a.Revoke(t.Context(), root, issued.ID); err != nil || outcome.IsConfirmed() {
			t.Errorf("attempt %d: Revoke returned %+v and %v, expected an unconfirmed outcome", attempt, outcome, err)
		}
	}
}

func TestAuthenticateFailsAfterLeaseExpiry(t *testing.T) {
	t.Parallel()
	const lease = 3 * time.Second
	b := startNodeWithOptions(t, storetest.NewEmbedded(t), lease, Options{})
	issued := b.createToken(t, TokenRequest{Owner: "alice"})
	b.Fail(storetest.Match{})
	testutil.WaitUntil(t, "the node's lease expires", func() bool { return !b.node.HasValidLease(time.Now()) })
	b.expectUnavailable(t, issued.Secret)
}

func TestRevokeRequiresAuditEvent(t *testing.T) {
	t.Parallel()
	n := startNode(t, storetest.NewEmbedded(t))
	issued := n.createToken(t, TokenRequest{Owner: "alice"})
	revokeWith := func(fault func(storetest.Match), match storetest.Match) {
		fault(match)
		defer n.ClearFaults()
		if _, _, err := n.Revoke(t.Context(), root, issued.ID); !errors.Is(err, shard.ErrUnavailable) {
			t.Fatalf("Revoke returned %v, expected ErrUnavailable", err)
		}
	}
	revokeWith(n.Fail, storetest.Match{Op: storetest.Insert, Prefix: "!audit"})
	if stored, _, _ := n.table.Load(t.Context(), issued.ID); stored.isRevoked() {
		t.Error("the token was revoked without an event")
	}

	revokeWith(n.DropResponse, storetest.Match{Op: storetest.CompareAndSwap, Prefix: "!table/"})
	_, _, err := n.Revoke(t.Context(), root, issued.ID)
	testutil.RequireNoError(t, err)
	n.expectRejected(t, issued.Secret, "revoked")
	if event := n.listEvents(t)[0]; event.Action != "token.revoke" || event.Outcome != audit.Unconfirmed {
		t.Errorf("the newest event is %+v, expected an unconfirmed token.revoke", event)
	}
}

func TestTokenManagementRequiresAdmin(t *testing.T) {
	t.Parallel()
	n := startNode(t, storetest.NewEmbedded(t))
	issued := n.createToken(t, TokenRequest{Owner: "alice"})
	for actor, kind := range map[Principal]problem.Kind{
		alice:   problem.Forbidden,
		monitor: problem.Forbidden,
		{}:      problem.Unauthenticated,
	} {
		_, err := n.Create(t.Context(), actor, TokenRequest{Owner: "alice"})
		expectProblem(t, err, kind, "")
		_, err = n.List(t.Context(), actor)
		expectProblem(t, err, kind, "")
		for _, id := range []string{issued.ID, ""} {
			_, _, err = n.Revoke(t.Context(), actor, id)
			expectProblem(t, err, kind, "")
		}
	}
}

func TestRevokeRejectsUnknownID(t *testing.T) {
	t.Parallel()
	n := startNode(t, storetest.NewEmbedded(t))
	issued := n.createToken(t, TokenRequest{Owner: "alice"})
	for _, id := range []string{newID(), "", issued.Secret} {
		_, _, err := n.Revoke(t.Context(), root, id)
		expectProblem(t, err, problem.NotFound, "no token has that id")
	}
}

func TestCreateRejectsInvalidRequests(t *testing.T) {
	t.Parallel()
	n := startNode(t, storetest.NewEmbedded(t))
	for field, requests := range map[string][]TokenRequest{
		"owner": {
			{}, {Owner: "a b"}, {Owner: "a/b"}, {Owner: "a\n"}, {Owner: "аdmin"}, {Owner: "=1+1"},
			{Owner: strings.Repeat("a", 201)},
		},
		"role": {{Owner: "a", Role: "Admin"}},
		"name": {
			{Owner: "a", Name: "\x1b[2J"}, {Owner: "a", Name: "\xff"}, {Owner: "a", Name: strings.Repeat("a", 201)},
		},
		"expiresAt": {{Owner: "a", Expiry: units.Expiry{ExpiresAt: new(time.Unix(1, 0))}}},
	} {
		for _, request := range requests {
			_, err := n.Create(t.Context(), root, request)
			expectProblem(t, err, problem.Invalid, field)
		}
	}
}

func BenchmarkAuthenticate(b *testing.B) {
	n := startNode(b, storetest.NewEmbedded(b))
	secret := n.createToken(b, TokenRequest{Owner: "alice"}).Secret
	b.ReportAllocs()
	for b.Loop() {
		if _, err := n.Authenticate(b.Context(), secret); err != nil {
			b.Fatal(err)
		}
	}
}
