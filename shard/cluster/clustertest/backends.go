// Package clustertest provides in-memory fakes of Cassandra shards that several nodes can share.
package clustertest

import (
	"context"
	"sync"
	"testing"

	"terse/shard"
	"terse/shard/cluster"
	"terse/shard/storetest"
)

// FakeBackends has an in-memory store for each keyspace. It ignores a spec's hosts.
type FakeBackends struct {
	t      testing.TB
	mu     sync.Mutex
	stores map[string]*storetest.Faulty
}

// NewFakeBackends returns a FakeBackends with no keyspaces.
func NewFakeBackends(t testing.TB) *FakeBackends {
	return &FakeBackends{t: t, stores: map[string]*storetest.Faulty{}}
}

// Specs returns a spec for each name, with the keyspace of the same name.
func Specs(names ...string) []shard.Spec {
	specs := make([]shard.Spec, len(names))
	for i, name := range names {
		specs[i] = Spec(name, name)
	}
	return specs
}

// Spec returns the spec of a shard called name in keyspace.
func Spec(name, keyspace string) shard.Spec {
	return shard.Spec{Name: name, Cassandra: &shard.Cassandra{Hosts: []string{"fake-" + name}, Keyspace: keyspace}}
}

// Store returns the store of keyspace, and creates it if necessary.
func (f *FakeBackends) Store(keyspace string) *storetest.Faulty {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stores[keyspace] == nil {
		f.stores[keyspace] = storetest.NewFaulty(storetest.NewEmbedded(f.t))
	}
	return f.stores[keyspace]
}

// Has reports whether keyspace exists.
func (f *FakeBackends) Has(keyspace string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.stores[keyspace] != nil
}

// Drop removes a keyspace.
func (f *FakeBackends) Drop(keyspace string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.stores, keyspace)
}

// Open is a cluster.Opener.
func (f *FakeBackends) Open(ctx context.Context, spec shard.Spec, create bool) (shard.Backend, error) {
	keyspace := spec.Cassandra.Keyspace
	if !create && !f.Has(keyspace) {
		return nil, cluster.ErrAbsent
	}
	store := f.Store(keyspace)
	if _, err := store.Get(ctx, "connection-check", ""); err != nil {
		return nil, err
	}
	return session{store, keyspace}, nil
}

// A session is one node's connection. Closing it leaves the shared store open.
type session struct {
	shard.Backend
	keyspace string
}

func (s session) Identity() string { return s.keyspace }
func (session) Close() error       { return nil }
