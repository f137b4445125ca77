package api

import (
	"bufio"
	"io"
	"log/slog"
	"math"
	"time"

	"github.com/valyala/fasthttp"

	"terse/internal/backup"
	"terse/router/conn"
	"terse/router/request"
)

// transferIdleTimeout is how long a backup or a restore may transfer no bytes. Its total duration is unlimited.
const transferIdleTimeout = 5 * time.Minute

// BackupHandlers serve backups and restores.
type BackupHandlers struct {
	Backups *backup.Service
	Log     *slog.Logger
}

// Routes returns the group's routes.
func (h *BackupHandlers) Routes() []request.Route {
	return []request.Route{
		request.NewRoute("POST /v1/backup", request.Authenticated, h.createBackup),
		request.NewRoute("POST /v1/restore?oneTimePastes&oneTimeLinks", request.Authenticated, h.restoreBackup),
	}
}

func (h *BackupHandlers) createBackup(c *request.Context) error {
	c.SetTimeout(transferIdleTimeout)
	writeBackup, err := h.Backups.Begin(c.Ctx, c.Principal)
	if err != nil {
		return err
	}
	connection := conn.Unwrap(c.Conn())
	c.SetContentType("application/octet-stream")
	c.StreamResponse(func(output *bufio.Writer) error {
		err := writeBackup(idleTimeoutWriter{output: output, connection: connection})
		if err != nil {
			h.Log.Warn("backup aborted", "error", err)
		}
		return err
	})
	return nil
}

func (h *BackupHandlers) restoreBackup(c *request.Context) error {
	oneTimePastes, err := c.ParseBoolQuery("oneTimePastes")
	if err != nil {
		return err
	}
	oneTimeLinks, err := c.ParseBoolQuery("oneTimeLinks")
	if err != nil {
		return err
	}
	body, err := c.OpenBody(math.MaxInt64, "a backup")
	if err != nil {
		return err
	}
	input := idleTimeoutReader{input: body, connection: conn.Unwrap(c.Conn())}
	options := backup.RestoreOptions{OneTimePastes: oneTimePastes, OneTimeLinks: oneTimeLinks}
	result, outcome, err := h.Backups.Restore(c.Ctx, c.Principal, input, options)
	if err != nil {
		return err
	}
	return c.WriteOutcome(fasthttp.StatusOK, result, outcome)
}

// An idleTimeoutWriter extends the connection's timeout and flushes on every write.
type idleTimeoutWriter struct {
	output     *bufio.Writer
	connection *conn.Conn
}

func (w idleTimeoutWriter) Write(data []byte) (int, error) {
	w.connection.SetTimeout(transferIdleTimeout)
	count, _ := w.output.Write(data) // Flush returns the same error
	return count, w.output.Flush()
}

// An idleTimeoutReader extends the connection's timeout on every read.
type idleTimeoutReader struct {
	input      io.Reader
	connection *conn.Conn
}

func (r idleTimeoutReader) Read(buffer []byte) (int, error) {
	r.connection.SetTimeout(transferIdleTimeout)
	return r.input.Read(buffer)
}
