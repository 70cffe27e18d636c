package game

import (
	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

// channel is the game's one volume channel.
const channel = "master"

// settings connects the game to the application. It is unsaved, so it lives on
// through a load, and so does its pause request.
type settings struct{}

var settingsType = lifecycle.Define[settings]("settings",
	lifecycle.Unsaved(),
	lifecycle.On(application.Changed, (*settings).focusChanged),
	lifecycle.Handle(SetVolume, (*settings).setVolume),
)

func (*settings) focusChanged(ctx *lifecycle.Context, change application.Change) error {
	if change.HasFocus {
		ctx.Resume()
	} else {
		ctx.Pause()
	}
	return nil
}

func (*settings) setVolume(ctx *lifecycle.Context, volume Volume) error {
	if volume.Level == nil {
		return bus.ErrBadPayload.Withf(`"level" is missing: give 0 to 1`)
	}
	return application.SetVolume(ctx, channel, *volume.Level)
}
