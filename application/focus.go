package application

import (
	"context"
	"errors"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

// The subjects that the domain's payloads name.
const (
	subjectFocus       = "focus"
	subjectApplication = "application"
)

var (
	// Changed says that the application has gained or lost focus.
	Changed = bus.NewEvent[Change](Domain, "changed", bus.Open)
	// Get asks about focus.
	Get = bus.NewQuery[About, Focus](Domain, "get")
)

// About is the payload of [Get], whose subject is "focus", and of [Quit], whose
// subject is "application". The subject may be left empty.
type About struct {
	Subject string `json:"subject"`
}

// Change is the payload of [Changed].
type Change struct {
	Subject  string `json:"subject"`
	HasFocus bool   `json:"has_focus"`
}

// UnmarshalJSON refuses what listeners would mistake for a loss of focus.
func (c *Change) UnmarshalJSON(data []byte) error {
	var given struct {
		Subject  string `json:"subject"`
		HasFocus *bool  `json:"has_focus"`
	}
	if err := bus.Decode(data, &given); err != nil {
		return err
	}
	if err := checkSubject(given.Subject); err != nil {
		return err
	}
	if given.HasFocus == nil {
		return errors.New(`"has_focus" is missing: give true or false`)
	}
	*c = Change{subjectFocus, *given.HasFocus}
	return nil
}

func checkSubject(subject string) error {
	if subject != subjectFocus && subject != "" {
		return bus.ErrBadPayload.Withf("the subject %.80q is unknown: use %q", subject, subjectFocus)
	}
	return nil
}

// Focus is the answer to [Get].
type Focus struct {
	// Duration is the seconds since focus was last lost, or since start-up if
	// it never was. Regaining focus does not reset it.
	Duration float64 `json:"duration"`
	HasFocus bool    `json:"has_focus"`
}

// RaiseFocus raises [Changed] from inside the game.
func RaiseFocus(ctx bus.Context, hasFocus bool) { Changed.Raise(ctx, Change{subjectFocus, hasFocus}) }

// PublishFocus raises [Changed] from outside the game, and waits for its step.
func PublishFocus(ctx context.Context, game bus.Caller, hasFocus bool) error {
	return Changed.Publish(ctx, game, Change{subjectFocus, hasFocus})
}

// AskFocus asks [Get] from inside the game.
func AskFocus(ctx bus.Context) (Focus, error) { return Get.Ask(ctx, About{subjectFocus}) }

// CallFocus asks [Get] from outside the game.
func CallFocus(ctx context.Context, game bus.Caller) (Focus, error) {
	return Get.Call(ctx, game, About{subjectFocus})
}

// focus belongs to the process and not to a game, so no slot holds it. It
// listens first, so that other listeners who ask get the new answer.
type focus struct {
	HasFocus bool
	LostAt   time.Duration
}

func defineFocus() lifecycle.Type {
	return lifecycle.Define[focus]("application-focus",
		lifecycle.Unsaved(),
		lifecycle.Priority(first),
		lifecycle.On(Changed, (*focus).change),
		lifecycle.Answer(Get, (*focus).get),
	)
}

func (f *focus) change(ctx *lifecycle.Context, c Change) error {
	if f.HasFocus && !c.HasFocus {
		f.LostAt = ctx.Now()
	}
	f.HasFocus = c.HasFocus
	return nil
}

func (f *focus) get(ctx *lifecycle.Context, about About) (Focus, error) {
	seconds := float64(ctx.Now()-f.LostAt) / float64(time.Second)
	return Focus{seconds, f.HasFocus}, checkSubject(about.Subject)
}
