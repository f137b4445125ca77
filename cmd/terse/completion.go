package main

import (
	"io"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// completionScripts get their suggestions from the hidden complete command, so
// they always match the binary. If there is none, the shell completes file names.
var completionScripts = map[string]string{
	"bash": `_terse() {
	COMPREPLY=($(terse complete -- "${COMP_WORDS[@]:1:COMP_CWORD}"))
}
complete -o default -F _terse terse
`,
	"zsh": `_terse() {
	local -a found=(${(f)"$(terse complete -- "${(@)words[2,CURRENT]}")"})
	if (( $#found )); then compadd -a found; else _files; fi
}
compdef _terse terse
`,
	"fish": `function __terse_suggest
	set -l current (commandline -ct)
	terse complete -- (commandline -opc)[2..] "$current"
end
complete -c terse -f -n 'count (__terse_suggest) >/dev/null' -a '(__terse_suggest)'
`,
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of ${enum}."`
}

func (completionCommand) Help() string {
	return `Add one of these to the shell's start-up file:

	eval "$(terse completion bash)"
	eval "$(terse completion zsh)"
	terse completion fish | source`
}

func (c completionCommand) Run(con *console) error {
	_, err := io.WriteString(con.stdout, completionScripts[c.Shell])
	return err
}

type completeCommand struct {
	Words []string `arg:"" help:"The words so far, the last of them unfinished."`
}

func (c completeCommand) Run(con *console, parsed *kong.Context) error {
	last := len(c.Words) - 1
	var rows [][]string
	for _, word := range listSuggestions(parsed.Model.Node, c.Words[:last], c.Words[last]) {
		if word != "" && strings.HasPrefix(word, c.Words[last]) {
			rows = append(rows, []string{word})
		}
	}
	return con.printTable(rows)
}

func listSuggestions(command *kong.Node, previousWords []string, current string) (words []string) {
	for _, word := range previousWords {
		index := slices.IndexFunc(command.Children, func(child *kong.Node) bool { return child.Name == word })
		if index >= 0 {
			command = command.Children[index]
		}
	}
	for _, flag := range slices.Concat(command.AllFlags(true)...) {
		if len(previousWords) > 0 && previousWords[len(previousWords)-1] == "--"+flag.Name && !flag.IsBool() {
			return flag.EnumSlice()
		}
		words = append(words, "--"+flag.Name)
		if flag.Tag.Negatable != "" {
			words = append(words, "--no-"+flag.Name)
		}
	}
	if strings.HasPrefix(current, "-") {
		return words
	}
	return listOperands(command)
}

func listOperands(command *kong.Node) (words []string) {
	for _, child := range command.Children {
		if !child.Hidden {
			words = append(words, child.Name)
		}
	}
	for _, argument := range command.Positional {
		words = append(words, argument.EnumSlice()...)
	}
	return words
}
