package viewer

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

const (
	usualColumns = 500
	maxColumns   = 2048
	// maxCloseUp is the most messages that are read again to draw a zoomed-in
	// timeline. A longer stretch is drawn from the summary.
	maxCloseUp = 150_000
	// maxSources is how many sources the page's filter suggests.
	maxSources = 100
)

type timelineAnswer struct {
	From    float64      `json:"from"`
	Width   float64      `json:"width"`
	Lanes   []lane       `json:"lanes"`
	Marks   []markAnswer `json:"marks"`
	Sources []string     `json:"sources"`
	Domains []string     `json:"domains"`
	Bands   []string     `json:"bands"` // the kinds of mark that need a row of their own
	Read    position     `json:"read"`
	Trouble string       `json:"trouble,omitempty"`
}

type lane struct {
	Name   string   `json:"name"`
	Counts []uint32 `json:"counts"`
}

// timeline draws a stretch of the session as columns and marks.
func (s *session) timeline(r *request) error {
	part, err := s.stretch(r)
	if err != nil {
		return err
	}
	var closeUp *tally
	if n := part.messages(); n > 0 && n <= maxCloseUp && n < s.log.Info().Messages {
		if closeUp, err = s.count(r.Context(), part); err != nil {
			return err
		}
	}
	answer := s.summary.draw(part, closeUp, r.text("lanes"), r.limit("columns", usualColumns, maxColumns))
	answer.Read.Session = s.name
	return r.send(answer)
}

// nextMark sends the seq at which the nearest mark after a seq starts, or before it, or 0 if there is none.
func (s *session) nextMark(r *request) error {
	s.summary.mu.Lock()
	seq := s.summary.marks.next(r.seq("seq"), r.flag("back"))
	s.summary.mu.Unlock()
	return r.send(map[string]uint64{"seq": seq})
}

func (s *session) count(ctx context.Context, part stretch) (*tally, error) {
	t := newTally(part.first, time.Duration(part.from), 2*maxColumns) // only part's own axis is read
	for m, err := range s.log.Messages(ctx, replay.Filter{From: part.first, To: part.last}) {
		if errors.Is(err, state.ErrDamaged) { // the summary reports it
			break
		} else if err != nil {
			return nil, err
		}
		t.add(&m.Message, m.Time)
	}
	return t, nil
}

// draw takes the counts from closeUp if there is one. The lanes are always the
// whole session's, so that they stay in place under a zoom.
func (s *summary) draw(part stretch, closeUp *tally, lanes string, columns int) timelineAnswer {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := s.tally.by(lanes)
	counted := all
	if closeUp != nil {
		counted = closeUp.by(lanes)
	}
	start, width, counts := counted.along[part.axis].columns(part.from, part.to, columns)
	sources := slices.Sorted(maps.Keys(s.tally.processes.known))
	answer := timelineAnswer{
		From: float64(start) / part.axis.unit(), Width: float64(width) / part.axis.unit(),
		Lanes:   make([]lane, len(all.names)),
		Marks:   s.marks.within(part, (part.to-part.from)/int64(columns), moment{s.seq, s.time}),
		Sources: append([]string{}, head(sources, maxSources)...),
		Domains: append([]string{}, s.tally.domains.names...),
		Bands:   s.marks.bands(),
		Read:    position{Seq: s.seq, Time: s.time.Seconds()},
		Trouble: textOf(s.err),
	}
	for i, name := range all.names {
		answer.Lanes[i] = lane{name, []uint32{}}
	}
	for i, name := range counted.names {
		at := slices.Index(all.names, name)
		if at < 0 {
			at = slices.Index(all.names, otherLane)
		}
		if at >= 0 { // or else the summary has yet to get there
			answer.Lanes[at].Counts = sum(counts[i], answer.Lanes[at].Counts)
		}
	}
	return answer
}

// sum adds more, which is empty or as long as counts, to counts.
func sum(counts, more []uint32) []uint32 {
	for i, n := range more {
		counts[i] += n
	}
	return counts
}
