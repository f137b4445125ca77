package workload

import (
	"time"

	"terse/internal/client"
)

// A Node is the API endpoint of one Terse node.
type Node struct {
	// Name identifies the node in a 202 response. If it is empty, a 202 lets every node be stale.
	Name string
	API  *client.Client
}

// A Cluster is the system under test, and the history of the requests sent to it.
type Cluster struct {
	// Nodes has at most history.MaxNodeCount entries.
	Nodes    []Node
	Recorder *Recorder
	// RequestTimeout is the time after which a request is recorded with an unknown outcome.
	RequestTimeout time.Duration
}

// NewClient returns the client with the given ID. Consecutive IDs connect to consecutive nodes.
func (c Cluster) NewClient(id int) Client {
	return Client{cluster: c, id: id, nodeIndex: id % len(c.Nodes)}
}
