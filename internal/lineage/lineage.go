// Package lineage tells how two saved games are related: whether one is a later
// moment of the other, whether its player had seen the other and moved on, and
// which has more play. It needs no clock, so it holds between computers.
package lineage

import (
	"cmp"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/state"
)

// maxStretches is how far back a lineage goes. A game that lies further back
// passes for an unrelated one, and so is kept.
const maxStretches = 128

// Lineage is where a game comes from. The zero value is a game that nobody has played.
type Lineage struct {
	// Play counts the player's moves. Time is the game time of the last change, by a move or not.
	Play      uint64
	Time      time.Duration
	Panics    uint64    // how many panics have left their work half done in it
	Stretches []Stretch // oldest first

	// Uncounted is the game time from before Play began to count, in a game that came from a slot with no lineage.
	Uncounted time.Duration `cbor:",omitempty"`
}

// Stretch is a range of one session's seqs.
type Stretch struct {
	_        struct{} `cbor:",toarray"`
	Run      uint64   // a random number that stands for the session
	From, To uint64   // both are 0 for a tool's work
	// Left says that the player went through it, and that it is no part of this game.
	Left bool
}

// Of returns a slot's lineage. A slot that has none, such as one of format 1,
// begins one at its own session and seq.
func Of(meta state.Meta) (l Lineage) {
	if codec.Decode(meta.Lineage, &l) == nil {
		return l
	}
	l = Lineage{Uncounted: meta.PlayTime, Time: meta.PlayTime}
	l.add(Stretch{Run: xxh3.HashString(cmp.Or(meta.Session, meta.Saved.UTC().String())), From: meta.Seq, To: meta.Seq})
	return l
}

// Encode returns the lineage as [state.Meta] holds it.
func (l Lineage) Encode() []byte {
	data, _ := codec.Encode(&l) // numbers always encode
	return data
}

// Changed notes a step that has changed the game.
func (l *Lineage) Changed(run, seq uint64) {
	if n := len(l.Stretches) - 1; n >= 0 && l.Stretches[n].Run == run && !l.Stretches[n].Left {
		l.Stretches[n].To = max(l.Stretches[n].To, seq)
	} else {
		l.add(Stretch{Run: run, From: seq, To: seq})
	}
}

// Chosen notes that the player has loaded this game, or begun it.
func (l *Lineage) Chosen(run, seq uint64) { l.add(Stretch{Run: run, From: seq, To: seq, Left: true}) }

// Placed notes that a tool has made or changed this game. run is a random number.
func (l *Lineage) Placed(run uint64) { l.add(Stretch{Run: run}) }

func (l *Lineage) add(s Stretch) {
	l.Stretches = newest(append(slices.Clip(l.Stretches), s))
}

// newest cuts a list down to the limit, from its old end. There, a stretch goes first if
// a later one is of the same session, so that many loads in one push no other session out.
// The last play always stays.
func newest(stretches []Stretch) []Stretch {
	for len(stretches) > maxStretches {
		l := Lineage{Stretches: stretches}
		end, _ := l.lastPlay()
		spare := slices.IndexFunc(stretches[:maxStretches/2], func(s Stretch) bool { return s != end && l.reaches(Stretch{Run: s.Run, To: s.To + 1}) })
		if spare < 0 {
			spare = slices.IndexFunc(stretches, func(s Stretch) bool { return s != end })
		}
		stretches = slices.Delete(stretches, spare, spare+1)
	}
	return stretches
}

// After returns l as it is for a player who has been through other as well.
func (l Lineage) After(other Lineage) Lineage {
	var left []Stretch
	for _, s := range other.Stretches {
		if l.reaches(s) {
			continue
		}
		s.Left = true // of each such session only the end matters
		left = append(slices.DeleteFunc(left, func(earlier Stretch) bool { return earlier.Run == s.Run && earlier.To <= s.To }), s)
	}
	// They go before l's own last stretch, which still says what happened last, and after the rest, which are older.
	own := max(len(l.Stretches)-1, 0)
	older := slices.DeleteFunc(slices.Clone(l.Stretches[:own]), func(s Stretch) bool { return s.Left && Lineage{Stretches: left}.reaches(s) })
	l.Stretches = newest(slices.Concat(older, left, l.Stretches[own:]))
	return l
}

func (l Lineage) reaches(s Stretch) bool {
	return slices.ContainsFunc(l.Stretches, func(own Stretch) bool { return own.Run == s.Run && own.To >= s.To })
}

// last returns what happened last to a game, or the zero value.
func (l Lineage) last() (s Stretch) {
	if len(l.Stretches) > 0 {
		s = l.Stretches[len(l.Stretches)-1]
	}
	return s
}

// lastPlay returns the last stretch that is part of a game, if there is one.
func (l Lineage) lastPlay() (Stretch, bool) {
	for _, s := range slices.Backward(l.Stretches) {
		if !s.Left {
			return s, true
		}
	}
	return Stretch{}, false
}

// Knows reports whether l's player has been through other. They may have left it since.
func (l Lineage) Knows(other Lineage) bool {
	return len(other.Stretches) == 0 || l.reaches(other.last())
}

// Holds reports whether l is other, or a later moment of it.
func (l Lineage) Holds(other Lineage) bool {
	end, played := other.lastPlay()
	return !played || slices.ContainsFunc(l.Stretches, func(s Stretch) bool { return !s.Left && s.Run == end.Run && s.From <= end.To && end.To <= s.To })
}

// ByTool reports whether the last thing that happened to a game was a tool's work.
func (l Lineage) ByTool() bool { return len(l.Stretches) > 0 && l.last().To == 0 && !l.last().Left }

// Beats reports whether a player who has other should go on with l instead.
func (l Lineage) Beats(other Lineage) bool {
	switch {
	case other.Knows(l):
		return false
	case l.Knows(other), l.ByTool():
		return true
	}
	more := l.Compare(other)
	if l.Uncounted != other.Uncounted { // their moves are not counted from the same start
		more = cmp.Compare(l.Time, other.Time)
	}
	return cmp.Or(more, cmp.Compare(l.last().Run, other.last().Run)) > 0
}

// Compare says which game has more play: more moves, or with as many, more time.
func (l Lineage) Compare(other Lineage) int {
	return cmp.Or(cmp.Compare(l.Play, other.Play), cmp.Compare(l.Time, other.Time))
}

// Brief returns as much of a lineage as it takes to be the other in Knows, Holds and Compare.
func (l Lineage) Brief() Lineage {
	brief := Lineage{Play: l.Play, Time: l.Time}
	if end, played := l.lastPlay(); played {
		brief.add(end)
	}
	if l.last().Left {
		brief.add(l.last())
	}
	return brief
}

// Tag is the same for two games only if each holds the other.
func (l Lineage) Tag() uint32 {
	end, _ := l.lastPlay()
	return uint32(xxh3.Hash(Lineage{Stretches: []Stretch{{Run: end.Run, To: end.To}}}.Encode()))
}
