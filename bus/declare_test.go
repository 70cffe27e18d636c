package bus_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/state"
)

// echo is a Caller that answers with the question, and keeps what it was sent.
type echo []bus.Message

func (e *echo) Call(_ context.Context, m bus.Message) (bus.Reply, error) {
	*e = append(*e, m)
	return bus.Reply{Data: m.Data}, nil
}

func TestHandlesMakeTheirMessages(t *testing.T) {
	box := state.IDFor("box")
	dealt := bus.NewEvent[int]("card", "dealt", bus.ForPlayers)
	var sent echo
	require.NoError(t, dealt.For("ann").To(box).Publish(t.Context(), &sent, 1))
	require.NoError(t, dealt.Publish(t.Context(), &sent, 2))
	require.NoError(t, bus.NewEvent[int]("deck", "shuffled", bus.Open).Publish(t.Context(), &sent, 3))
	require.NoError(t, bus.NewCommand[bus.None]("card", "draw", bus.ForPlayers).To(box).Call(t.Context(), &sent, bus.None{}))
	answer, err := bus.NewQuery[int, float64]("card", "get").Call(t.Context(), &sent, 5)
	require.NoError(t, err)

	assert.Equal(t, 5.0, answer)
	assert.Equal(t, echo{
		{Kind: bus.KindEvent, Topic: "card.dealt", To: box, Audience: "ann", Data: []byte("1")},
		{Kind: bus.KindEvent, Topic: "card.dealt", Audience: bus.Everyone, Data: []byte("2")},
		{Kind: bus.KindEvent, Topic: "deck.shuffled", Data: []byte("3")},
		{Kind: bus.KindCommand, Topic: "card.draw", To: box, Data: []byte("{}")},
		{Kind: bus.KindQuery, Topic: "card.get", Data: []byte("5")},
	}, sent)
}

func TestNamesThatCannotBeTokensAreRefused(t *testing.T) {
	for _, name := range []string{"Main Menu", "a.b", "*", ">", "", "é", "a\r\n", strings.Repeat("x", bus.MaxName+1)} {
		var sent echo
		err := bus.NewCommand[int](name, "open").Call(t.Context(), &sent, 1)
		assert.ErrorContains(t, err, fmt.Sprintf("domain %q is not a valid name", name))
		err = bus.NewEvent[int]("menu", name).Publish(t.Context(), &sent, 1)
		assert.ErrorContains(t, err, fmt.Sprintf("verb %q is not a valid name", name))
		assert.ErrorIs(t, valid.Topic("menu."+name), bus.ErrBadPayload)
		assert.Empty(t, sent)
	}
	assert.NoError(t, valid.Topic("Main_menu-2."+strings.Repeat("x", bus.MaxName)))
}

func TestErrorKeepsItsCodeAndFitsAHeader(t *testing.T) {
	assert.Nil(t, bus.AsError(nil))
	assert.Equal(t, &bus.Error{Code: 409, Text: "a wall"}, bus.AsError(errors.New("a wall")))
	assert.Equal(t, &bus.Error{Code: 404, Text: "move: no handler"}, bus.AsError(fmt.Errorf("move: %w", bus.ErrNoHandler)))

	long := bus.ErrFailed.Withf("x%s", strings.Repeat("é", 5000))
	assert.ErrorIs(t, long, bus.ErrFailed)
	assert.NotErrorIs(t, long, bus.ErrRefused)
	assert.Less(t, len(long.Text), 2100)
	assert.True(t, utf8.ValidString(long.Text))
}

func TestRepliesOfAStep(t *testing.T) {
	answer := func(cause uint64) bus.Message {
		return bus.Message{Kind: bus.KindAnswer, Cause: cause, Data: []byte("1")}
	}
	for name, c := range map[string]struct {
		messages []bus.Message
		want     []bus.Reply
	}{
		"done":               {[]bus.Message{{Seq: 5}}, []bus.Reply{{Seq: 5}}},
		"refused":            {[]bus.Message{{Seq: 5, Err: bus.ErrRefused}}, []bus.Reply{{Seq: 5, Err: bus.ErrRefused}}},
		"deferred":           {[]bus.Message{{Seq: 5, Deferred: true}}, nil},
		"after a sub-query":  {[]bus.Message{{Seq: 5}, {Seq: 6}, answer(6), answer(5)}, []bus.Reply{{Seq: 5, Data: []byte("1")}}},
		"settles an old one": {[]bus.Message{{Seq: 5}, answer(2)}, []bus.Reply{{Seq: 2, Data: []byte("1")}, {Seq: 5}}},
	} {
		assert.Equal(t, c.want, slices.Collect((&bus.Step{Messages: c.messages}).Replies()), name)
	}
}

func Example() {
	type Point struct {
		X int `json:"x"`
		Y int `json:"y"`
	}
	moved := bus.NewEvent[Point]("player", "moved")

	m, _ := moved.Message(Point{X: 3, Y: 4})
	fmt.Println(m.Kind, m.Topic, string(m.Data))
	fmt.Println(moved.Payload(m))
	// Output:
	// event player.moved {"x":3,"y":4}
	// {3 4} <nil>
}
