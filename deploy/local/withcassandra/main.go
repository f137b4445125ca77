// Command withcassandra runs a command with one Cassandra node, which the tests
// of all packages then share instead of starting one each:
//
//	go run ./deploy/local/withcassandra go test ./...
//
// It passes the node's address in local.SharedCassandraVariable, exits with the
// command's exit code, and always stops the node and removes its data.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"terse/deploy/local"
)

const (
	// interruptTimeout is how long an interrupted command may take to exit before it is killed.
	interruptTimeout = 10 * time.Second
	// signalExitBase plus the signal number is the shell's exit code for a command killed by a signal.
	signalExitBase = 128
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	exitCode, err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "withcassandra:", err)
		exitCode = max(exitCode, 1)
	}
	os.Exit(exitCode)
}

func run(ctx context.Context, argv []string) (exitCode int, err error) {
	if len(argv) == 0 {
		return 0, errors.New("usage: withcassandra COMMAND [ARGUMENT...]")
	}
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	if command.Err != nil {
		return 0, command.Err
	}
	dir, err := os.MkdirTemp("", "terse-cassandra-")
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	server, err := local.StartCassandra(ctx, local.CassandraOptions{Dir: dir, Disposable: true})
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, server.Kill()) }()

	command.Env = append(os.Environ(), local.SharedCassandraVariable+"="+server.Addrs[0])
	return runCommand(command)
}

// runCommand returns command's exit code, or an error if it could not be started.
func runCommand(command *exec.Cmd) (exitCode int, err error) {
	command.Stdin = os.Stdin
	command.Stdout = os.Stdout
	command.Stderr = os.Stderr
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = interruptTimeout
	err = command.Run()
	exit, hasFailed := errors.AsType[*exec.ExitError](err)
	if !hasFailed {
		return 0, err
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return signalExitBase + int(status.Signal()), nil
	}
	return exit.ExitCode(), nil
}
