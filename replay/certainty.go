package replay

import (
	"fmt"
	"slices"
)

// Basis says what a value rests on, and so how sure it is.
type Basis string

// The bases, from the surest down. Only the first two are exact.
const (
	// Recorded values are in the log.
	Recorded Basis = "recorded"
	// Checked values were replayed, and agree with the log's state of that moment. Where
	// it has none, the program that recorded it replayed them, and went on to agree with
	// the next state that the log has, and with every message up to there.
	Checked Basis = "checked"
	// Unchecked values were replayed, but the log has no later state to compare with.
	Unchecked Basis = "unchecked"
	// OtherBuild values were replayed by another executable or Game.Version than
	// the recorded one, at a moment of which the log has no state.
	OtherBuild Basis = "other-build"
	// Earlier values were recorded at an earlier seq, and may have changed since.
	Earlier Basis = "earlier"
	// Unknown says that the log has no value that it can put a seq to.
	Unknown Basis = "unknown"
)

var surestFirst = []Basis{Recorded, Checked, Unchecked, OtherBuild, Earlier, Unknown}

// Exact reports whether such a value can be taken as the one that the game had.
func (b Basis) Exact() bool { return b == Recorded || b == Checked }

// Weaker returns the less sure of two bases. The empty one is surer than any.
func (b Basis) Weaker(other Basis) Basis {
	if slices.Index(surestFirst, other) > slices.Index(surestFirst, b) {
		return other
	}
	return b
}

// Explain says what a basis means, as a phrase that has no subject.
func (b Basis) Explain() string {
	return map[Basis]string{
		Recorded:   "recorded in the log",
		Checked:    "replayed, and checked against the log",
		Unchecked:  "replayed, but the log has no later state to check it against",
		OtherBuild: "replayed by a build that differs from the recorded one",
		Earlier:    "recorded at an earlier seq",
		Unknown:    "not in the log",
	}[b]
}

// Part says how sure a [State] is of the components of one process. The host's
// part includes what the host keeps for clients, and for guests that have left.
type Part struct {
	Process string `json:"process"` // a guest's name, or empty for the host
	Basis   Basis  `json:"basis"`
	// The components are as they were just after AsOf, and [State.Before] has them
	// from just before Since. Both are 0 if the basis is Unknown.
	Since uint64 `json:"since"`
	AsOf  uint64 `json:"as_of"`
	// Diverges says that this build does not do what the log recorded around this moment.
	Diverges bool `json:"diverges"`
}

// String says how sure the part is, in words for people.
func (p Part) String() string {
	text := "the host's state is "
	if p.Process != "" {
		text = fmt.Sprintf("the state of the guest %.80q is ", p.Process)
	}
	if p.Basis == Earlier {
		text += fmt.Sprintf("as of seq %d, and lacks any later change", p.AsOf)
	} else {
		text += p.Basis.Explain()
	}
	if p.Diverges {
		text += "; this build does not reproduce this part of the log"
	}
	return text
}
