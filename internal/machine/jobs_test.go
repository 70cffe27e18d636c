package machine

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

// errands is a queue whose stages note their calls. "wait" waits while waiting is set.
type errands struct {
	jobs
	calls   []string
	waiting bool
}

func newErrands() *errands {
	e := &errands{}
	note := func(name string, result func(*job) error) stage {
		return func(j *job) error {
			e.calls = append(e.calls, j.Slot+" "+name)
			return result(j)
		}
	}
	e.jobs = jobs{
		plans: plans(map[string]string{"slow": "begin wait end", "bad": "begin fail end", "errand": "send end"}),
		stages: map[string]stage{
			"begin": note("begin", func(*job) error { return nil }),
			"end":   note("end", func(*job) error { return nil }),
			"fail":  note("fail", func(*job) error { return errors.New("no luck") }),
			"send":  note("send", func(j *job) error { j.Task = 1; return nil }),
			"wait":  note("wait", func(*job) error { return map[bool]error{true: errWait}[e.waiting] }),
		},
		settle: func() {},
		halted: func() bool { return false },
		ended:  func(j *job) { e.calls = append(e.calls, fmt.Sprint(j.Slot, " ended: ", j.Err != nil)) },
	}
	return e
}

func (e *errands) runAndTell() (calls []string) {
	e.run()
	calls, e.calls = e.calls, nil
	return calls
}

func TestJobsRunOneAtATimeAndGoOnWhereTheyWaited(t *testing.T) {
	e := newErrands()
	e.waiting = true
	e.add(&job{Kind: "slow", Slot: "a"})
	e.add(&job{Kind: "bad", Slot: "b"})
	e.add(&job{Kind: "errand", Slot: "c"})
	assert.Equal(t, []string{"a begin", "a wait"}, e.runAndTell())
	assert.Equal(t, "begin", e.current().Done)
	assert.Equal(t, []string{"a wait"}, e.runAndTell())

	e.waiting = false
	assert.Equal(t, []string{"a wait", "a end", "a ended: false", "b begin", "b fail", "b ended: true", "c send"}, e.runAndTell())
	assert.Empty(t, e.runAndTell(), "it waits for its task")
	e.current().Task = 0
	assert.Equal(t, []string{"c end", "c ended: false"}, e.runAndTell())
	assert.Nil(t, e.current())
}

func TestAJobFromAKeyframeMustBeAtAStageOfItsPlan(t *testing.T) {
	e := newErrands()
	assert.True(t, e.knows(&job{Kind: "slow", Done: "wait"}))
	assert.False(t, e.knows(&job{Kind: "slow", Done: "fail"}))
	assert.False(t, e.knows(&job{Kind: "other"}))
}

// A job's place is the name of a stage, so a plan cannot have a name twice. Those names are in logs.
func TestEveryPlanNamesItsStagesOnceAndIsDocumented(t *testing.T) {
	game := &lifecycle.Game{Name: "empty"}
	host, err := NewHost(game, Options{})
	require.NoError(t, err)
	guest, err := NewGuest(game, Options{}, &bus.Step{Messages: []bus.Message{
		{Seq: 1, Topic: join.Topic(), Source: bus.GuestPrefix + game.Name}, {Topic: barrierRaised.Topic()},
	}})
	require.NoError(t, err)
	for _, q := range []*jobs{&host.jobs, &guest.jobs} {
		for kind, plan := range q.plans {
			assert.Len(t, slices.Compact(slices.Sorted(slices.Values(plan))), len(plan), kind)
			assert.Subset(t, sortedKeys(q.stages), plan, kind)
		}
	}
	page, err := os.ReadFile("../../docs/keyframes.md")
	require.NoError(t, err)
	for kind, plan := range hostPlans {
		if kind != jobReload {
			assert.Regexp(t, "(?m)^\\|[^|]*`"+kind+"`[^|]*\\| "+strings.Join(plan, ", ")+" \\|", string(page))
		}
	}
}
