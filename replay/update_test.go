package replay_test

import (
	"errors"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	cave "github.com/reprise/reprise/internal/testkit/replaytest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
)

// oldLog returns the folder of a session of the first release, which is long enough for several segments.
func oldLog(t *testing.T) string {
	dir := t.TempDir()
	g := gametest.Start(t, firstRelease(), gametest.Dir(dir), gametest.Seed(1))
	for i := range 90 {
		if i%10 == 5 {
			g.Hold("roll")
		}
		gametest.Send(g, strikeV1, blowV1{Dmg: i + 1, Ground: uint8(i % 3), Taunt: "ha"})
		gametest.Send(g, earn.To(knightID), 7)
		gametest.Ask(g, lookV1, bus.None{})
		g.Advance(time.Duration(i%5) * time.Second)
		switch g.Release("roll"); i {
		case 20, 60:
			g.LoadScene("attic")
		case 30:
			g.Save("one")
		case 40:
			g.LoadScene("cellar")
		case 50:
			g.Load("one")
		}
	}
	g.Quit()
	return dir
}

// firstOf returns the seq of a log's first message with a topic.
func firstOf(t *testing.T, dir, topic string) uint64 {
	for step, err := range cave.Open(t, dir).Steps(0) {
		require.NoError(t, err)
		if i := slices.IndexFunc(step.Messages, func(m bus.Message) bool { return m.Topic == topic }); i >= 0 {
			return step.Messages[i].Seq
		}
	}
	require.FailNow(t, "the log has no "+topic)
	return 0
}

func harmlessUpdates() map[string]*lifecycle.Game {
	if testing.Short() {
		return map[string]*lifecycle.Game{"renamed": renamed{}.game()}
	}
	return map[string]*lifecycle.Game{"renamed": renamed{}.game(), "converted": converted(toTenths, toImpact), "split": split{}.game()}
}

func TestAnOldLogVerifiesAcrossHarmlessChanges(t *testing.T) {
	dir := oldLog(t)
	paths := []string{dir}
	for _, c := range []cave.Cadence{{}, {Capture: 1, Keyframe: 1}, {Capture: 4, Keyframe: 7}} {
		if testing.Short() && c.Keyframe == 1 {
			continue
		}
		paths = append(paths, cave.Rerecord(t, firstRelease(), dir, c))
	}
	for name, game := range harmlessUpdates() {
		t.Run(name, func(t *testing.T) {
			for i, path := range paths {
				result := verify(t, game, path, replay.VerifyOptions{Deep: true})
				require.True(t, result.OK, "log %d: %v", i, result)
			}
			gametest.VerifyLogs(t, game, dir)
		})
	}
}

func TestAnOldLogIsRunFromItsStartOnlyIfANewComponentIsNeeded(t *testing.T) {
	dir := cave.Rerecord(t, firstRelease(), oldLog(t), cave.Cadence{Capture: 3, Keyframe: 10})
	segmentsRun := func(game *lifecycle.Game) (n int) {
		o := replay.VerifyOptions{Workers: 1, Progress: func(_, _ uint64) { n++ }}
		require.True(t, verify(t, game, dir, o).OK)
		return n
	}
	segments := segmentsRun(firstRelease())
	require.Greater(t, segments, 2)
	assert.Equal(t, segments, segmentsRun(split{}.game()))
	assert.Equal(t, segments, segmentsRun(converted(toTenths, toImpact)))
	assert.Equal(t, segments, segmentsRun(renamed{unwatched: true}.game()))
	assert.Less(t, segmentsRun(renamed{}.game()), segments)
}

