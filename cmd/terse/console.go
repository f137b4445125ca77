package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"

	"terse/internal/client"
	"terse/internal/config"
)

// console holds a command's standard streams and environment. Results go to stdout
// and everything else to stderr. Its methods escape terminal control characters.
type console struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	env            config.Env
}

// printLine writes one line of results.
func (c *console) printLine(format string, args ...any) error {
	_, err := fmt.Fprintln(c.stdout, escapeControls(fmt.Sprintf(format, args...)))
	return err
}

// printNotice writes one line of progress or advice.
func (c *console) printNotice(format string, args ...any) {
	fmt.Fprintln(c.stderr, escapeControls(fmt.Sprintf(format, args...)))
}

func (c *console) printError(err error) {
	for line := range strings.SplitSeq(err.Error(), "\n") {
		c.printNotice("terse: %s", line)
	}
}

// warnIfPending prints a warning for a 202 response.
func (c *console) warnIfPending(response client.RawResponse) {
	if warning := response.GetPendingWarning(); warning != "" {
		c.printNotice("Warning: %s.", warning)
	}
}

// printTable writes rows in aligned columns.
func (c *console) printTable(rows [][]string) error {
	columns := tabwriter.NewWriter(c.stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = escapeControls(cell)
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	return columns.Flush()
}

// printJSON writes a JSON document on one line.
func (c *console) printJSON(document jsontext.Value) error {
	if len(document) == 0 {
		return nil
	}
	if err := document.Compact(); err != nil {
		return err
	}
	return c.printLine("%s", string(document))
}

// outputFlags are the flags of commands that print the server's response.
type outputFlags struct {
	JSON bool `help:"Print the server's response as JSON."`
}

// printResponse prints response's body under --json, and otherwise rows.
func (o outputFlags) printResponse(con *console, response client.RawResponse, rows [][]string) error {
	con.warnIfPending(response)
	if o.JSON {
		return con.printJSON(response.Body)
	}
	return con.printTable(rows)
}

// escapeControls escapes the characters that control a terminal or reorder its
// text. It uses JSON's escape syntax, so a JSON document keeps its meaning.
func escapeControls(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

func formatTime(t time.Time) string {
	if t.IsZero() {
		return "never"
	}
	return t.Format(time.RFC3339)
}

// escapeControlsInLines is escapeControls for multi-line text. It preserves newlines and tabs.
func escapeControlsInLines(text string) string {
	var escaped strings.Builder
	for line := range strings.Lines(text) {
		cells := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		for i, cell := range cells {
			cells[i] = escapeControls(cell)
		}
		escaped.WriteString(strings.Join(cells, "\t") + "\n")
	}
	return escaped.String()
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
