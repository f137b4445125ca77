// Command terse runs a node of the Terse URL shortener and pastebin, and is
// the client of one.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"terse/bench"
	"terse/internal/config"
	"terse/internal/node"
)

// commands is the whole command line. Each command has a file, and a Run
// method that takes any of a context.Context, the *console and the *kong.Context.
type commands struct {
	Serve      serveCommand      `cmd:"" help:"Run a node."`
	Shorten    shortenCommand    `cmd:"" help:"Shorten a URL."`
	Paste      pasteCommand      `cmd:"" help:"Share a file, or standard input, as a paste."`
	Links      linksCommand      `cmd:"" help:"List, show, edit and delete links, and read their clicks."`
	Pastes     pastesCommand     `cmd:"" help:"List, show and delete pastes."`
	Domains    domainsCommand    `cmd:"" help:"Add, list, edit and remove domains."`
	Blocklist  blocklistCommand  `cmd:"" help:"Block hosts as destinations."`
	Import     importCommand     `cmd:"" help:"Import links from a file."`
	Export     exportCommand     `cmd:"" help:"Export links as CSV or JSON Lines."`
	Backup     backupCommand     `cmd:"" help:"Save everything that is stored to a file."`
	Restore    restoreCommand    `cmd:"" help:"Load a backup into an empty service."`
	Shards     shardsCommand     `cmd:"" help:"Plan, make and watch changes to the shards."`
	Index      indexCommand      `cmd:"" help:"Rebuild the index behind lists, exports and the expiry sweep."`
	Audit      auditCommand      `cmd:"" help:"Read the audit trail."`
	Tokens     tokensCommand     `cmd:"" help:"Create, list and revoke tokens."`
	Owners     ownersCommand     `cmd:"" help:"Show and set an owner's limits."`
	Bench      benchCommand      `cmd:"" help:"Load test a running service."`
	Login      loginCommand      `cmd:"" help:"Save a server and a token for later commands."`
	Logout     logoutCommand     `cmd:"" help:"Delete the saved server and token."`
	Config     configCommand     `cmd:"" help:"Check a config file."`
	Completion completionCommand `cmd:"" help:"Print a completion script for bash, zsh or fish."`
	Complete   completeCommand   `cmd:"" hidden:""`
	Version    versionCommand    `cmd:"" help:"Print the version."`
}

// Exit statuses.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if os.Getenv("GOGC") == "" {
		node.PaceGC(ctx)
	}
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr, os.LookupEnv))
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer, env config.Env) int {
	con := &console{stdin: stdin, stdout: stdout, stderr: stderr, env: env}
	printedHelp := false
	parser := kong.Must(&commands{},
		kong.Name("terse"),
		kong.Description("A URL shortener and pastebin."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Writers(stdout, stderr),
		kong.Exit(func(int) { printedHelp = true }),
		kong.BindFor(ctx),
		helpVariables,
	)
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if printedHelp {
		return 0
	}
	if err != nil {
		con.printError(fmt.Errorf("%w; see --help", err))
		return exitUsage
	}
	err = command.Run(con)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))):
		con.printNotice("terse: interrupted")
		return exitInterrupted
	default:
		con.printError(err)
		if verdict, ok := errors.AsType[*bench.VerdictError](err); ok {
			return verdict.ExitCode()
		}
		return exitFailure
	}
}
