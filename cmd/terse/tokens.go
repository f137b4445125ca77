package main

import (
	"context"
	"net/http"

	"terse/internal/auth"
	"terse/internal/client"
)

type tokensCommand struct {
	Create tokensCreateCommand `cmd:"" help:"Create a token, and print it once."`
	List   tokensListCommand   `cmd:"" help:"List the tokens."`
	Revoke tokensRevokeCommand `cmd:"" help:"Revoke a token."`
}

func (tokensCommand) Help() string {
	return `Examples:

	terse tokens create --owner marketing --name newsletter --expires 90d
	terse tokens create --owner ops --role monitor`
}

type tokensCreateCommand struct {
	Owner   string     `required:"" placeholder:"NAME" help:"Whose links and pastes it manages."`
	Role    string     `enum:"user,admin,monitor" default:"user" help:"One of ${enum}."`
	Name    string     `placeholder:"TEXT" help:"What it is for."`
	Expires expiryFlag `placeholder:"WHEN" help:"A duration (90d) or a time (2030-01-01T10:00:00Z)."`
	requestFlags
}

func (c tokensCreateCommand) Run(ctx context.Context, con *console) error {
	api, err := c.newClient(con)
	if err != nil {
		return err
	}
	token, err := api.CreateToken(ctx, client.CreateTokenRequest{
		Identity: client.Identity{Owner: c.Owner, Role: c.Role},
		Name:     c.Name,
		Expiry:   c.Expires.Expiry,
	})
	if err != nil {
		return err
	}
	con.printNotice("Created the token with ID %s. It is shown only this once.", token.Value.ID)
	return c.printResponse(con, token.RawResponse, [][]string{{token.Value.Secret}})
}

type tokensListCommand struct{ requestFlags }

func (c tokensListCommand) Run(ctx context.Context, con *console) error {
	type tokenList struct {
		Tokens []auth.Token `json:"tokens"`
	}
	request := client.Request{Method: http.MethodGet, Path: "/v1/tokens"}
	return requestAndPrint(ctx, con, c.requestFlags, request, func(list tokenList) [][]string {
		rows := [][]string{{"ID", "OWNER", "ROLE", "NAME", "CREATED", "EXPIRES"}}
		for _, token := range list.Tokens {
			rows = append(rows, []string{
				token.ID, token.Owner, string(token.Role), token.Name,
				formatTime(token.CreatedAt), formatTime(token.ExpiresAt),
			})
		}
		return rows
	})
}

type tokensRevokeCommand struct {
	ID string `arg:"" help:"The token's ID, as listed."`
	connectionFlags
}

func (c tokensRevokeCommand) Run(ctx context.Context, con *console) error {
	api, err := c.newClient(con)
	if err != nil {
		return err
	}
	response, err := api.RevokeToken(ctx, c.ID)
	if err != nil {
		return err
	}
	con.printNotice("Revoked %s.", c.ID)
	con.warnIfPending(response)
	return nil
}
