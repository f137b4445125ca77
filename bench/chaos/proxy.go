package main

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"terse/bench/chaos/workload"
)

const (
	readBufferSize = 32 << 10
	// maxQueuedChunkCount bounds the data that is delayed in one direction. The sender then blocks.
	maxQueuedChunkCount = 256
)

// A networkPath is the network between one node and one store, in both directions.
type networkPath struct {
	latency atomic.Int64
	// partitionMu is write-locked while the path is partitioned.
	partitionMu sync.RWMutex
}

// partition queues all data until restore is called. As after a real partition, the data
// then arrives late, even if its sender has timed out.
func (p *networkPath) partition() (restore func()) {
	p.partitionMu.Lock()
	return p.partitionMu.Unlock
}

// setLatency delays the data in each direction until restore is called.
func (p *networkPath) setLatency(latency time.Duration) (restore func()) {
	p.latency.Store(int64(latency))
	return func() { p.latency.Store(0) }
}

// waitForDelivery blocks until data that was sent at sendTime may be delivered.
func (p *networkPath) waitForDelivery(sendTime time.Time) {
	time.Sleep(time.Duration(p.latency.Load()) - time.Since(sendTime))
	p.partitionMu.RLock()
	defer p.partitionMu.RUnlock()
}

// A proxy forwards TCP connections to the servers of one store. It listens on the addresses that
// the servers advertise, so drivers also use it for the peers that they discover.
type proxy struct {
	// paths is indexed by node.
	paths [nodeCount]networkPath
	// hasSeenPasteText is set once the text of a paste has been forwarded.
	hasSeenPasteText atomic.Bool
}

// listen forwards connections from listenAddr to serverAddr until ctx ends.
func (p *proxy) listen(ctx context.Context, listenAddr, serverAddr string) error {
	listener, err := net.Listen("tcp", listenAddr)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.forward(client, serverAddr)
		}
	}()
	return nil
}

// findPath identifies a node by its source address. Other clients get a path without faults.
func (p *proxy) findPath(client net.Conn) *networkPath {
	sourceIP := client.RemoteAddr().(*net.TCPAddr).IP.String()
	for i := range p.paths {
		if sourceIP == getSourceIP(i) {
			return &p.paths[i]
		}
	}
	return new(networkPath)
}

func (p *proxy) forward(client net.Conn, serverAddr string) {
	server, err := net.Dial("tcp", serverAddr)
	if err != nil {
		_ = client.Close()
		return
	}
	path := p.findPath(client)
	go p.copyData(server, client, path)
	p.copyData(client, server, path)
}

// copyData copies until source ends, and then closes destination.
func (p *proxy) copyData(destination, source net.Conn, path *networkPath) {
	type chunk struct {
		data     []byte
		sendTime time.Time
	}
	queue := make(chan chunk, maxQueuedChunkCount)
	go func() {
		defer close(queue)
		buffer := make([]byte, readBufferSize)
		for {
			n, err := source.Read(buffer)
			if err != nil {
				return
			}
			queue <- chunk{data: bytes.Clone(buffer[:n]), sendTime: time.Now()}
		}
	}()
	defer destination.Close()
	for c := range queue {
		if bytes.Contains(c.data, []byte(workload.TextMarker)) {
			p.hasSeenPasteText.Store(true)
		}
		path.waitForDelivery(c.sendTime)
		_, _ = destination.Write(c.data) // the opposite direction sees the same failure, and closes source
	}
}
