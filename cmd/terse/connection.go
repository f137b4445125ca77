package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/alecthomas/kong"

	"terse/internal/auth"
	"terse/internal/client"
	"terse/internal/config"
)

const defaultServer = "http://" + config.DefaultListen

// helpVariables are substituted for ${name} in help texts.
var helpVariables = kong.Vars{
	"serverDefaults": "TERSE_SERVER, the saved login, or " + defaultServer,
	"tokenDefaults":  "TERSE_TOKEN, the saved login, or the local server's admin token",
}

// connectionFlags are the flags of every command that calls a server.
type connectionFlags struct {
	Server string `group:"Connection" placeholder:"URL" help:"The server (default: ${serverDefaults})."`
	Token  string `group:"Connection" placeholder:"TOKEN" help:"The token (default: ${tokenDefaults})."`
}

func (c connectionFlags) newClient(con *console) (*client.Client, error) {
	target, err := c.resolveLogin(con.env)
	if err != nil {
		return nil, err
	}
	return client.New(target.Server, target.Token)
}

// resolveLogin chooses a server and a token. A token that was read from disk is sent
// only to the server that it belongs to.
func (c connectionFlags) resolveLogin(env config.Env) (login, error) {
	target := c.getExplicitLogin(env)
	var saved login
	var err error
	if target.Server == "" || target.Token == "" {
		saved, err = loadLogin(env)
		if err != nil {
			return login{}, err
		}
	}
	target.Server, err = client.ParseServer(cmp.Or(target.Server, saved.Server, defaultServer))
	if err != nil {
		return login{}, err
	}
	switch {
	case target.Token != "":
	case target.Server == saved.Server:
		target.Token = saved.Token
	case target.Server == defaultServer || target.Server == strings.Replace(defaultServer, "127.0.0.1", "localhost", 1):
		target.Token, err = readLocalAdminToken(env)
	default:
		err = fmt.Errorf(`no token for %[1]s; run "terse login --server %[1]s", or set TERSE_TOKEN`, target.Server)
	}
	return target, err
}

// getExplicitLogin returns the values of the flags or, failing those, of the environment.
func (c connectionFlags) getExplicitLogin(env config.Env) login {
	return login{
		Server: cmp.Or(c.Server, env.Get("TERSE_SERVER")),
		Token:  strings.TrimSpace(cmp.Or(c.Token, env.Get("TERSE_TOKEN"))),
	}
}

func readLocalAdminToken(env config.Env) (string, error) {
	if token := strings.TrimSpace(env.Get("TERSE_ADMIN_TOKEN")); token != "" {
		return token, nil
	}
	const advice = `start a node with "terse serve", or use one with "terse login --server URL"`
	dataDirectory := cmp.Or(env.Get("TERSE_DATA"), config.GetDefaultDataDirectory(env))
	if dataDirectory == "" {
		return "", errors.New("no token; " + advice)
	}
	token, err := os.ReadFile(filepath.Join(dataDirectory, auth.AdminTokenFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("no token, and no %s in %s; %s", auth.AdminTokenFile, dataDirectory, advice)
	}
	return strings.TrimSpace(string(token)), err
}
