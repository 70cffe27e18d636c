package gametest_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/lifecycle"
)

type credentials struct {
	Name  string `json:"name" reprise:"secret"`
	Token string `json:"token" reprise:"secret"`
	Card  int    `json:"card" reprise:"secret"`
}

type account struct {
	Token    string `reprise:"secret"`
	Greeting string
	Scores   map[string]int
	Numbers  [20]int
}

var (
	signIn   = bus.NewCommand[credentials]("account", "sign-in")
	greeted  = bus.NewEvent[string]("account", "greeted")
	signedIn = bus.NewEvent[credentials]("account", "signed-in")
)

type signing = func(*account, *lifecycle.Context, credentials) error

func signInTo(do signing, options ...lifecycle.Option) (failure string) {
	return standalone(func(t gametest.TB) {
		g := gametest.Start(t, gameOf[account](append(options, lifecycle.Handle(signIn, do), lifecycle.Raises(greeted))...), gametest.Lenient(), gametest.NoReplay())
		_ = gametest.Try(g, signIn, credentials{"Ann", "Tr0ub4dor&3", 41111111})
		for _, failure := range gametest.Heard(g, lifecycle.Failed) {
			t.Errorf("%s", failure.Cause)
		}
	})
}

func TestASecretThatTurnsUpUnmarkedFailsItsTest(t *testing.T) {
	for want, do := range map[string]signing{
		`\.name turns up unmarked in type \w+ \.Greeting, at seq \d+`: func(a *account, _ *lifecycle.Context, c credentials) error {
			a.Greeting = "Hello, " + c.Name + "!"
			return nil
		},
		`in type \w+ \.Scores\[key\]`: func(a *account, _ *lifecycle.Context, c credentials) error {
			a.Scores = map[string]int{c.Name: 1}
			return nil
		},
		`\.card turns up unmarked in type \w+ \.Numbers\[\]`: func(a *account, _ *lifecycle.Context, c credentials) error {
			a.Numbers[7] = c.Card
			return nil
		},
		`payload account\.sign-in \.token turns up unmarked in payload account\.greeted`: func(_ *account, ctx *lifecycle.Context, c credentials) error {
			greeted.Raise(ctx, strings.ToUpper(c.Token))
			return nil
		},
		`in the error of account\.sign-in`: func(_ *account, _ *lifecycle.Context, c credentials) error {
			return fmt.Errorf("%q has expired", c.Token)
		},
		`in the name of a timer`: func(_ *account, ctx *lifecycle.Context, c credentials) error {
			lifecycle.Schedule(ctx, greeted, "", lifecycle.Timer{Name: "forget " + c.Token, After: time.Hour})
			return nil
		},
	} {
		assert.Regexp(t, want, signInTo(do))
	}
}

func TestASecretMayGoFromOneMarkedPlaceToAnother(t *testing.T) {
	assert.Empty(t, signInTo(func(a *account, ctx *lifecycle.Context, c credentials) error {
		a.Token, a.Greeting = c.Token, "Announcing the annals"
		signedIn.Raise(ctx, c)
		return nil
	}, lifecycle.Raises(signedIn)))
}

func TestACommandForAnotherProgramMustBeListedIfItHasASecret(t *testing.T) {
	vouch := bus.NewCommand[credentials]("server", "vouch")
	send := func(_ *account, ctx *lifecycle.Context, c credentials) error { vouch.Send(ctx, c); return nil }
	const refusal = "a report can leave its secrets out only if the game knows the topic: list it in lifecycle.Raises"
	assert.Contains(t, signInTo(send), "server.vouch: "+refusal)
	assert.NotRegexp(t, "secret", signInTo(send, lifecycle.Raises(vouch)))
}
