package local

import (
	"context"
	"errors"
	"slices"
	"strconv"
)

// Compact flushes the first node's memtables and runs a major compaction.
func (c *Cassandra) Compact(ctx context.Context) error {
	if err := c.RunNodetool(ctx, "flush"); err != nil {
		return err
	}
	return c.RunNodetool(ctx, "compact")
}

// RunNodetool runs nodetool with args against the first node.
func (c *Cassandra) RunNodetool(ctx context.Context, args ...string) error {
	if c.jmxPort == 0 {
		return errors.New("nodetool needs a JMX port, which CassandraOptions did not enable")
	}
	node := c.Nodes[0]
	jvm := node.argv[:len(node.argv)-1] // without the main class
	nodetool := []string{"org.apache.cassandra.tools.NodeTool", "-h", loopback, "-p", strconv.Itoa(c.jmxPort)}
	return runCommand(ctx, node.dir, slices.Concat(jvm, nodetool, args)...)
}
