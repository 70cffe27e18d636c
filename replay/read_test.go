package replay_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/layout"
	cave "github.com/reprise/reprise/internal/testkit/replaytest"
	"github.com/reprise/reprise/replay"
)

func TestEachFilterPicksItsMessages(t *testing.T) {
	dir, seqs := record(t, sound, cave.By(cave.Hit, 1), cave.By(cave.Hit, 0), cave.By(cave.Loot, 1))
	log := cave.Open(t, dir)
	for want, f := range map[string]replay.Filter{
		"[hit hurt cried hit loot found]": {Subjects: []string{"app.cave.*"}},
		"[hurt found]":                    {Subjects: []string{"cave.hurt", "*.*.found"}},
		"[hit hit loot]":                  {Inputs: true, Subjects: []string{">"}},
		"[hurt cried found]":              {Source: "host", Kind: bus.KindEvent},
		"[hurt cried]":                    {ID: cave.TrollID},
		"[hit]":                           {Refused: true, Text: "A MISS"},
		"[hurt cried loot]":               {Except: []string{"cave.hit", "app.*.found"}},
		"[found]":                         {Text: "ITEM-0"},
		"[cried hit]":                     {From: seqs[0] + 2, To: seqs[1]},
		"[hit hurt cried hit loot]":       {Source: "owner,host", Except: []string{"cave.found"}},
		"[]":                              {Source: "player"},
	} {
		if f.From == 0 {
			f.From, f.To = seqs[0], seqs[2]+1
		}
		verbs := []string{}
		for m, err := range log.Messages(t.Context(), f) {
			require.NoError(t, err)
			verbs = append(verbs, m.Topic[len("cave."):])
		}
		assert.Equal(t, want, fmt.Sprint(verbs))
	}
}

func TestPatternsThatCanMatchNothingAreRefused(t *testing.T) {
	dir, _ := record(t, sound)
	log := cave.Open(t, dir)
	check := func(f replay.Filter) error {
		for _, err := range log.Messages(t.Context(), f) {
			return err
		}
		return nil
	}
	for _, good := range []string{">", "app.>", "app.a.b", "a.b", "a.>", "*.*.*", "app.*.b", "*.a.>"} {
		assert.NoError(t, check(replay.Filter{Subjects: []string{good}}), good)
	}
	for _, bad := range []string{"", "a", "a.b.c", "app.a.b.c", "app.>.b", "app.a.b*", "app..b"} {
		assert.Error(t, check(replay.Filter{Subjects: []string{bad}}), bad)
		assert.Error(t, check(replay.Filter{Except: []string{bad}}), bad)
	}
}

func TestWhyFollowsCausesAndEffectsAcrossSteps(t *testing.T) {
	dir := t.TempDir()
	node := cave.Start(t, sound, dir)
	hit := cave.Play(t, node, cave.By(cave.Hit, 1))[0]
	require.NoError(t, node.Send(cave.Do(cave.Slow)))
	walk := cave.Play(t, node, cave.By(cave.Hit, 1), cave.By(cave.Walk, 1))[1]
	require.NoError(t, node.Close())
	log := cave.Open(t, dir)

	tree := func(seq uint64) (text string) {
		chain, err := log.Why(t.Context(), seq, 0)
		require.NoError(t, err)
		for _, m := range chain.Causes {
			text += fmt.Sprint(m.Seq, " ")
		}
		text += fmt.Sprintf("[%d]", chain.Message.Seq)
		for _, e := range chain.Effects {
			text += fmt.Sprintf(" %d:%d", e.Depth, e.Message.Seq)
		}
		return text
	}
	assert.Equal(t, fmt.Sprintf("[%d] 1:%d 2:%d", hit, hit+1, hit+2), tree(hit))
	assert.Equal(t, fmt.Sprintf("%d %d [%d]", hit, hit+1, hit+2), tree(hit+2))
	slow, answer := hit+3, walk+1
	assert.Equal(t, fmt.Sprintf("[%d] 1:%d", slow, answer), tree(slow))
	assert.Equal(t, fmt.Sprintf("%d [%d]", slow, answer), tree(answer))

	near, err := log.Why(t.Context(), slow, 1)
	require.NoError(t, err)
	assert.Empty(t, near.Effects)
	assert.Equal(t, walk-1, near.Searched)
}

