//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	// releaseCommit is the default of --commit.
	releaseCommit = "2f44147"
	// noCommit is the value of --commit that disables the comparison.
	noCommit = "none"
	// commitSuffix turns the name of a Terse target into that of the same target built from --commit.
	commitSuffix = "-commit"
)

// A commitBuild is Terse built from a commit.
type commitBuild struct {
	shortHash string
	// dir is a temporary directory that contains binary. The caller removes it.
	dir    string
	binary string
}

// buildCommit builds the terse command of a revision of the repository that contains workDir.
// It changes neither the working tree nor the repository.
func buildCommit(ctx context.Context, workDir, revision string) (build commitBuild, err error) {
	build.shortHash, err = runCommand(ctx, workDir,
		"git", "rev-parse", "--verify", "--short", "--end-of-options", revision+"^{commit}")
	if err != nil {
		return build, fmt.Errorf("cannot find commit %q in this source tree: fetch the full history, "+
			"name another with --commit, or skip the comparison with --commit=%s (%w)", revision, noCommit, err)
	}
	root, err := runCommand(ctx, workDir, "git", "rev-parse", "--show-toplevel")
	if err != nil {
		return build, err
	}
	build.dir, err = os.MkdirTemp("", "terse-commit-")
	if err != nil {
		return build, err
	}
	build.binary = filepath.Join(build.dir, "terse")
	logf("building commit %s", build.shortHash)
	for _, argv := range [][]string{
		{"git", "-C", root, "archive", "--output", filepath.Join(build.dir, "source.tar"), build.shortHash},
		{"tar", "-xf", "source.tar"},
		{"go", "build", "-buildvcs=false", "-o", build.binary, "./cmd/terse"},
	} {
		if _, err := runCommand(ctx, build.dir, argv...); err != nil {
			return build, errors.Join(fmt.Errorf("build commit %s: %w", build.shortHash, err), os.RemoveAll(build.dir))
		}
	}
	return build, nil
}

// runCommand runs argv in dir, and returns its standard output.
func runCommand(ctx context.Context, dir string, argv ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = dir
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", argv[0], err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(string(output)), nil
}

// getCommitCase returns the same case for the build of --commit. Only Terse's cases have one.
func (c benchmarkCase) getCommitCase() (commitCase benchmarkCase, exists bool) {
	c.target += commitSuffix
	return c, targets[c.target] != nil
}

func isCommitTarget(target string) bool { return strings.HasSuffix(target, commitSuffix) }

func (s scenario) hasCommitCase() bool {
	for _, c := range s.cases {
		if isCommitTarget(c.target) {
			return true
		}
	}
	return false
}
