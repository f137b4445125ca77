package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"terse/internal/auth"
	"terse/internal/config"
	"terse/internal/node"
	"terse/router"
)

type serveCommand struct {
	Config  string `placeholder:"FILE" help:"The config file (default: TERSE_CONFIG, or none)."`
	Listen  string `placeholder:"ADDR" help:"The address to listen on (default: 127.0.0.1:8080)."`
	BaseURL string `placeholder:"URL"  help:"What short URLs start with (default: from --listen)."`
	Data    string `placeholder:"DIR"  help:"Where to keep data (default: the user's data directory)."`
}

func (c serveCommand) Run(ctx context.Context, con *console) error {
	overrides := config.Overrides{Listen: c.Listen, BaseURL: c.BaseURL, Data: c.Data}
	settings, err := config.Load(c.Config, con.env, overrides)
	if err != nil {
		return errors.Join(checkVariables(con), err) // a misspelled variable may be the cause
	}
	logger := newLogger(con, settings.Log)
	for _, variable := range config.FindUnknownVariables(os.Environ()) {
		logger.Warn("ignoring unknown environment variable", "name", variable.Name, "suggestion", variable.Suggestion)
	}
	server, err := router.Open(ctx, settings, node.Options{Log: logger})
	if err != nil {
		return err
	}
	server.Metrics.MustRegister(newBuildInfoMetric())
	server.Log.Info("serving", "version", version,
		"listen", server.Config.Listen, "base_url", server.Config.BaseURL, "data", settings.Data)
	printWelcome(con, server.Node)
	printSignInLink(ctx, con, server)
	return server.Run(ctx)
}

func newLogger(con *console, settings config.Log) *slog.Logger {
	options := &slog.HandlerOptions{Level: settings.Level}
	if settings.Format == "json" {
		return slog.New(slog.NewJSONHandler(con.stderr, options))
	}
	return slog.New(slog.NewTextHandler(con.stderr, options))
}

// printWelcome prints a working example command. It omits the token itself, because stdout may be a log.
func printWelcome(con *console, n *node.Node) {
	var token, tokenSource string
	switch {
	case n.Admin.Token == "":
		token = "$TERSE_TOKEN"
		tokenSource = "not on this node; start with TERSE_ADMIN_TOKEN to supply one"
	case n.Admin.Path == "":
		token = "$TERSE_ADMIN_TOKEN"
		tokenSource = "supplied by TERSE_ADMIN_TOKEN or admin_token_file"
	default:
		token = fmt.Sprintf("$(cat '%s')", strings.ReplaceAll(n.Admin.Path, "'", `'\''`))
		tokenSource = n.Admin.Path
	}
	apiURL := n.Config.FormatURL(cmp.Or(n.Config.APIListen, n.Config.Listen))
	fmt.Fprintf(con.stdout, `Terse is serving %s
  Data:        %s
  Admin token: %s

Shorten a first URL:

  curl -H "Authorization: Bearer %s" -d '{"url": "https://example.com/"}' %s/v1/links

`, n.Config.BaseURL, n.Config.Data, tokenSource, token, apiURL)
}

// printSignInLink prints a link that signs the admin in, unless stdout may be a log.
func printSignInLink(ctx context.Context, con *console, server *router.Server) {
	if !isTerminal(con.stdout) || server.Admin.Token == "" {
		return
	}
	link, err := server.CreateInvitationURL(ctx, server.Admin.Token)
	if err != nil {
		server.Log.Warn("cannot create a sign-in link", "error", err)
		return
	}
	fmt.Fprintf(con.stdout, "Or open the web app. This link signs you in once, within %.0f minutes:\n\n  %s\n\n",
		auth.InvitationLifetime.Minutes(), link)
}