func TestWhyCutsALongListOfEffectsShort(t *testing.T) {
	dir, seqs := record(t, sound, cave.By(cave.Loot, 2500))
	chain, err := cave.Open(t, dir).Why(t.Context(), seqs[0], 0)
	require.NoError(t, err)
	assert.True(t, chain.MoreEffects)
	assert.Len(t, chain.Effects, 2000)
}

func TestTwoLogsPartAtTheirFirstDifferentMessage(t *testing.T) {
	one, seqs := record(t, sound, cave.By(cave.Walk, 1), cave.By(cave.Hit, 2))
	same, _ := record(t, sound, cave.By(cave.Walk, 1), cave.By(cave.Hit, 2))
	other, _ := record(t, sound, cave.By(cave.Walk, 1), cave.By(cave.Hit, 3))

	parting, err := replay.DiffLogs(t.Context(), cave.Open(t, one), cave.Open(t, same))
	require.NoError(t, err)
	assert.Nil(t, parting)

	parting, err = replay.DiffLogs(t.Context(), cave.Open(t, one), cave.Open(t, other))
	require.NoError(t, err)
	assert.Equal(t, seqs[1], parting.Seq)
	assert.Regexp(t, `\.n +first 2 +second 3`, parting.String())
}

func TestFollowYieldsEachMessageOnceUntilTheGameQuits(t *testing.T) {
	dir := t.TempDir()
	node := cave.Start(t, sound, dir)
	waits, next := 0, uint64(1)
	idle := func() {
		if waits++; waits < 4 {
			cave.Play(t, node, cave.By(cave.Hit, 1))
		} else {
			require.NoError(t, node.Close())
		}
	}
	for m, err := range cave.Open(t, dir).Follow(t.Context(), replay.Filter{}, idle) {
		require.NoError(t, err)
		require.Equal(t, next, m.Seq)
		next++
	}
	assert.GreaterOrEqual(t, waits, 4)
	assert.Equal(t, cave.Open(t, dir).Info().LastSeq, next-1)
}

func TestFollowAndBlameGoOnThroughRollovers(t *testing.T) {
	dir, _ := record(t, sound, walks(40)...)
	rolled := cave.Rerecord(t, sound, dir, cave.Cadence{Capture: 1, Keyframe: 10, Block: 1, MaxSize: 1})
	paths, err := layout.FindLogs(rolled)
	require.NoError(t, err)
	require.Greater(t, len(paths), 3)

	next := uint64(1)
	for m, err := range cave.Open(t, paths[0]).Follow(t.Context(), replay.Filter{}, func() {}) {
		require.NoError(t, err)
		require.Equal(t, next, m.Seq)
		next++
	}
	assert.Equal(t, cave.Open(t, dir).Info().LastSeq, next-1)
	o := replay.BlameOptions{ID: cave.HeroID}
	assert.Equal(t, brief(blame(t, dir, o)), brief(blame(t, rolled, o)))
	for _, path := range paths {
		assert.True(t, verify(t, sound, path, replay.VerifyOptions{}).OK)
	}
}

func TestTwoLogsPartWhereAnotherSenderActed(t *testing.T) {
	ask := func(user string) (*replay.Log, uint64) {
		g := gametest.Start(t, sound)
		seq := g.AsPlayer(user).Submit(bus.Message{Topic: cave.Look.Topic()}).Reply().Seq
		g.Crash()
		return cave.Open(t, g.Dir()), seq
	}
	one, seq := ask("ada")
	other, _ := ask("bob")
	parting, err := replay.DiffLogs(t.Context(), one, other)
	require.NoError(t, err)
	require.NotNil(t, parting)
	assert.Equal(t, seq, parting.Seq)
	assert.Regexp(t, `^the logs part (?s:.*)source +first "player:ada" +second "player:bob"$`, fmt.Sprint(parting))
}
