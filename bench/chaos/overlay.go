package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"terse/deploy/local"
)

// The nodes are built from the product's source with textual edits, through `go build -overlay`.
// An edit that no longer matches would silently disable a fault, so it is an error.

// An injection redirects every use of a standard library facility to package faultinject.
type injection struct {
	name     string
	replacer *strings.Replacer
	// requiredDirs are the packages in which it must match.
	requiredDirs []string
}

var injections = []injection{{
	name: "clock",
	replacer: strings.NewReplacer(
		"time.Now", "faultinject.Now",
		"time.Since(", "faultinject.Since(",
		"time.Until(", "faultinject.Until("),
	requiredDirs: []string{"internal/node", "shard/cache", "shard/control"},
}, {
	name: "dialer",
	replacer: strings.NewReplacer(
		"new(net.Dialer)", "(&net.Dialer{LocalAddr: faultinject.GetSourceAddr()})",
		"net.Dialer{", "net.Dialer{LocalAddr: faultinject.GetSourceAddr(), "),
	requiredDirs: []string{"shard/cassandra", "shard/redis"},
}}

// A mutation breaks one mechanism of the product, to show that the checker detects it.
type mutation struct {
	// original must occur exactly once in file.
	file, original, replacement string
	// importPath is the package that replacement needs, if any.
	importPath string
	// faultNames are the faults that expose the defect, and expectedCheck is the check that must then fail.
	faultNames    []string
	expectedCheck string
}

// mutations is keyed by the value of --sabotage.
var mutations = map[string]mutation{
	// A node accepts a cached value whose version has been invalidated.
	"floors": {
		file:          "shard/cache/cache.go",
		original:      "version < c.minVersions.get(name).version",
		replacement:   "false",
		faultNames:    []string{"pause-node"},
		expectedCheck: "order",
	},
	// A node uses an ID range although the compare-and-swap that leases it conflicted.
	"lease": {
		file:          "keygen/allocator.go",
		original:      "shard.Update(ctx, store,",
		replacement:   "shard.Update(ctx, faultystore.ConflictIgnoringStore{Store: store},",
		importPath:    "terse/bench/chaos/faultystore",
		faultNames:    []string{"kill-nodes"},
		expectedCheck: "keys",
	},
}

// A sourceTree maps paths, relative to the module root, to file contents.
type sourceTree map[string]string

// An overlay is the set of files that differ from the source in moduleDir.
type overlay struct {
	moduleDir string
	files     sourceTree
}

// buildOverlay applies every injection, and m unless it is the zero value, to the product's source.
func buildOverlay(ctx context.Context, m mutation) (overlay, error) {
	moduleDir, source, err := readSource(ctx)
	if err != nil {
		return overlay{}, err
	}
	files, err := source.applyEdits(m)
	return overlay{moduleDir: moduleDir, files: files}, err
}

// readSource returns this module's files that are compiled into the terse command.
func readSource(ctx context.Context) (moduleDir string, source sourceTree, err error) {
	const format = `{{if and .Module .Module.Main}}{{range .GoFiles}}` +
		`{{$.Module.Dir}}{{"\t"}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`
	output, err := exec.CommandContext(ctx, "go", "list", "-deps", "-f", format, "terse/cmd/terse").Output()
	if err != nil {
		return "", nil, fmt.Errorf("list Terse's source files (the working directory must be in the module): %w", err)
	}
	source = sourceTree{}
	for line := range strings.Lines(string(output)) {
		var file string
		moduleDir, file, _ = strings.Cut(strings.TrimSpace(line), "\t")
		content, err := os.ReadFile(file)
		if err != nil {
			return "", nil, err
		}
		source[strings.TrimPrefix(file, moduleDir+"/")] = string(content)
	}
	return moduleDir, source, nil
}

// applyEdits returns the files that the injections and m change. No edit moves a line,
// so a node's stack traces match the real source.
func (s sourceTree) applyEdits(m mutation) (sourceTree, error) {
	edited := sourceTree{}
	getContent := func(file string) string {
		if content, exists := edited[file]; exists {
			return content
		}
		return s[file]
	}
	for _, injection := range injections {
		matchedDirs := map[string]bool{}
		for file := range s {
			if content := injection.replacer.Replace(getContent(file)); content != getContent(file) {
				edited[file] = content
				matchedDirs[path.Dir(file)] = true
			}
		}
		for _, dir := range injection.requiredDirs {
			if !matchedDirs[dir] {
				return nil, fmt.Errorf("the %s injection matches no source file in %s", injection.name, dir)
			}
		}
	}
	for file, content := range edited {
		edited[file] = addImport(content, "terse/bench/chaos/faultinject")
		edited[file] += "var _ = faultinject.Now\n" // the only match may be in a comment
		if strings.Contains(content, "\"time\"\n") {
			edited[file] += "var _ time.Time\n" // the clock injection may have removed the only use
		}
	}
	if m.file == "" {
		return edited, nil
	}
	if _, exists := s[m.file]; !exists {
		return nil, fmt.Errorf("cannot mutate %s: it is not a source file of the terse command", m.file)
	}
	content := getContent(m.file)
	if count := strings.Count(content, m.original); count != 1 {
		return nil, fmt.Errorf("cannot mutate %s: %q occurs %d times, expected once", m.file, m.original, count)
	}
	edited[m.file] = strings.Replace(content, m.original, m.replacement, 1)
	if m.importPath != "" {
		edited[m.file] = addImport(edited[m.file], m.importPath)
	}
	return edited, nil
}

var packageClause = regexp.MustCompile(`(?m)^package \w+`)

// addImport adds an import on the line of the package clause.
func addImport(content, importPath string) string {
	end := packageClause.FindStringIndex(content)[1]
	return fmt.Sprintf("%s; import %q%s", content[:end], importPath, content[end:])
}

// buildTerse compiles the terse command with the overlay into dir, and returns its path.
func (o overlay) buildTerse(ctx context.Context, dir string) (string, error) {
	overlayFile, err := o.write(filepath.Join(dir, "overlay"))
	if err != nil {
		return "", err
	}
	return local.BuildTerse(ctx, dir, "-overlay", overlayFile)
}

// write stores the overlay in dir, and returns the path for `go build -overlay`.
func (o overlay) write(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	replacements := map[string]string{}
	for file, content := range o.files {
		replacement := filepath.Join(dir, fmt.Sprint(len(replacements), ".txt"))
		if err := os.WriteFile(replacement, []byte(content), 0o600); err != nil {
			return "", err
		}
		replacements[filepath.Join(o.moduleDir, file)] = replacement
	}
	overlayFile := filepath.Join(dir, "overlay.json")
	return overlayFile, writeJSON(overlayFile, map[string]any{"Replace": replacements})
}
