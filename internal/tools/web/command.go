// Package web makes a static page of a game, and serves one. The page's scripts, in
// the folder page, keep the game's files in the browser's storage.
package web

import (
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise/internal/cmdline"
)

const defaultFolder = "web"

// Command returns the command web.
func Command() *cobra.Command {
	return cmdline.Group("web", "Make a web page of a game, and try it", buildCommand(), serveCommand())
}

func buildCommand() *cobra.Command {
	var p Page
	cmd := &cobra.Command{
		Use:   "build NAME [FOLDER]",
		Short: "Build a game for the browser, as a folder of static files",
		Long: `Build a game for the browser, as a folder of static files. FOLDER holds a main
package that calls solo.Open, and is by default the working folder.

Players' saves are kept under NAME. Keep it the same in every release, and unlike
that of any other game on the same site.`,
		Example: "  reprise web build island\n  reprise web build island ./cmd/island --title 'The Island' -o public",
		Args:    cmdline.Takes(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			p.Name, p.Source = args[0], append(args, ".")[1]
			size, err := p.Build(cmd.Context())
			if err != nil {
				return err
			}
			if cmdline.WantsJSON(cmd) {
				return cmdline.PrintJSON(cmd.OutOrStdout(), map[string]any{"dir": p.Dir, "bytes": size})
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote a page of %s in %s. Any static host can serve it. To try it here, run:\n\n  %s web serve %s\n",
				cmdline.Size(size), cmdline.Text(p.Dir), cmdline.Text(os.Args[0]), cmdline.Text(p.Dir))
			return err
		},
	}
	cmd.Flags().StringVarP(&p.Dir, "output", "o", defaultFolder, "the `folder` to write")
	cmd.Flags().StringVar(&p.Title, "title", "", "the page's title (default NAME)")
	cmd.Flags().StringVar(&p.LinkerFlags, "ldflags", "", "more `flags` for the Go linker")
	cmd.Flags().StringSliceVar(&p.Own, "own", nil, "a `module` of your own, which needs no licence")
	return cmd
}

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "serve [FOLDER]",
		Short:   "Serve a game's page on this computer",
		Example: "  reprise web serve\n  reprise web serve public --listen 127.0.0.1:9000",
		Args:    cmdline.Takes(0, 1),
	}
	address := cmd.Flags().String("listen", "127.0.0.1:8080", "the `address` to serve on; a browser keeps other saves for each")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		handler, err := Handler(append(args, defaultFolder)[0])
		if err != nil {
			return err
		}
		listener, err := net.Listen("tcp", *address)
		if err != nil {
			return errors.Join(err, errors.New("choose another address with --listen"))
		}
		fmt.Fprintf(cmd.OutOrStdout(), "http://%s/\n", listener.Addr())
		return serve(cmd.Context(), listener, handler)
	}
	return cmd
}
