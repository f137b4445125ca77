//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

type options struct {
	Scenarios []string `arg:"" optional:"" help:"The scenarios to run, or \"all\" (default: hot)."`

	List    bool     `help:"List the scenarios."`
	Only    []string `placeholder:"NAME" help:"Run only these targets: ${targets}."`
	Links   int      `placeholder:"N" help:"Override the scenario's number of links."`
	Seconds float64  `placeholder:"N" help:"Override the scenario's trial duration."`
	Rounds  int      `placeholder:"N" help:"Override the scenario's number of trials for each target."`
	Binary  string   `default:"bin/terse" type:"path" help:"The Terse binary to measure."`
	Commit  string   `default:"${release}" placeholder:"REV" help:"Compare with this commit (${default}), or \"none\"."`
	Env     []string `sep:"none" placeholder:"NAME=VALUE" help:"Add to Terse's environment."`
	Profile string   `type:"existingdir" placeholder:"DIR" help:"Write a CPU profile of one more trial of Terse here."`
	Work    string   `type:"path" placeholder:"DIR" help:"Keep data and logs here, and reuse the links seeded earlier."`
	JSON    string   `type:"path" placeholder:"FILE" help:"Also write the results as JSON."`
	Strict  bool     `help:"Fail if an objective is missed. An incorrect response always fails."`
}

func main() {
	if len(os.Args) > 1 && os.Args[1] == baselineCommand {
		logf("%v", serveBaseline(os.Args[2:]))
		os.Exit(1)
	}
	var o options
	command := kong.Parse(&o,
		kong.Name("compare"),
		kong.Description("Benchmark Terse against nginx, other baselines and an earlier commit."),
		kong.Vars{"targets": strings.Join(slices.Sorted(maps.Keys(targets)), ", "), "release": releaseCommit})
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := o.runScenarios(ctx)
	stop()
	command.FatalIfErrorf(err)
}

func (o options) runScenarios(ctx context.Context) (err error) {
	if o.List {
		for _, s := range scenarios {
			fmt.Printf("%-13s %s\n", s.name, s.description)
		}
		return nil
	}
	selected, err := o.selectScenarios()
	if err != nil {
		return err
	}
	cores, err := selectCores()
	if err != nil {
		return err
	}
	var commit commitBuild
	if slices.ContainsFunc(selected, scenario.hasCommitCase) {
		commit, err = buildCommit(ctx, ".", o.Commit)
		if err != nil {
			return err
		}
		defer os.RemoveAll(commit.dir)
	}
	if o.Work == "" {
		// Not under /tmp, which is often in memory, where fsync costs nothing.
		o.Work, err = os.MkdirTemp("/var/tmp", "terse-compare-")
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(o.Work)) }()
	}
	var results []result
	for _, s := range selected {
		run := &benchmarkRun{scenario: s, options: o, commit: commit, cores: cores}
		r, runErr := run.execute(ctx)
		if runErr != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", s.name, runErr))
		}
		if ctx.Err() != nil {
			break
		}
		if r != nil {
			results = append(results, *r)
			err = errors.Join(err, r.print(os.Stdout))
			if o.Strict {
				err = errors.Join(err, r.checkObjectives())
			}
		}
	}
	return errors.Join(err, o.saveResults(results))
}

// selectScenarios returns the requested scenarios with the flags applied.
func (o options) selectScenarios() (selected []scenario, err error) {
	names := o.Scenarios
	if len(names) == 0 {
		names = []string{"hot"}
	}
	for _, name := range names {
		if name != "all" && !slices.ContainsFunc(scenarios, func(s scenario) bool { return s.name == name }) {
			return nil, fmt.Errorf("unknown scenario %q: see --list", name)
		}
	}
	for _, name := range o.Only {
		if targets[name] == nil {
			return nil, fmt.Errorf("unknown target %q in --only: see --help", name)
		}
	}
	if o.Links < 0 || o.Seconds < 0 || o.Rounds < 0 {
		return nil, errors.New("--links, --seconds and --rounds must not be negative")
	}
	for _, s := range scenarios {
		if !slices.Contains(names, s.name) && !slices.Contains(names, "all") {
			continue
		}
		s = s.withOptions(o)
		if len(s.cases) > 0 {
			selected = append(selected, s)
		}
	}
	if len(selected) == 0 {
		return nil, fmt.Errorf("the scenarios %v have none of the targets %v", names, o.Only)
	}
	return selected, nil
}

func (o options) saveResults(results []result) error {
	if o.JSON == "" {
		return nil
	}
	document, err := json.Marshal(results, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return os.WriteFile(o.JSON, document, 0o666)
}

var processStartTime = time.Now()

func logf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%4.0fs  %s\n", time.Since(processStartTime).Seconds(), fmt.Sprintf(format, args...))
}
