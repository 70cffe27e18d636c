package nodetest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/testkit/ledgertest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
)

// guestRig drives a guest's machine by hand, on the steps of a rig.
type guestRig struct {
	*rig
	guest *machine.Guest
	heard int
	sent  uint64
	work  []*machine.Work
}

const auditorSource = bus.GuestPrefix + "auditor"

func (r *rig) join(fresh bool) *guestRig {
	in, err := machine.JoinInput(ledger.Guests[0], fresh)
	require.NoError(r.t, err)
	in.Source = auditorSource
	g := &guestRig{rig: r, heard: len(r.steps)}
	g.guest, err = machine.NewGuest(ledger.Guests[0], machine.Options{}, r.step(in))
	require.NoError(r.t, err)
	return g
}

func (g *guestRig) hear() error {
	for ; g.heard < len(g.steps); g.heard++ {
		out, err := g.guest.Follow(g.steps[g.heard])
		if err != nil {
			return err
		}
		g.work = append(g.work, out.Start...)
	}
	return nil
}

// catchUp runs the guest and the host until neither has anything left to do.
func (g *guestRig) catchUp() {
	for {
		g.runTasks()
		require.NoError(g.t, g.hear())
		var in bus.Message
		if outbox := g.guest.Outbox(g.sent); len(outbox) > 0 {
			in, g.sent = outbox[0], outbox[0].N
		} else if len(g.work) > 0 {
			in, g.work = g.work[0].Run(g.t.Context(), nil, nil), g.work[1:]
		} else if report := g.report(); report.Blob != nil {
			in = report
		} else {
			return
		}
		in.Source = auditorSource
		g.step(in)
	}
}

func (g *guestRig) report() (in bus.Message) {
	var err error
	switch {
	case !g.guest.Settled():
	case g.guest.NeedsPoint():
		in, err = g.guest.ReportPoint()
	default:
		in, err = g.guest.ReportCapture()
	}
	require.NoError(g.t, err)
	return in
}

func TestWhatALaggingGuestRaisesInTheOldWorldStaysOutOfTheLoadedOne(t *testing.T) {
	r := newRig(t, ledger, savestore.New(t.TempDir()), false)
	g := r.join(false)
	g.catchUp()
	r.add(1) // the guest's note of it comes after the cut, so the slot holds that as a letter
	r.send("save.write", `{"slot":"auto"}`)
	g.catchUp()

	r = newRig(t, ledger, r.store, false)
	require.Zero(t, r.book().Noted)
	g = r.join(false)
	require.NoError(t, g.hear()) // it is still fetching its scene when the load comes
	r.do("save.load", `{"slot":"auto"}`)
	g.catchUp()
	assert.Equal(t, [2]int{1, 0}, [2]int{r.book().Noted, r.book().Faults})
}

func TestAGuestThatIsAmidASceneChangeSeesThatItWasReplaced(t *testing.T) {
	r := newRig(t, ledger, savestore.New(t.TempDir()), false)
	g := r.join(false)
	g.catchUp()
	r.do("scene.load", `{"scene":"back"}`)
	r.join(true)
	require.ErrorIs(t, g.hear(), lifecycle.ErrReplaced)
}

func TestAnIdleGuestDoesNotKeepTheGameAutosaving(t *testing.T) {
	r := newRig(t, ledger, savestore.New(t.TempDir()), false)
	g := r.join(false)
	g.catchUp()
	r.send("save.write", `{"slot":"auto"}`)
	g.catchUp()
	_, due := r.m.NextDue()
	assert.False(t, due)
}

func TestManyClientsDoNotMakeTheHostForgetAQuietGuest(t *testing.T) {
	r := newRig(t, ledger, savestore.New(t.TempDir()), false)
	g := r.join(false)
	g.catchUp()
	for i := range 5000 {
		r.step(bus.Message{Topic: ledgertest.Get.Topic(), Source: "client:once", Stream: fmt.Sprint(i), N: 1})
	}
	r.add(1)
	g.catchUp()
	assert.Equal(t, 1, r.book().Noted)
}

func TestAGuestThatDiedWhileLeavingCanJoinAgain(t *testing.T) {
	r := newRig(t, ledger, savestore.New(t.TempDir()), false)
	r.join(false).catchUp()
	r.send("lifecycle.leave", `{"process":"auditor"}`)
	r.join(false).catchUp()
	assert.Equal(t, []string{"auditor"}, r.m.Status().Processes)
}
