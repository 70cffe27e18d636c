package main

import (
	"context"

	"go.uber.org/fx"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bench/horde"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

const services = 10_000

var bootRows = []row{
	{"boot", "Register, start and stop 10,000 components", milliseconds, 5, func(*trial) []side {
		plans := entries(services)
		return []side{
			booting("Reprise", plans, bootNode),
			booting("uber fx, hooks appended by one function", plans, bootHooks),
		}
	}},
}

// service is a component that counts its starts and stops.
type service struct {
	horde.Monster
	tally *tally `reprise:"transient"`
}

type tally struct{ started, stopped int }

// Start is a hook.
func (s *service) Start(*lifecycle.Context) error { s.tally.started++; return nil }

// Destroy is a hook.
func (s *service) Destroy(*lifecycle.Context) error { s.tally.stopped++; return nil }

func booting(name string, plans []entry, boot func(dir string, plans []entry, count *tally)) side {
	return peer(name, func(t *trial) float64 {
		dir, count := t.dir(), tally{}
		took := timed(func() { boot(dir, plans, &count) })
		expect("starts and stops", count, tally{len(plans), len(plans)})
		return millis(took)
	})
}

// serviceGame's components are logged but not saved, since a save is the work of other rows.
func serviceGame(plans []entry, count *tally) *lifecycle.Game {
	return &lifecycle.Game{
		Name:  "services",
		Types: []lifecycle.Type{lifecycle.Define[service]("service", lifecycle.Unsaved())},
		Setup: func(ctx *lifecycle.Context) error {
			for _, p := range plans {
				lifecycle.Register(ctx, p.ID, &service{p.Monster, count})
			}
			return nil
		},
	}
}

func bootNode(dir string, plans []entry, count *tally) {
	check(must(reprise.Open(serviceGame(plans, count), reprise.Options{Dir: dir})).Close())
}

func bootBare(dir string, plans []entry, count *tally) {
	bootMachine(dir, serviceGame(plans, count)).settle(must(lifecycle.Quit.Message(bus.None{})))
}

// bootParts tells the lifecycle's share of the boot row from the node's.
func bootParts(t *trial) (findings []finding) {
	for _, part := range []side{
		booting("The `boot` row's work on a bare machine, with no log and no server", entries(services), bootBare),
		booting("Opening and closing a node with no components", nil, bootNode),
	} {
		samples := make([]float64, t.rounds())
		for i := range samples {
			samples[i] = part.sample(t)
		}
		findings = append(findings, finding{What: part.name, Value: median(samples), Unit: " ms"})
	}
	return findings
}

func bootHooks(_ string, plans []entry, count *tally) {
	app := fx.New(fx.NopLogger, fx.Invoke(func(l fx.Lifecycle) {
		for _, p := range plans {
			s := &service{p.Monster, count}
			l.Append(fx.Hook{
				OnStart: func(context.Context) error { return s.Start(nil) },
				OnStop:  func(context.Context) error { return s.Destroy(nil) },
			})
		}
	}))
	check(app.Start(context.Background()))
	check(app.Stop(context.Background()))
}
