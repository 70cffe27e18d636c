package released

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// The meadow has each kind of value that later formats store in another way.
type (
	plant uint8
	plot  struct {
		Plant  plant
		Height int
	}
	// Keeper is embedded by a pointer, which needs an exported name.
	Keeper struct{ Name string }
	meadow struct {
		*Keeper
		Plots      []plot
		Best, Also *plot
		Seeds      []plant
		Mown       time.Time
		Total      int
	}
)

var plants = []string{"grass", "clover", "poppy"}

func (p plant) MarshalText() ([]byte, error) { return []byte(plants[p]), nil }

func (p *plant) UnmarshalText(text []byte) error {
	if !slices.Contains(plants, string(text)) {
		return fmt.Errorf("%q is no plant", text)
	}
	*p = plant(slices.Index(plants, string(text)))
	return nil
}

var (
	sow    = bus.NewCommand[int]("meadow", "sow")
	survey = lifecycle.NewTask("measure", func(_ context.Context, plots []plot) (total int, _ error) {
		for _, p := range plots {
			total += p.Height
		}
		return total, nil
	})
)

func (m *meadow) sow(ctx *lifecycle.Context, at int) error {
	m.Plots[at] = plot{plant(1 + at%2), at}
	m.Best = &plot{Height: at}
	m.Also, m.Seeds = m.Best, append(m.Seeds, m.Plots[at].Plant)
	m.Mown = time.Date(2026, 6, at, 0, 0, 0, 0, time.FixedZone("CEST", 7200))
	survey.Start(ctx, m.Plots)
	return nil
}

var meadowGame = &lifecycle.Game{
	Name: "meadow",
	Types: []lifecycle.Type{lifecycle.Define[meadow]("meadow",
		lifecycle.Handle(sow, (*meadow).sow),
		lifecycle.OnDone(survey, func(m *meadow, _ *lifecycle.Context, total int, err error) error { m.Total = total; return err }),
	)},
	Setup: func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("meadow"), &meadow{Keeper: &Keeper{"keeper"}, Plots: make([]plot, 40)})
		return nil
	},
}
