package application

import (
	"context"
	"errors"
	"maps"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// maxChannels keeps the levels well within one payload.
const maxChannels = 1000

// Levels gives the volume, from 0 to 1, of each channel that has been set. The
// game names its channels, such as "master" and "music".
type Levels map[string]float64

// Of returns a channel's level, which is 1 until it is set.
func (l Levels) Of(channel string) float64 {
	if level, set := l[channel]; set {
		return level
	}
	return 1
}

var (
	// VolumeChanged gives all the levels: at boot, and after each change.
	VolumeChanged = bus.NewEvent[Levels](Domain, "volume_changed")
	// VolumeFailed says that the game's Volume hook has failed.
	VolumeFailed = bus.NewEvent[VolumeFailure](Domain, "volume_failed")
)

// VolumeFailure is the payload of [VolumeFailed].
type VolumeFailure struct {
	Cause string `json:"cause"`
}

// Volume returns a channel's level.
func Volume(ctx *lifecycle.Context, channel string) float64 {
	if v, ok := volumeRef.Peek(ctx); ok {
		return v.Levels.Of(channel)
	}
	return 1
}

// SetVolume sets a channel's level, from 0 to 1. The profile keeps it, so no
// load or new game changes it.
func SetVolume(ctx *lifecycle.Context, channel string, level float64) error {
	if err := bus.CheckName("channel", channel); err != nil {
		return err
	}
	if !(0 <= level && level <= 1) {
		return bus.ErrBadPayload.Withf("the volume of %q is %v: want 0 to 1", channel, level)
	}
	v, ok := volumeRef.Get(ctx)
	if !ok {
		return errors.New("the volume cannot be set before Init, or after its record in the profile has failed to restore")
	}
	levels := Levels{}
	maps.Copy(levels, v.Levels)
	if levels[channel] = level; len(levels) > maxChannels {
		return bus.ErrTooLarge.Withf("a game can have %d volume channels, and %q is one more", maxChannels, channel)
	}
	VolumeChanged.Raise(ctx, levels)
	v.Levels = levels
	return nil
}

// volume is the levels, as the profile keeps them.
type volume struct{ Levels Levels }

var volumeRef = lifecycle.RefTo[volume](state.IDFor("reprise/application/volume"))

func (v *volume) Init(ctx *lifecycle.Context) error {
	VolumeChanged.Raise(ctx, v.Levels)
	return nil
}

func defineVolume() lifecycle.Type {
	return lifecycle.Define[volume]("application-volume", lifecycle.Profile(), lifecycle.Priority(first), lifecycle.Raises(VolumeChanged))
}

// mixer is the coordinator's hand on the sound system. Tasks run side by side,
// so it starts one at a time, lest older levels arrive last.
type mixer struct {
	Applying bool
	Next     Levels // those that arrived meanwhile
}

// volumeHandlers makes the coordinator call the game's Volume hook.
func volumeHandlers(hooks Hooks) []lifecycle.Option {
	task := effect("application-volume", hooks.Deadline, func(ctx context.Context, levels Levels) (bus.None, error) {
		return bus.None{}, hooks.Volume(ctx, levels)
	})
	changed := func(c *coordinator, ctx *lifecycle.Context, levels Levels) error {
		if c.Mixer.Applying {
			c.Mixer.Next = levels
			return nil
		}
		c.Mixer.Applying = true
		task.Start(ctx, levels)
		return nil
	}
	applied := func(c *coordinator, ctx *lifecycle.Context, _ bus.None, err error) error {
		if err != nil {
			VolumeFailed.Raise(ctx, VolumeFailure{bus.AsError(err).Text})
		}
		next := c.Mixer.Next
		c.Mixer = mixer{}
		if next == nil {
			return nil
		}
		return changed(c, ctx, next)
	}
	return []lifecycle.Option{lifecycle.Raises(VolumeFailed), lifecycle.On(VolumeChanged, changed), lifecycle.OnDone(task, applied)}
}
