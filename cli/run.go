package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/bus/nats/embedded"
	"github.com/reprise/reprise/internal/cmdline"
)

// runFlags are the flags of every command that opens a node.
type runFlags struct {
	options reprise.Options // those that a flag sets as they are

	seed           uint64
	capture        captureFlag
	keepMiB        uint32
	metrics        string
	exitWithParent bool
	cluster        clusterFlags
	log            logFlags
}

func (f *runFlags) addTo(cmd *cobra.Command, logLevel string) {
	flags, o := cmd.Flags(), &f.options
	addDirFlag(cmd, &o.Dir)
	flags.BoolVar(&o.New, "new", false, "begin a new game, even if there is an autosave")
	flags.StringVar(&o.Load, "load", "", "begin with this `slot`, and not the autosave")
	cmd.MarkFlagsMutuallyExclusive("new", "load")
	flags.Uint64Var(&f.seed, "seed", 0, "the seed `n` of a new game (default random)")

	flags.StringVar(&o.Bus.Listen, "listen", embedded.DefaultListen, "the `address` to serve NATS on; port 0 picks a free one")
	flags.StringVar(&o.Namespace, "namespace", bus.DefaultNamespace, "the `name` that every subject starts with")
	f.cluster.addTo(cmd)

	f.capture.addTo(cmd)
	flags.BoolVar(&o.NoSync, "no-sync", false, "do not wait for the disk: faster, but a power cut can lose acknowledged inputs")
	flags.IntVar(&o.Retention.Sessions, "keep-logs", 0, "delete all but the newest `n` logs (default keep all)")
	flags.DurationVar(&o.Retention.Age, "keep-logs-for", 0, "delete logs older than this, such as 720h")
	flags.Uint32Var(&f.keepMiB, "keep-logs-mib", 0, "delete the oldest logs beyond `n` MiB in all")

	addParentFlag(cmd, &f.exitWithParent)
	flags.StringVar(&f.metrics, "metrics", "", "serve Prometheus /metrics and /debug/pprof on this loopback `address`")
	f.log.addTo(cmd, logLevel)
}

// nodeOptions checks the flags, and returns what they ask of the node.
func (f *runFlags) nodeOptions(cmd *cobra.Command) (reprise.Options, error) {
	o := f.options
	if cmd.Flags().Changed("seed") {
		o.Seed = &f.seed
	}
	o.CaptureEveryStep = f.capture.everyStep
	o.Retention.Bytes = int64(f.keepMiB) << 20
	switch {
	case o.Dir == "":
		return o, errors.New("--dir is empty: name a data folder")
	case o.Load == "" && cmd.Flags().Changed("load"):
		return o, errors.New("--load is empty: name a slot")
	case o.Retention.Sessions < 0 || o.Retention.Age < 0:
		return o, errors.New("--keep-logs and --keep-logs-for cannot be negative")
	}
	var err error
	o.Logger, err = f.log.logger(cmd)
	return o, err
}

func (p *program) runCommand() *cobra.Command {
	idle := func(ctx context.Context, _ *reprise.Node) error {
		<-ctx.Done()
		return nil
	}
	cmd := p.nodeCommand(player{use: "run", short: "Run the game as a node, to be played over NATS", play: idle}, "info")
	cmd.Long = `Run the game as a node, to be played over NATS.

It recovers the last session if that crashed, or else loads the slot "auto", or
else begins a new game. Once the first scene is ready, it writes its URL and
password to node.json in the data folder.

Ctrl-C or SIGTERM saves to "auto" and quits. A second one exits at once, and the
next start recovers the game from its log.`
	return cmd
}

func (p *program) nodeCommand(player player, logLevel string) *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   player.use,
		Short: player.short,
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return p.run(cmd, &flags, player) },
	}
	flags.addTo(cmd, logLevel)
	for _, add := range p.flags {
		add(cmd.Flags())
	}
	return cmd
}

func (p *program) run(cmd *cobra.Command, flags *runFlags, player player) error {
	listener := listen(flags.exitWithParent)
	defer listener.Stop()

	options, err := flags.nodeOptions(cmd)
	if err != nil {
		return err
	}
	options.Adapters = append(slices.Concat(options.Adapters, player.adapters), listener)
	for _, prepare := range p.prepare {
		if err := prepare(&options); err != nil {
			return err
		}
	}
	metrics, err := listenForMetrics(flags.metrics)
	if err != nil {
		return err
	}
	defer metrics.close()

	node, err := flags.cluster.open(cmd, p.game, options, listener.Asked())
	if node == nil {
		return err
	}
	metrics.serve(node, options.Logger)
	status := node.Status()
	options.Logger.Info("the game is running", "dir", options.Dir, "session", status.Session, "scenes", status.Scenes)
	return play(cmd.Context(), node, player)
}

// play lets the player have the node until either ends, and then quits the game.
func play(ctx context.Context, node *reprise.Node, player player) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		<-node.Done()
		cancel()
	}()
	playErr := player.play(ctx, node)
	if ctx.Err() != nil && errors.Is(playErr, context.Canceled) {
		playErr = nil
	}
	return cmp.Or(failed(node.Close()), playErr)
}

// failed marks an error as no fault of the command's use.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", cmdline.ErrFailed, err)
}
