package main

import (
	"context"
	"io"

	"terse/internal/client"
)

// requestFlags are the flags of a command that sends one request and prints its response.
type requestFlags struct {
	outputFlags
	connectionFlags
}

// requestAndPrint sends request, and prints the response as JSON or as the table that format returns.
func requestAndPrint[T any](
	ctx context.Context, con *console, flags requestFlags, request client.Request, format func(T) [][]string,
) error {
	api, err := flags.newClient(con)
	if err != nil {
		return err
	}
	response, err := client.Do[T](ctx, api, request)
	if err != nil {
		return err
	}
	return flags.printResponse(con, response.RawResponse, format(response.Value))
}

func formatNothing(struct{}) [][]string { return nil }

// copyResponseToStdout sends request and copies the response body unmodified.
func copyResponseToStdout(ctx context.Context, con *console, api *client.Client, request client.Request) error {
	response, err := api.Send(ctx, request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(con.stdout, response.Body)
	return err
}
