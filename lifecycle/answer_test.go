package lifecycle_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

func TestAnErrorInTakingAnAnswerIsLoggedWithIt(t *testing.T) {
	type oracle struct{}
	consult, foretell := bus.NewCommand[bus.None]("oracle", "consult"), bus.NewQuery[bus.None, int]("oracle", "foretell")
	g := gametest.Start(t, &lifecycle.Game{
		Name: "oracle",
		Types: []lifecycle.Type{lifecycle.Define[oracle]("oracle",
			lifecycle.Handle(consult, func(_ *oracle, ctx *lifecycle.Context, _ bus.None) error {
				foretell.Request(ctx, bus.None{})
				return nil
			}),
			lifecycle.Answer(foretell, func(*oracle, *lifecycle.Context, bus.None) (int, error) { return 13, nil }),
			lifecycle.OnAnswer(foretell, func(*oracle, *lifecycle.Context, int, error) error { return errors.New("unlucky") }))},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("oracle"), &oracle{})
			return nil
		},
	})
	gametest.Send(g, consult, bus.None{})
	messages := g.Messages()
	answer := messages[slices.IndexFunc(messages, func(m bus.Message) bool { return m.Kind == bus.KindAnswer && m.Topic == foretell.Topic() })]
	require.NotNil(t, answer.Err)
	require.Equal(t, "unlucky 13", answer.Err.Text+" "+string(answer.Data))
}
