// Package explore plays a game by itself in search of bugs, and shrinks what it finds.
//
// A script (script.go) is play from an [Origin] on. A rig (rig.go) plays scripts on a bare
// host, and stops at the first fault (fault.go). The search (search.go) keeps an archive of states
// that were new, and has scouts return to them and play on (episode.go). The shrinker (shrink.go)
// cuts a script down, and record.go writes it as a log. Since a game's code can kill or hang
// a process, the commands have all that done in a child (apart.go).
package explore

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/machine"
)

const (
	// DefaultMemory is how many bytes a search may take, unless the copies of the game that are being played need more.
	DefaultMemory = 1 << 30
	// DefaultStuck is how long one step may take before it counts as endless.
	DefaultStuck = 5 * time.Second

	// How much work goes into shrinking a fault, and a way to a message. See [verdict].
	faultBudget, goalBudget = 3_000_000, 300_000
	// A search that is limited in time spends as long again on shrinking, or else this long.
	leastShrinking = 10 * time.Second
)

// Options say how to search, or to shrink.
type Options struct {
	Seed uint64
	// The search ends after For, or with the round in which it reaches Tries. Zero is no limit.
	For   time.Duration
	Tries int
	// Until is a topic to reach. With it, no fault is looked for.
	Until   string
	Workers int // the default is one for each core
	Memory  int
	// Apart has the game's code run in a child process, which is this program with the same
	// arguments. That must come to the same call, from which it does not return.
	Apart bool
	Stuck time.Duration // counts only with Apart
	// Progress, if set, is called now and then during the search.
	Progress func(Progress) `json:"-"`
}

func (o *Options) memory() int { return cmp.Or(o.Memory, DefaultMemory) }

// Progress is how far a search has got.
type Progress struct {
	Tried  int `json:"tried"`
	States int `json:"states"`
	Faults int `json:"-"`
}

// Result is what a search has found.
type Result struct {
	Progress
	Found []*Find `json:"found"`
	// Unaccepted has the subjects of the commands that the game never took.
	Unaccepted []string `json:"never_accepted"`
	// Withheld has the tasks that were made to fail since they were not allowed to run.
	Withheld []string `json:"tasks_not_run"`
}

// Find is a shrunk log. Its texts are not safe for a terminal.
type Find struct {
	Log    string   `json:"log"`
	What   string   `json:"what"`
	Kind   string   `json:"kind"`
	Inputs int      `json:"inputs"` // from outside: ticks, timers and the results of tasks do not count
	Play   []string `json:"play"`   // those inputs and the waits between them, in words
	Times  int      `json:"times,omitzero"`
}

// Run searches, and writes a log into a folder for each find. If ctx ends, it goes on to shrink what it has.
func Run(ctx context.Context, o *Origin, folder string, options Options) (*Result, error) {
	if err := o.checkGoal(options.Until); err != nil {
		return nil, err
	}
	done, err := o.do(ctx, job{Options: options})
	if err != nil {
		return nil, err
	}
	h := done.Haul
	result := &Result{Progress: h.Progress, Found: []*Find{}, Unaccepted: append([]string{}, h.Unaccepted...), Withheld: append([]string{}, h.Withheld...)}
	var causes []string
	end := time.Now().Add(max(options.For, leastShrinking))
	for i, l := range h.Leads {
		j := job{Options: options, Lead: l, Budget: faultBudget, Folder: folder, Known: causes}
		if options.Until != "" {
			j.Budget = goalBudget
		}
		if options.For > 0 {
			j.Deadline = time.Now().Add(time.Until(end) / time.Duration(len(h.Leads)-i))
		}
		if done, err = o.do(context.WithoutCancel(ctx), j); err != nil {
			return nil, err
		}
		if done.Find != nil {
			result.Found, causes = append(result.Found, done.Find), append(causes, done.Cause)
		}
	}
	return result, nil
}

// Shrink writes to a file the least of an origin's log that ends in its first fault, or reaches
// Until. It stops after For, or when ctx ends. It returns nil if the log comes to no such end.
func Shrink(ctx context.Context, o *Origin, file string, options Options) (before int, _ *Find, err error) {
	j := job{Options: options, File: file}
	if options.For > 0 {
		j.Deadline = time.Now().Add(options.For)
	}
	done, err := o.do(ctx, j)
	if err != nil {
		return 0, nil, err
	}
	return o.script.inputs(), done.Find, nil
}

// Topic returns the topic of a subject, which may lack its namespace.
func Topic(subject string) string {
	if strings.Count(subject, ".") < 2 {
		return subject
	}
	_, topic, _ := strings.Cut(subject, ".")
	return topic
}

func (o *Origin) checkGoal(topic string) error {
	host, err := machine.NewHost(o.game, machine.Options{})
	if err != nil || topic == "" || slices.Contains(host.Topics(), topic) {
		return err
	}
	return unknown("the goal is", "topic", topic, host.Topics())
}

// nextFile returns a path in a folder of finds that sorts after the others.
func nextFile(folder, kind string) (string, error) {
	if err := durable.MkdirAll(folder); err != nil {
		return "", err
	}
	entries, err := os.ReadDir(folder)
	last := 0
	for _, entry := range entries {
		number, _, _ := strings.Cut(entry.Name(), "-")
		n, _ := strconv.Atoi(number)
		last = max(last, n)
	}
	return filepath.Join(folder, fmt.Sprintf("%04d-%s%s", last+1, kind, layout.LogExt)), err
}
