package viewer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/tools/lookup"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

// maxSteps is how far one request steps.
const maxSteps = 100

type sessionAnswer struct {
	Name        string       `json:"name"`
	Sessions    []string     `json:"sessions"`
	Game        string       `json:"game"`
	GameVersion string       `json:"game_version"`
	Build       string       `json:"build"`
	Seed        uint64       `json:"seed,string"`
	Started     time.Time    `json:"started"`
	FirstSeq    uint64       `json:"first_seq"`
	LastSeq     uint64       `json:"last_seq"`
	Opening     uint64       `json:"opening"`
	Start       float64      `json:"start"`
	End         float64      `json:"end"`
	Bytes       int64        `json:"bytes"`
	Ending      string       `json:"ending"`
	HasCode     bool         `json:"has_code"`
	Crash       *crashAnswer `json:"crash,omitempty"`
	Find        string       `json:"find,omitempty"` // what the log ends in, if the explorer has made it
	Redacted    bool         `json:"redacted"`
}

// crashAnswer is the input during which this session, or the one before it, died.
type crashAnswer struct {
	Session  string       `json:"session"`
	After    uint64       `json:"after"`
	Unlogged int          `json:"unlogged"`
	Input    row          `json:"input"`
	Running  state.SaveID `json:"running,omitzero"`
	Type     string       `json:"type"` // of the component that was running
	Own      bool         `json:"own"`
}

func (s *session) findCrash() *crashAnswer {
	c, _ := lookup.RecentCrash(s.log) // a damaged record of it must not hide the session
	if c == nil {
		return nil
	}
	answer := &crashAnswer{c.Session, c.After, c.Unlogged, rowOf(&c.Input, longText), c.Running, clip(c.RunningType, shortText), c.Session == s.log.Header().Session}
	if answer.Own {
		answer.Session = s.name
	}
	return answer
}

// describe takes in what was written since the last call, and sums up the session.
func (s *session) describe(r *request) error {
	if _, err := s.log.Refresh(); err != nil {
		return err
	}
	s.summary.wake()
	names, err := s.all.names()
	if err != nil {
		return err
	}
	h, info, find := s.log.Header(), s.log.Info(), ""
	if h.Find != nil {
		find = clip(cmp.Or(h.Find.What, h.Find.Kind), longText)
	}
	return r.send(sessionAnswer{
		Name: s.name, Sessions: append([]string{}, names...), HasCode: s.game != nil, Find: find, Crash: s.crash[info.Live](),
		Game: clip(h.Game, shortText), GameVersion: clip(h.GameVersion, shortText), Seed: h.Seed, Started: h.Started,
		Build:    clip(fmt.Sprintf("Reprise %s, %s, %s/%s", h.Reprise, h.Go, h.GOOS, h.GOARCH), shortText),
		FirstSeq: info.FirstSeq, LastSeq: info.LastSeq, Opening: s.opening(info),
		Start: info.Start.Seconds(), End: info.End.Seconds(), Bytes: info.Bytes, Ending: endingOf(info), Redacted: h.Redacted,
	})
}

func endingOf(info eventlog.Info) string {
	switch {
	case info.Live:
		return "live"
	case info.Sealed:
		return "sealed"
	}
	return "unsealed"
}

// opening returns the last seq that has a game to show. The last step of a
// session that quit has torn everything down.
func (s *session) opening(info eventlog.Info) uint64 {
	if info.Sealed && info.Next == "" {
		if last, err := s.log.Step(info.LastSeq); err == nil {
			return max(info.FirstSeq, last.Input().Seq-1)
		}
	}
	return info.LastSeq
}

type position struct {
	Session string  `json:"session"`
	Seq     uint64  `json:"seq"`
	Time    float64 `json:"time"`
}

// locate finds the seq that is some steps away from a position. A seq
// outside this session leads into the one that has it.
func (s *session) locate(r *request) error {
	seq, err := lookup.Position(s.log, r.text("at"))
	if err != nil {
		return err
	}
	log, name := s.log, s.name
	if info := log.Info(); seq < info.FirstSeq || seq > info.LastSeq {
		if log, err = s.holding(seq); err != nil {
			return err
		}
		defer log.Close()
		name = s.all.nameOf(lookup.Kept(log).Name)
	}
	info := log.Info()
	step, err := log.Step(seq)
	for steps := max(-maxSteps, min(maxSteps, param(r, "steps", strconv.Atoi))); steps != 0 && err == nil; {
		if steps > 0 {
			seq, steps = min(info.LastSeq, step.LastSeq()+1), steps-1
		} else {
			seq, steps = max(info.FirstSeq, step.Input().Seq-1), steps+1
		}
		if step, err = log.Step(seq); err == nil {
			seq = step.Input().Seq
		}
	}
	if err != nil {
		return err
	}
	return r.send(position{name, seq, step.Time.Seconds()})
}

// holding opens the parent of this session, or the later session, that has a seq. The caller closes it.
func (s *session) holding(seq uint64) (*replay.Log, error) {
	log, err := lookup.Holding(s.log, seq)
	if !errors.Is(err, replay.ErrOutside) || seq < s.log.Info().FirstSeq {
		return log, err
	}
	names, _ := s.log.Sessions() // without them, err stands
	for _, name := range names[slices.Index(names, lookup.Kept(s.log).Name)+1:] {
		later, failed := s.log.Session(name)
		if failed != nil {
			continue
		}
		if info := later.Info(); info.FirstSeq <= seq && seq <= info.LastSeq && later.Header().Game == s.log.Header().Game {
			return later, nil
		}
		later.Close()
	}
	return nil, err
}
