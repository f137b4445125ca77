package main

import (
	"errors"
	"io/fs"
	"os"
)

type logoutCommand struct{}

func (logoutCommand) Run(con *console) error {
	err := os.Remove(getLoginPath(con.env))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		con.printNotice("No login is saved.")
	case err != nil:
		return err
	default:
		con.printNotice(`Logged out. The token itself works until "terse tokens revoke".`)
	}
	return nil
}
