// Command cluster runs a whole Terse cluster on loopback: Cassandra with two
// shards, a Redis Cluster and two nodes. `make cluster` and `make cluster-down`
// call it.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/alecthomas/kong"

	"terse/deploy/local"
)

type commands struct {
	Up   upCommand   `cmd:"" help:"Start whatever is not running, and wait until it is ready."`
	Down downCommand `cmd:"" help:"Stop what up started. The data is kept."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "cluster:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	parser := kong.Must(new(commands), kong.Name("cluster"), kong.Description("Runs a Terse cluster on loopback."),
		kong.BindTo(ctx, (*context.Context)(nil)), kong.BindTo(out, (*io.Writer)(nil)))
	command, err := parser.Parse(args)
	if err != nil {
		return err
	}
	return command.Run()
}

// stateDirectory is the flag that both commands share.
type stateDirectory struct {
	Dir string `default:".cluster" help:"Directory for data, logs and PID files."`
}

// lock prevents two commands from using one directory concurrently.
func (s stateDirectory) lock() (*os.File, error) {
	dir, err := os.Open(s.Dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("another up or down is running in %s: %w", s.Dir, err), dir.Close())
	}
	return dir, nil
}

type downCommand struct{ stateDirectory }

func (d *downCommand) Run(out io.Writer) error {
	lock, err := d.lock()
	if errors.Is(err, os.ErrNotExist) {
		fmt.Fprintln(out, "No cluster has been started in", d.Dir)
		return nil
	} else if err != nil {
		return err
	}
	defer lock.Close()

	total := 0
	// Stop the nodes first, while they can still flush their clicks and deregister.
	for _, tier := range []string{nodesDir, redisDir, cassandraDir} {
		stopped, stopErr := local.StopDetached(filepath.Join(d.Dir, tier))
		total += stopped
		err = errors.Join(err, stopErr)
	}
	if err == nil {
		fmt.Fprintf(out, "Stopped %d servers. The data is kept in %s: remove it to start empty.\n", total, d.Dir)
	}
	return err
}