func TestAPlayerGoesFromAnyKeyframeOfAnOldLog(t *testing.T) {
	log := cave.Open(t, cave.Rerecord(t, firstRelease(), oldLog(t), cave.Cadence{Capture: 2, Keyframe: 11}))
	first, err := replay.NewPlayer(firstRelease(), log)
	require.NoError(t, err)
	defer first.Close()
	for name, game := range harmlessUpdates() {
		t.Run(name, func(t *testing.T) {
			player, err := replay.NewPlayer(game, log)
			require.NoError(t, err)
			defer player.Close()
			for _, mark := range slices.Backward(log.Keyframes()[1:]) {
				seq := min(mark.Seq+25, log.Info().LastSeq-10)
				require.NoError(t, player.Seek(t.Context(), seq))
				require.NoError(t, first.Seek(t.Context(), seq))
				want, refusal := lookV1.Call(t.Context(), first, bus.None{})
				if refusal != nil { // it is loading
					continue
				}
				got, err := bus.NewQuery[bus.None, sight]("knight", "look").Call(t.Context(), player, bus.None{})
				require.NoError(t, err)
				require.Equal(t, want.HP, got.Health)
			}
			slot, err := player.Fork("before")
			require.NoError(t, err)
			assert.Equal(t, game.Version, slot.Meta.GameVersion)
		})
	}
}

func TestARealChangeDivergesAtItsFirstMessageInPresentNames(t *testing.T) {
	dir := oldLog(t)
	strike, earning := firstOf(t, dir, strikeV1.Topic()), firstOf(t, dir, earn.Topic())
	for name, c := range map[string]struct {
		game   *lifecycle.Game
		seq    uint64
		report string
	}{
		"a rule that shows in state":    {renamed{armour: 2}.game(), strike, `(?s)app.paladin.smite from.*paladin \w{8}… +\.Health +recorded 999 +replayed 1001\n  recorded with`},
		"a rule that shows in an event": {renamed{louder: 2}.game(), strike + 1, `in event app.paladin.smitten .*\n  message +\.damage +recorded 1 +replayed 3\n  recorded with`},
		"a migration that miscalculates": {converted(func(k knightV1) (knightV2, error) {
			k.Gold *= 2
			return toTenths(k)
		}, toImpact), earning, `\.Gold +recorded 14 +replayed 7`},
		"a migration that forgets a field": {converted(func(k knightV1) (knightV2, error) {
			k.HP = 0
			return toTenths(k)
		}, toImpact), 0, `\.Tenths +recorded 0 +replayed 10000`},
		"a migration that fails": {converted(func(knightV1) (knightV2, error) { panic("no") }, toImpact), 0, `cannot read the recorded state: knight .*no`},
		"a conversion that miscalculates": {converted(toTenths, func(b blowV1) (impact, error) {
			b.Dmg++
			return toImpact(b)
		}), strike + 1, `\.Force.Tenths +recorded 20 +replayed 10`},
		"a conversion that forgets a member": {converted(toTenths, func(b blowV1) (impact, error) {
			b.Taunt = ""
			return toImpact(b)
		}), strike + 1, `\.Cry +recorded "" +replayed "ha"`},
		"a conversion that fails":       {converted(toTenths, func(blowV1) (impact, error) { return impact{}, errors.New("no") }), strike + 1, `knight.struck`},
		"a split that miscalculates":    {split{tax: 1}.game(), earning, `pouch \w{8}… +\.Coins +recorded 6 +replayed 7`},
		"a split that forgets the gold": {split{noPouch: true, noReassign: true}.game(), earning, `pouch \w{8}…`},
	} {
		t.Run(name, func(t *testing.T) {
			d := diverged(t, c.game, dir, replay.VerifyOptions{})
			if c.seq == 0 { // at the first capture that has the knight
				assert.Less(t, d.Seq, strike, "%v", d)
			} else {
				assert.Equal(t, c.seq, d.Seq, "%v", d)
			}
			assert.Regexp(t, c.report, d.Error())
		})
	}

	d := diverged(t, renamed{mending: 2}.game(), cave.Rerecord(t, firstRelease(), dir, cave.Cadence{}), replay.VerifyOptions{})
	assert.Equal(t, firstOf(t, dir, mendV1.Topic()), d.Seq)
	assert.Regexp(t, `in event app.paladin.recoup\n  message +\.damage +recorded 1 +replayed 3`, d.Error())

	everyStep := cave.Rerecord(t, firstRelease(), dir, cave.Cadence{Keyframe: 1})
	d = diverged(t, renamed{faces: 2}.game(), everyStep, replay.VerifyOptions{})
	assert.Equal(t, strike, d.Seq)
	assert.Contains(t, d.Error(), ".Input")
	d = diverged(t, split{noReassign: true}.game(), everyStep, replay.VerifyOptions{})
	assert.Equal(t, earning, d.Seq)
	assert.Contains(t, d.Error(), ".Timers")
}

