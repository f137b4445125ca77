package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"terse/internal/client"
	"terse/internal/units"
)

// expiryFlag is the value of an --expires flag.
type expiryFlag struct{ units.Expiry }

func (e *expiryFlag) UnmarshalText(text []byte) (err error) {
	e.Expiry, err = units.ParseExpiry(string(text))
	return err
}

// passwordFlags supply a password without exposing it in the process list.
type passwordFlags struct {
	Password     bool   `xor:"password" help:"Ask for the password on the terminal."`
	PasswordFile string `xor:"password" placeholder:"FILE" help:"Read the password from the first line of a file."`
}

func (p passwordFlags) readPassword(ctx context.Context, con *console) (string, error) {
	path := p.PasswordFile
	if p.Password {
		path = "/dev/tty" // standard input may be the text
	}
	if path == "" {
		return "", nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("cannot read the password (without a terminal, use --password-file): %w", err)
	}
	defer file.Close()
	password, err := (&console{stdin: file, stderr: con.stderr}).readSecret(ctx, "Password: ")
	if err == nil && password == "" {
		err = errors.New("the password is empty")
	}
	return password, err
}

var errNoChange = errors.New("nothing to change; see --help for the flags")

func setIfGiven[T any](patch client.Patch, field string, flag *T) {
	if flag != nil {
		patch[field] = *flag
	}
}
