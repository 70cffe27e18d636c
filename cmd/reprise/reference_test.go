package main

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/cli"
	"github.com/reprise/reprise/lifecycle"
)

var rewrite = flag.Bool("rewrite", false, "write the reference in docs/commands.md")

const (
	referencePath = "../../docs/commands.md"
	marker        = "<!-- The rest is written by: go test ./cmd/reprise -rewrite -->\n"
)

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	page, err := os.ReadFile(referencePath)
	require.NoError(t, err)
	intro, _, found := strings.Cut(string(page), marker)
	require.True(t, found)
	want := intro + marker + reference(t)
	if *rewrite {
		require.NoError(t, os.WriteFile(referencePath, []byte(want), 0o600))
		return
	}
	require.Equal(t, want, string(page), "run: go test ./cmd/reprise -rewrite")
}

// reference describes every command once, under the name of the toolbox if that has it.
func reference(t *testing.T) string {
	toolbox := cli.Command(nil, extras())
	game := cli.Command(&lifecycle.Game{Name: "GAME", Guests: []*lifecycle.Game{{Name: "guest"}}})
	game.Use = "GAME"

	var commands []*cobra.Command
	inToolbox := map[string]bool{}
	for _, cmd := range below(toolbox) {
		inToolbox[strings.TrimPrefix(cmd.CommandPath(), toolbox.Name())] = true
	}
	for _, cmd := range below(game) {
		if !inToolbox[strings.TrimPrefix(cmd.CommandPath(), game.Name())] {
			commands = append(commands, cmd)
		}
	}
	commands = append(commands, below(toolbox)...)

	var index, sections strings.Builder
	index.WriteString("\n## Index\n\n| command | what it does |\n|---|---|\n")
	for _, cmd := range commands {
		require.NotEmpty(t, cmd.Short, cmd.CommandPath())
		anchor := strings.ToLower(strings.ReplaceAll(cmd.CommandPath(), " ", "-"))
		fmt.Fprintf(&index, "| [`%s`](#%s) | %s |\n", cmd.CommandPath(), anchor, cell(cmd.Short))
		describe(&sections, cmd)
	}
	return index.String() + sections.String()
}

// below lists the visible commands under one, depth first.
func below(parent *cobra.Command) (commands []*cobra.Command) {
	for _, cmd := range parent.Commands() {
		if !cmd.Hidden {
			commands = append(append(commands, cmd), below(cmd)...)
		}
	}
	return commands
}

func describe(page *strings.Builder, cmd *cobra.Command) {
	fmt.Fprintf(page, "\n## %s\n\n", cmd.CommandPath())
	if !cmd.HasSubCommands() {
		fmt.Fprintf(page, "    %s\n\n", strings.TrimSuffix(cmd.UseLine(), " [flags]"))
	}
	// Help indents a listing by two spaces, and Markdown needs four.
	text := strings.ReplaceAll(cmd.Long, "\n  ", "\n    ")
	if text == "" {
		text = cmd.Short + "."
	}
	fmt.Fprintln(page, text)
	if cmd.LocalFlags().HasAvailableFlags() {
		page.WriteString("\n| flag | default | meaning |\n|---|---|---|\n")
	}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		value, usage := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + strings.ToUpper(value))
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		byDefault := ""
		if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, f.DefValue) {
			byDefault = "`" + f.DefValue + "`"
		}
		fmt.Fprintf(page, "| `%s` | %s | %s |\n", cell(name), byDefault, cell(usage))
	})
}

var cell = strings.NewReplacer("|", `\|`, "\n", " ").Replace