func TestABuildsOwnLogGetsNoAllowance(t *testing.T) {
	var drift int
	drifting := func(game *lifecycle.Game, change func(ctx)) *lifecycle.Game {
		setup := game.Setup
		game.Setup = func(c ctx) error {
			err := setup(c)
			change(c)
			return err
		}
		return game
	}
	extra := func(register func(ctx)) func(ctx) {
		return func(c ctx) {
			if drift > 0 {
				register(c)
			}
		}
	}
	for name, game := range map[string]*lifecycle.Game{
		"a component of the new type": drifting(renamed{}.game(), extra(func(c ctx) { lifecycle.Register(c, pouchID, &clerk{}) })),
		"a component of a split type": drifting(split{}.game(), extra(func(c ctx) { lifecycle.Register(c, clerkID, &pouch{}) })),
		"an added field":              drifting(converted(toTenths, toImpact), func(c ctx) { lifecycle.Register(c, clerkID, &knightV2{Blows: drift}) }),
	} {
		t.Run(name, func(t *testing.T) {
			drift = 0
			dir, _ := record(t, game)
			require.True(t, verify(t, game, dir, replay.VerifyOptions{}).OK)
			drift = 1
			assert.NotNil(t, diverged(t, game, dir, replay.VerifyOptions{}).State())
		})
	}
}

func TestAGuestsOldLogVerifiesAcrossHarmlessChanges(t *testing.T) {
	hosting := func(guest *lifecycle.Game) *lifecycle.Game {
		host := &lifecycle.Game{
			Name: "host", FirstScene: guest.FirstScene, Guests: []*lifecycle.Game{guest},
			Scenes: lifecycle.NamedScenes(map[string]func(ctx) error{guest.FirstScene: empty, "attic": empty}),
		}
		if guest.FirstScene == "vault" {
			host.Changes = []lifecycle.Change{
				lifecycle.RenamedScene("cellar", "vault"), lifecycle.RenamedTopic("knight.strike", smite), lifecycle.RenamedTopic("knight.struck", smitten),
			}
		}
		return host
	}
	game, dir, quiet := hosting(firstRelease()), t.TempDir(), slog.New(slog.DiscardHandler)
	node, err := reprise.Open(game, reprise.Options{Dir: dir, NoSync: true, Logger: quiet})
	require.NoError(t, err)
	defer node.Close()
	guest, err := reprise.Join(game.Guests[0], reprise.GuestOptions{Dir: dir, Logger: quiet})
	require.NoError(t, err)
	defer guest.Close()
	for _, scene := range []string{"attic", "cellar"} {
		require.NoError(t, strikeV1.Call(t.Context(), node, blowV1{Dmg: 4, Ground: 2, Taunt: "ha"}))
		require.NoError(t, earn.Call(t.Context(), node, 7))
		_, err = lookV1.Call(t.Context(), node, bus.None{})
		require.NoError(t, err)
		require.NoError(t, lifecycle.WriteSave.Call(t.Context(), node, lifecycle.SaveRequest{Slot: "one"}))
		require.NoError(t, lifecycle.LoadSave.Call(t.Context(), node, lifecycle.SlotRequest{Slot: "one"}))
		require.NoError(t, lifecycle.LoadScene.Call(t.Context(), node, lifecycle.SceneRequest{Scene: scene}))
	}
	require.NoError(t, node.Close())
	require.NoError(t, guest.Wait())

	for name, update := range harmlessUpdates() {
		result := verify(t, hosting(update), dir, replay.VerifyOptions{Deep: true})
		assert.True(t, result.OK, "%s: %v", name, result)
		assert.Empty(t, result.Unverified)
	}
	d := diverged(t, hosting(renamed{louder: 1}.game()), dir, replay.VerifyOptions{})
	assert.Equal(t, firstOf(t, dir, struckV1.Topic()), d.Seq)
	assert.Equal(t, "keep", d.Process)
	assert.Regexp(t, `paladin.smitten .*\n  message +\.damage +recorded 4 +replayed 5`, d.Error())
	assert.Equal(t, "keep", diverged(t, hosting(split{tax: 1}.game()), dir, replay.VerifyOptions{}).Process)
}
