package node

import (
	"math/rand/v2"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/session"
)

// Start puts a node behind a public face, and returns once its first scene is
// ready. The node leaves its home when its session is over, or could not start.
func (n *Node) Start(public faced) error {
	public.face().node = n
	keeper := logfile.NewKeeper(n.Home.Logs, n.Options.Retention, n.pruned)
	plan, err := n.plan(keeper)
	if err == nil {
		err = plan.Doomed
	}
	if err != nil {
		n.Home.Leave()
		return err
	}
	if err = n.Network.Listen(); err == nil {
		n.Live, err = session.NewLive(plan, session.Surroundings{Adapters: n.Options.Adapters, NewLog: func() { n.prune(keeper) }, Ended: n.ended})
	}
	if err != nil {
		n.ended(err)
		return err
	}
	public.face().knowing = n.Live.Knowing
	if err = n.Network.Serve(n.Live); err == nil {
		err = n.Live.Boot(plan.First)
	}
	if err == nil {
		err = n.Network.Started()
	}
	if err != nil {
		n.Live.Stop(err)
		return n.Live.Wait() // which is nil if the game has quit in order already
	}
	return nil
}

// plan works out how the node's session begins, and recovers the game if it crashed.
func (n *Node) plan(keeper *logfile.Keeper) (*session.Plan, error) {
	o := &n.Options
	c := session.Config{
		Game:    n.Game,
		Boot:    machine.BootOptions{Seed: rand.Uint64() >> 11, Date: time.Now(), New: o.New, Load: o.Load, Strict: o.Strict}, // such a seed survives any JSON reader
		Machine: machine.Options{EngineTicks: o.EngineTicks, OnPanic: session.LogPanics(o.Logger)},
		Logs:    n.Home.Logs, Log: logfile.Options{NoSync: o.NoSync, Keeper: keeper, Disk: n.Home.Disk}, Heard: func(*bus.Step) bool { return false },
		Store: n.Home.Store, Backups: n.Home.Backups, CaptureEveryStep: o.CaptureEveryStep, Logger: o.Logger,
	}
	if o.Seed != nil {
		c.Boot.Seed = *o.Seed
	}
	n.Network.Prepare(&c)
	return session.NewPlan(c)
}

func (n *Node) ended(err error) {
	n.Network.Close(err == nil)
	n.Home.Leave()
}

func (n *Node) prune(keeper *logfile.Keeper) {
	if keeper.Prune(); keeper != nil {
		n.pruned(nil, n.Network.Prune())
	}
}

func (n *Node) pruned(removed []string, err error) {
	if err != nil {
		n.Options.Logger.Warn("could not remove old logs", "error", err)
	} else if len(removed) > 0 {
		n.Options.Logger.Info("removed old logs", "count", len(removed))
	}
}
