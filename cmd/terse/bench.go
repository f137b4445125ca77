package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sys/unix"

	"terse/bench"
	"terse/internal/units"
)

type benchCommand struct {
	Workload bench.Workload `arg:"" optional:"" default:"zipf" help:"The request pattern (default: zipf)."`

	benchLoadFlags  `group:"Load"`
	benchDataFlags  `group:"Data"`
	benchCheckFlags `group:"Checks"`

	JSON bool   `help:"Print the report as JSON."`
	HTML string `placeholder:"FILE" help:"Also write the report as a page with plots."`
	connectionFlags
}

type benchLoadFlags struct {
	Node        []string `placeholder:"URL" help:"More nodes of the same service; repeat the flag or use commas."`
	Connections int      `short:"c" default:"64" help:"Connections, distributed among the nodes."`
	Threads     int      `default:"1" help:"Threads of the load generator."`

	Duration units.Duration `short:"d" default:"10s" help:"How long to measure."`
	Warmup   units.Duration `default:"0s" help:"How long to send load before measuring."`
	Timeout  units.Duration `default:"10s" help:"How long to wait for a response."`

	Rate      float64 `placeholder:"N" help:"Send N requests per second in an open loop (default: a closed loop)."`
	Search    bool    `help:"Find the highest rate that meets --max-p99."`
	Reuse     int     `placeholder:"N" help:"Requests per connection; 1 disables keep-alive (default: no limit)."`
	Varied    bool    `help:"Vary user agents and referrers."`
	WithToken bool    `help:"Send a token with visits, for a service with links.require_token."`
	Portable  bool    `help:"Use a goroutine for each connection, as for https, and not epoll."`
}

type benchDataFlags struct {
	Links           int        `default:"10000" help:"Links to seed."`
	DestinationSize units.Size `default:"100B" help:"The length of each destination."`
	BatchSize       int        `default:"1000" help:"Links in each request of the batch workload."`
	Pastes          int        `default:"10" help:"Pastes to seed."`
	PasteSize       units.Size `default:"10KB" help:"The length of each paste."`

	KeyFile     string `name:"keep" placeholder:"FILE" help:"Keep the seeded links, listed in this file, for reuse."`
	Remove      bool   `help:"Remove the links of --keep after this run."`
	SkipCleanup bool   `name:"leave" help:"Skip the clean-up, for a disposable service."`
}

type benchCheckFlags struct {
	MaxP99    units.Duration `name:"max-p99" placeholder:"TIME" help:"Fail if the 99th percentile latency is higher."`
	MinRate   float64        `placeholder:"N" help:"Fail if there are fewer correct responses per second."`
	MaxFailed float64        `placeholder:"PERCENT" help:"Allow this share of requests to fail (default: none)."`
	CheckAll  bool           `help:"Check every click total and every creation, not 1,000 of each."`
}

func (benchCommand) Help() string {
	return `Seeds links under a new owner, which requires an admin token, checks every response and the click totals,
and removes what it created. Exits with 3 if any result was incorrect, and with 4 if a threshold was missed.

The workloads are zipf, uniform, hot, cold, campaign, unknown, create, batch, mix, paste-read, paste-create,
list and stats.

Examples:

	terse bench --links 100000 --html report.html
	terse bench mix --rate 20000 --max-p99 5ms
	terse bench uniform --search --max-p99 2ms --duration 5s`
}

// Validate is called by kong, so that an invalid setting is a usage error.
func (c benchCommand) Validate() error {
	return c.buildSettings(login{Server: defaultServer}).Validate()
}

func (c benchCommand) Run(ctx context.Context, con *console) error {
	target, err := c.resolveLogin(con.env)
	if err != nil {
		return err
	}
	if err := errors.Join(checkWritable("--html", c.HTML), checkWritable("--keep", c.KeyFile)); err != nil {
		return err
	}
	runContext, stop := handleTerminalSignals(ctx)
	defer stop()
	report, err := bench.Run(runContext, c.buildSettings(target), func(line string) { con.printNotice("%s", line) })
	cleanupError, cleanupFailed := errors.AsType[bench.CleanupError](err)
	if cleanupFailed && ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		con.printError(cleanupError) // otherwise only the interruption is reported
	}
	if report == nil {
		return err
	}
	report.Version = version
	return errors.Join(c.printReport(con, report), c.writeHTMLReport(report), report.Err(), err)
}

// handleTerminalSignals lets a run clean up when its terminal closes, or its output
// goes to a pipe whose reader has exited, as tee does on Ctrl-C.
func handleTerminalSignals(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Ignore(unix.SIGPIPE)
	if signal.Ignored(unix.SIGHUP) { // under nohup
		return context.WithCancel(ctx)
	}
	return signal.NotifyContext(ctx, unix.SIGHUP)
}

// checkWritable detects an unusable path before a long run, without modifying the file.
func checkWritable(flag, path string) error {
	if path == "" {
		return nil
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		err = unix.Access(filepath.Dir(path), unix.W_OK)
	case err == nil && info.IsDir():
		err = unix.EISDIR
	case err == nil:
		err = unix.Access(path, unix.W_OK)
	}
	if err != nil {
		return fmt.Errorf("%s: cannot write %s: %w", flag, path, err)
	}
	return nil
}

func (c benchCommand) buildSettings(target login) bench.Settings {
	return bench.Settings{
		Load: bench.Load{
			Workload:              c.Workload,
			Targets:               append([]string{target.Server}, c.Node...),
			Connections:           c.Connections,
			Threads:               c.Threads,
			Rate:                  c.Rate,
			RequestsPerConnection: c.Reuse,
			Warmup:                time.Duration(c.Warmup),
			Duration:              time.Duration(c.Duration),
			Timeout:               time.Duration(c.Timeout),
			BatchSize:             c.BatchSize,
			Varied:                c.Varied,
			WithToken:             c.WithToken,
			Portable:              c.Portable,
		},
		AdminToken:      target.Token,
		Links:           c.Links,
		DestinationSize: int(c.DestinationSize),
		Pastes:          c.Pastes,
		PasteSize:       int(c.PasteSize),
		Search:          c.Search,
		MaxP99:          time.Duration(c.MaxP99),
		MinRate:         c.MinRate,
		MaxFailed:       c.MaxFailed,
		CheckAll:        c.CheckAll,
		ClickDelay:      bench.ClickDelay,
		KeyFile:         c.KeyFile,
		RemoveKeyFile:   c.Remove,
		SkipCleanup:     c.SkipCleanup,
	}
}

func (c benchCommand) printReport(con *console, report *bench.Report) error {
	if !c.JSON {
		return con.printTable(report.FormatTable())
	}
	document, err := json.Marshal(report)
	if err != nil {
		return err
	}
	return con.printJSON(document)
}

func (c benchCommand) writeHTMLReport(report *bench.Report) error {
	if c.HTML == "" {
		return nil
	}
	var page bytes.Buffer
	if err := report.WriteHTML(&page); err != nil {
		return err
	}
	return os.WriteFile(c.HTML, page.Bytes(), 0o666)
}
