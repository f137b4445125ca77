package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"terse/internal/client"
	"terse/internal/config"
)

// A login is a server and the token for it.
type login struct {
	Server string `json:"server"`
	Token  string `json:"token"`
}

type loginCommand struct {
	Server string `placeholder:"URL"   help:"The server (default: ${serverDefaults})."`
	Token  string `placeholder:"TOKEN" help:"The token (default: TERSE_TOKEN, a prompt, or standard input)."`
}

func (loginCommand) Help() string {
	return `Examples:

	terse login --server https://sho.example
	terse login --server https://sho.example < token.txt`
}

func (c loginCommand) Run(ctx context.Context, con *console) error {
	target := connectionFlags(c).getExplicitLogin(con.env)
	saved, _ := loadLogin(con.env) // a corrupt file is about to be replaced
	var err error
	target.Server, err = client.ParseServer(cmp.Or(target.Server, saved.Server, defaultServer))
	if err != nil {
		return err
	}
	if target.Token == "" {
		target.Token, err = con.readSecret(ctx, "Token for "+target.Server+": ")
		if err != nil {
			return err
		}
	}
	if target.Token == "" {
		return errors.New(`no token was given; an admin makes one with "terse tokens create"`)
	}
	api, err := client.New(target.Server, target.Token)
	if err != nil {
		return err
	}
	caller, err := api.GetIdentity(ctx)
	if err != nil {
		return err
	}
	if err := target.save(getLoginPath(con.env)); err != nil {
		return fmt.Errorf("save the login: %w", err)
	}
	con.printNotice("Logged in to %s as %s (%s). The token is in %s.",
		target.Server, caller.Value.Owner, caller.Value.Role, getLoginPath(con.env))
	return nil
}

// getLoginPath returns "", which names no file, if the user has no home directory.
func getLoginPath(env config.Env) string {
	if directory := config.GetUserConfigDirectory(env); directory != "" {
		return filepath.Join(directory, "login.json")
	}
	return ""
}

// loadLogin returns the saved login, or the zero value if there is none.
func loadLogin(env config.Env) (saved login, err error) {
	document, err := os.ReadFile(getLoginPath(env))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return login{}, nil
	case err == nil && json.Unmarshal(document, &saved) != nil:
		return login{}, fmt.Errorf(`%s is damaged; run "terse login" or "terse logout"`, getLoginPath(env))
	}
	return saved, err
}

// save replaces the file, so that it has mode 0600 whatever the old one had.
func (l login) save(path string) error {
	if path == "" {
		return errors.New("there is no home directory; set HOME or XDG_CONFIG_HOME")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return writeFileAtomically(path, func(file io.Writer) error { return json.MarshalWrite(file, l) })
}
