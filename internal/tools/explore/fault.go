package explore

import (
	"bytes"
	"cmp"
	"fmt"
	slash "path"
	"reflect"
	"slices"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
)

// The kinds of find. docs/exploring.md says what each means.
const (
	Reached       = "reached"
	kindPanic     = "panic"
	kindFailure   = "failure"
	kindMisuse    = "misuse"
	kindInvariant = "invariant"
	kindCheck     = "check"
	kindRunaway   = "runaway"
	kindSave      = "save"
	kindLoad      = "load"
	kindUnsaved   = "unsaved"
	kindUnsteady  = "unsteady"
	kindFatal     = "fatal"
)

// fault is what a script can end in: something wrong, or else the message that was sought.
type fault struct {
	Kind, What string
	// Cause is the same for two faults that most likely come from one bug.
	Cause string
}

// aim says what a rig looks out for.
type aim struct {
	Until  string `json:",omitempty"` // a topic. With it, the rig looks for nothing else
	Strict bool   `json:",omitempty"`
	Wary   bool   `json:",omitempty"` // an invariant's check must change nothing
	Loads  bool   `json:",omitempty"` // a load must give what was saved
	Twins  bool   `json:",omitempty"` // the script is played several times, and each must go alike
}

// aimFor returns what it takes to see a fault of a kind.
func aimFor(kind string) aim {
	return aim{Strict: kind == kindMisuse, Wary: kind == kindCheck, Loads: kind == kindLoad, Twins: kind == kindUnsaved || kind == kindUnsteady}
}

// inspect returns the fault in a step that has just run, or nil.
func (r *rig) inspect(step *bus.Step) *fault {
	in := step.Input()
	if r.aim.Until != "" {
		if slices.ContainsFunc(step.Messages, func(m bus.Message) bool { return m.Topic == r.aim.Until && m.Err == nil }) {
			return &fault{Reached, "reached " + subject(r.aim.Until), Reached}
		}
		return nil
	}
	// To pass on the error of a task is no bug.
	excused := in.Source == bus.SourceTask && bytes.Contains(in.Data, []byte(errInjected.Error()))
	var loaded lifecycle.SlotRequest
	for i := 1; i < len(step.Messages); i++ {
		switch m := &step.Messages[i]; m.Topic {
		case lifecycle.Failed.Topic():
			failure, _ := lifecycle.Failed.Payload(*m)
			if f := r.failed(&failure, excused); f != nil {
				return f
			}
		case lifecycle.SaveLoaded.Topic():
			loaded, _ = lifecycle.SaveLoaded.Payload(*m)
		case lifecycle.SceneLeft.Topic(), lifecycle.SceneReady.Topic(): // the next job has gone on from there
			loaded.Slot = ""
		}
	}
	if loaded.Slot != "" && r.aim.Loads && !excused && r.canStop() {
		if f := r.compareLoaded(loaded.Slot); f != nil {
			return f
		}
	}
	switch report, ends := machine.TaskEnd(in); {
	case ends && report.Error != nil && r.stack != nil:
		return r.failed(&lifecycle.Failure{Hook: "the task " + report.Name, Cause: report.Error.Text}, false)
	case ends && report.Error != nil && report.Name == slotWriter && !excused:
		return unsavable(report.Error)
	case r.host.Err() != nil && !excused:
		return &fault{kindFailure, "the game stopped: " + r.host.Err().Error(), fmt.Sprint(kindFailure, gist(r.host.Err().Error()))}
	}
	return r.checkInvariants()
}

func (r *rig) checkInvariants() *fault {
	if r.checking != nil {
		r.checking(true)
		defer r.checking(false)
	}
	switch breach := r.host.Breach(r.aim.Wary); {
	case breach == nil:
		return nil
	case breach.Meddled:
		return &fault{kindCheck, breach.Error(), kindCheck + breach.Invariant}
	default:
		return &fault{kindInvariant, breach.Error(), kindInvariant + breach.Invariant}
	}
}

// failed returns the fault that a [lifecycle.Failed] stands for, or nil.
func (r *rig) failed(failure *lifecycle.Failure, excused bool) *fault {
	what := fmt.Sprintf("%s failed: %s", failure.Hook, failure.Cause)
	if failure.Component != "" {
		what = fmt.Sprintf("%s failed in %s: %s", failure.Component, failure.Hook, failure.Cause)
	}
	kind := kindFailure
	switch site := siteOf(r.stack); {
	case site != "" && strings.Contains(failure.Cause, "panic: "):
		return &fault{kindPanic, what + " at " + site, kindPanic + site}
	case excused, strings.HasSuffix(failure.Hook, " barrier"):
		return nil
	case failure.Hook == "step":
		kind = kindRunaway
	case r.aim.Strict:
		kind = kindMisuse
	}
	return &fault{kind, what, fmt.Sprint(failure.Component, " ", failure.Hook, " ", gist(failure.Cause))}
}

// library begins the name of each function of this module.
var library = slash.Dir(reflect.TypeFor[lifecycle.Game]().PkgPath()) + "/"

// siteOf returns the file and line, in a panic's stack, of the innermost function that is the game's.
func siteOf(stack []byte) (site string) {
	_, frames, _ := strings.Cut(string(stack), "\npanic(")
	lines := strings.Split(frames, "\n")
	for i := 2; i+1 < len(lines); i += 2 {
		file, _, _ := strings.Cut(slash.Base(lines[i+1]), " +0x")
		if site = cmp.Or(site, file); isGames(lines[i]) || strings.Contains(file, "_test.go:") {
			return file
		}
	}
	return site
}

// isGames tells a game's functions from those of Go's own packages and of this library.
func isGames(function string) bool {
	if rest, ours := strings.CutPrefix(function, library); ours {
		return !slices.ContainsFunc([]string{"lifecycle.", "bus.", "state.", "internal/machine.", "internal/codec.", "internal/erased."}, func(p string) bool { return strings.HasPrefix(rest, p) })
	}
	top, _, _ := strings.Cut(strings.ReplaceAll(function, "/", "."), ".")
	return !slices.Contains([]string{"runtime", "internal", "math", "slices", "maps", "strings", "bytes", "sort", "container", "reflect", "iter", "strconv", "sync"}, top)
}

// gist hashes a text without its numbers, ids and quotations, which differ from one occasion to the next.
func gist(text string) (sum uint64) {
	var word uint64
	quoted, numbered := false, false
	for _, c := range []byte(text + " ") {
		switch {
		case c == '"':
			quoted = !quoted
		case quoted:
		case c >= '0' && c <= '9':
			numbered = true
		case c != ' ':
			word = word*31 + uint64(c)
		default:
			if !numbered {
				sum = mix(sum, word)
			}
			word, numbered = 0, false
		}
	}
	return sum
}

func unsavable(err error) *fault {
	return &fault{kindSave, "the game cannot be saved and restored: " + err.Error(), fmt.Sprint(kindSave, gist(err.Error()))}
}

func endless(topic string) *fault {
	return &fault{kindRunaway, fmt.Sprintf("the timer of %s has fired %d times with no time passing", subject(topic), maxAtOnce), kindRunaway + topic}
}
