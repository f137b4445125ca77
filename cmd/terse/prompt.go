package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// maxSecretSize stops reading from an input that has no newline. No token or password is longer.
const maxSecretSize = 32 << 10

// askConfirmation prints question, and reports whether the user entered y or yes.
func (c *console) askConfirmation(ctx context.Context, question string) bool {
	fmt.Fprintf(c.stderr, "%s [y/N] ", question)
	inputs := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(c.stdin).ReadString('\n')
		inputs <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return false
	case input := <-inputs:
		if !isTerminal(c.stdin) {
			fmt.Fprintln(c.stderr)
		}
		return input == "y" || input == "yes"
	}
}

// readSecret reads one line. On a terminal, it prints prompt and disables echo.
func (c *console) readSecret(ctx context.Context, prompt string) (string, error) {
	read := func() ([]byte, error) {
		return bufio.NewReader(io.LimitReader(c.stdin, maxSecretSize)).ReadBytes('\n')
	}
	if file, ok := c.stdin.(*os.File); ok {
		fd := int(file.Fd())
		if state, err := term.GetState(fd); err == nil {
			read = func() ([]byte, error) { return term.ReadPassword(fd) }
			fmt.Fprint(c.stderr, prompt)
			defer fmt.Fprintln(c.stderr)
			defer term.Restore(fd, state) //nolint:errcheck // best effort, to re-enable echo after Ctrl-C
		}
	}
	var line []byte
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-done:
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return strings.TrimSpace(string(line)), err
	}
}
