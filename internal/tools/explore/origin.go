package explore

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

// Origin is where play begins. It is safe for concurrent use.
type Origin struct {
	game     *lifecycle.Game
	header   eventlog.Header // for the logs that begin here
	keyframe *records.Keyframe
	store    store

	// The first input is a boot, or one that a log had, or there is none.
	boot  *machine.BootOptions
	first *bus.Message

	results results
	lore    lore

	// Of the log that is to be shrunk: its play, and the kind of find that it is, if it is one.
	script script
	kind   string
}

// date is when a new game begins. It is that of gametest, so that a test which is written from a find sees the same.
var date = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// NewGame begins with a boot: of a new game, or of the slot if there is one.
func NewGame(game *lifecycle.Game, seed uint64, slot *state.Slot, profile []state.Record) (*Origin, error) {
	o, err := newOrigin(game, eventlog.Header{Seed: seed, Started: date}, nil)
	if err != nil {
		return nil, err
	}
	o.boot, o.store.profile = &machine.BootOptions{Seed: seed, Date: date, New: slot == nil}, profile
	if slot != nil {
		o.boot.Load, o.store.slots = slot.Meta.Slot, map[string]*state.Slot{slot.Meta.Slot: slot}
	}
	return o, nil
}

// AtMoment begins just after the step of a log that holds seq, and knows what was sent in that log.
func AtMoment(ctx context.Context, game *lifecycle.Game, log *replay.Log, seq uint64) (*Origin, error) {
	player, err := replay.NewPlayer(game, log)
	if err != nil {
		return nil, err
	}
	defer player.Close()
	if err := player.Jump(ctx, seq); err != nil {
		return nil, err
	}
	keyframe, err := player.Keyframe()
	if err != nil {
		return nil, err
	}
	o, err := newOrigin(game, log.Header(), keyframe)
	if err != nil {
		return nil, err
	}
	t := o.newTranscript()
	return o, o.read(ctx, log, earliest(log, seq), min(log.Info().LastSeq, seq+maxMessages), func(step *bus.Step) {
		t.add(step)
		t.script = t.script[:0] // only the results of its tasks are wanted
	})
}

// newOrigin begins at a keyframe, or with a host that has not booted.
func newOrigin(game *lifecycle.Game, like eventlog.Header, keyframe *records.Keyframe) (o *Origin, err error) {
	game = machine.WithApplication(game)
	o = &Origin{game: game, header: logfile.ThisBuild(game.Name, game.Version)}
	o.header.Seed, o.header.Started, o.header.Redacted, o.header.Topics = like.Seed, like.Started, like.Redacted, machine.DescriptionText(game)
	if like.Game != "" && like.Game != game.Name {
		return nil, fmt.Errorf("the log is of the game %.80q, and this is %q", like.Game, game.Name)
	}
	host, err := machine.NewHost(game, machine.Options{})
	if err == nil && keyframe != nil {
		_, err = host.Rewind(keyframe)
	}
	if err == nil {
		o.header.Secrets, err = machine.MarksText(game, like.Secrets)
	}
	if err := cmp.Or(err, checkAdvice(game, host)); err != nil {
		return nil, err
	}
	host.AwaitNobody()
	o.lore.scenes.add(host.SceneNames()...)
	o.keyframe, err = host.Moment()
	return o, err
}

// checkAdvice refuses a name in the game's [lifecycle.Explore] that stands for nothing.
func checkAdvice(game *lifecycle.Game, host *machine.Host) error {
	if host == nil {
		return nil
	}
	for _, name := range game.Explore.Tasks {
		if !slices.Contains(host.TaskNames(), name) {
			return unknown("Explore.Tasks names", "task", name, host.TaskNames())
		}
	}
	for _, name := range game.Explore.ChangedByLoad {
		if typ, _, _ := strings.Cut(name, "."); !slices.Contains(host.TypeNames(), typ) {
			return unknown("Explore.ChangedByLoad names", "type", typ, host.TypeNames())
		}
	}
	return nil
}

func unknown(who, what, name string, known []string) error {
	err := fmt.Errorf("%s %.140q, and the game has no such %s", who, name, what)
	if closest := codec.Closest(name, known); closest != "" {
		return fmt.Errorf("%w: did you mean %q?", err, closest)
	}
	return err
}
