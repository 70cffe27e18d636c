package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
	"github.com/reprise/reprise/launch"
)

func (p *program) dirCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dir [NAME]",
		Short: "Print the folder in which a game keeps this user's saves and logs",
		Long: `Print the folder in which a game keeps this user's saves and logs when it is
started with no command, as by a double-click. The folder need not exist yet.

NAME is a game's name, and a game's own program needs none. Without one, reprise
prints each such folder that there is, a line each.`,
		Example:           `  GAME save rm quick --dir "$(GAME dir)"`,
		Args:              cmdline.Takes(0, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dirs, err := p.userFolders(args...)
		for _, dir := range dirs {
			if cmdline.WantsJSON(cmd) {
				err = cmdline.PrintJSON(cmd.OutOrStdout(), map[string]string{"dir": dir})
			} else {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), cmdline.Text(dir))
			}
		}
		return err
	}
	return cmd
}

// userFolders returns this user's folder for the game that is named, or else for the
// program's own. The toolbox has no game, and returns those of all that have been played.
func (p *program) userFolders(name ...string) ([]string, error) {
	if p.game != nil {
		name = append(name, p.game.Name)
	}
	dir, err := launch.Dir(append(name, "any")[0])
	if err != nil {
		return nil, err
	} else if len(name) > 0 {
		return []string{dir}, nil
	}
	var dirs []string
	games := filepath.Dir(dir)
	entries, err := os.ReadDir(games)
	for _, entry := range entries {
		if dir := filepath.Join(games, entry.Name()); isFolder(dir) {
			dirs = append(dirs, dir)
		}
	}
	if len(dirs) == 0 && (err == nil || os.IsNotExist(err)) {
		err = fmt.Errorf("no game has a folder in %s yet: give a game's name", games)
	}
	return dirs, cmdline.SystemFailure(err)
}

func isFolder(path string) bool {
	stat, err := os.Stat(path)
	return err == nil && stat.IsDir()
}
