package command

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/examples/arena/bot"
)

func botCommand() *cobra.Command {
	var dir, url string
	cmd := &cobra.Command{
		Use:   "bot",
		Short: "Play a game that is running in another process, until it quits",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options := client.Options{Name: "bot"}
			if url == "" {
				options.Locate = func() (string, error) { return reprise.URL(dir) }
			}
			host, err := client.Connect(url, options)
			if err != nil {
				return err
			}
			defer host.Close()
			return playUntilQuit(cmd.Context(), host)
		},
	}
	cmd.Flags().StringVar(&dir, "dir", "data", "the game's data `folder`")
	cmd.Flags().StringVar(&url, "url", "", "the game's `URL`, in place of the one in its data folder")
	cmd.MarkFlagsMutuallyExclusive("dir", "url")
	return cmd
}

func playUntilQuit(ctx context.Context, host *client.Client) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	go func() {
		for _, err := range client.Subscribe(ctx, host, application.Quit, client.Now) {
			if err == nil {
				stop()
			}
		}
	}()
	return bot.Play(ctx, host)
}
