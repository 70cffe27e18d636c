package application

import (
	"context"
	"fmt"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

var (
	// Quit says that the application is about to end. Once every listener has
	// heard it, the game is saved and torn down.
	Quit = bus.NewEvent[About](Domain, "quit", bus.Open)
	// Joined says that the platform has started. It is raised at boot. A game with
	// platform hooks raises it again after a recovery.
	Joined = bus.NewEvent[bus.None](Domain, "joined")
)

// RaiseQuit raises [Quit] from inside the game.
func RaiseQuit(ctx bus.Context) { Quit.Raise(ctx, About{subjectApplication}) }

// PublishQuit raises [Quit] from outside the game, and waits for its step.
func PublishQuit(ctx context.Context, game bus.Caller) error {
	return Quit.Publish(ctx, game, About{subjectApplication})
}

// coordinator starts the platform, and has the last word on focus and quit.
type coordinator struct {
	Mixer mixer
	run
}

// run tells one start of the platform from the next, since a recovery begins another.
type run struct {
	Recoveries int `cbor:",omitempty"`
}

// stage is one effect in the platform's start-up.
type stage struct {
	name string
	run  func(context.Context) error
}

func (h Hooks) stages() []stage {
	return []stage{
		{"register-platform", h.RegisterPlatform},
		{"run-platform", h.RunPlatform},
		{"present", h.Present},
		{"create-handler", h.CreateHandler},
		{"create-adapter", h.CreateAdapter},
		{"join", h.Join},
	}
}

func defineCoordinator(hooks Hooks) lifecycle.Type {
	options := []lifecycle.Option{
		lifecycle.Unsaved(),
		lifecycle.Required(),
		lifecycle.Priority(last),
		lifecycle.Raises(Joined),
		lifecycle.On(Quit, func(_ *coordinator, ctx *lifecycle.Context, _ About) error {
			lifecycle.Quit.Send(ctx, bus.None{})
			return nil
		}),
	}
	if hooks.Focus != nil {
		options = append(options, lifecycle.On(Changed, func(_ *coordinator, ctx *lifecycle.Context, c Change) error {
			return hooks.Focus(ctx, c.HasFocus)
		}))
	}
	if hooks.Volume != nil {
		options = append(options, volumeHandlers(hooks)...)
	}
	begin, results := chain(hooks, hooks.stages())
	options = append(options, lifecycle.When(lifecycle.SystemsReady, func(c *coordinator, ctx *lifecycle.Context) error {
		begin(ctx, c.run)
		return nil
	}))
	options = append(options, lifecycle.On(lifecycle.Recovered, func(c *coordinator, ctx *lifecycle.Context, how lifecycle.Recovery) error {
		if v, ok := volumeRef.Get(ctx); ok && hooks.Volume != nil {
			VolumeChanged.To(ctx.Self()).Raise(ctx, v.Levels)
		}
		if results != nil && !how.Restarted { // this process has a platform to start
			c.Recoveries++
			begin(ctx, c.run)
		}
		return nil
	}))
	return lifecycle.Define[coordinator]("application-coordinator", append(options, results...)...)
}

// chain returns what begins the stages, and the handlers by which each one's
// result begins the next. [Joined] follows the last.
func chain(hooks Hooks, stages []stage) (begin func(*lifecycle.Context, run), results []lifecycle.Option) {
	if len(stages) == 0 {
		return func(ctx *lifecycle.Context, _ run) { Joined.Raise(ctx, bus.None{}) }, nil
	}
	s := stages[0]
	next, results := chain(hooks, stages[1:])
	if s.run == nil {
		return next, results
	}
	task := effect("application-"+s.name, hooks.Deadline, func(ctx context.Context, r run) (run, error) { return r, s.run(ctx) })
	done := lifecycle.OnDone(task, func(c *coordinator, ctx *lifecycle.Context, r run, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		if r == c.run {
			next(ctx, r)
		}
		return nil
	})
	return func(ctx *lifecycle.Context, r run) { task.Start(ctx, r) }, append(results, done)
}
