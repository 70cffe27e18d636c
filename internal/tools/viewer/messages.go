package viewer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

const (
	usualRows = 50
	maxRows   = 1000

	// A page is searched in windows of seqs that grow up to maxWindow. After
	// searchTime it is sent as it is, and the page asks for the rest.
	maxWindow  = 1 << 17
	searchTime = 60 * time.Millisecond
)

// row is a message in a list.
type row struct {
	Seq     uint64  `json:"seq"`
	Input   uint64  `json:"input"`
	Time    float64 `json:"time"`
	Kind    string  `json:"kind"`
	Subject string  `json:"subject"`
	Source  string  `json:"source"`
	Data    string  `json:"data"`
	Error   string  `json:"error,omitempty"`
}

// rowOf keeps limit bytes of the payload and of the error.
func rowOf(m *replay.Message, limit int) row {
	r := row{
		Seq: m.Seq, Input: m.Input, Time: m.Time.Seconds(), Kind: m.Kind.String(),
		Subject: clip(m.Subject(), shortText), Source: clip(m.Source, shortText), Data: cmp.Or(clip(m.Data, limit), "{}"),
	}
	if m.Err != nil {
		r.Error = fmt.Sprintf("%d %s", m.Err.Code, clip(m.Err.Text, limit))
	}
	return r
}

type pageAnswer struct {
	Messages []row  `json:"messages"`
	Next     uint64 `json:"next"` // the nearest seq that was not searched
	Trouble  string `json:"trouble,omitempty"`
}

// messages lists the matches from a seq on, or back from it.
func (s *session) messages(r *request) error {
	f, err := filterOf(r)
	if err != nil {
		return err
	}
	info, limit := s.log.Info(), r.limit("limit", usualRows, maxRows)
	page, search := pageAnswer{Messages: []row{}, Next: max(r.seq("from"), info.FirstSeq)}, s.searchOn
	if r.flag("back") {
		page.Next, search = min(r.seq("from"), info.LastSeq), s.searchBack
	}
	started := time.Now()
	for window := uint64(limit); page.Next >= info.FirstSeq && page.Next <= info.LastSeq; window = min(8*window, maxWindow) {
		if err := search(r.Context(), &page, f, window, limit); errors.Is(err, state.ErrDamaged) {
			page.Trouble = textOf(err)
		} else if err != nil {
			return err
		}
		if len(page.Messages) == limit || page.Trouble != "" || time.Since(started) > searchTime {
			break
		}
	}
	return r.send(page)
}

type countAnswer struct {
	Count    uint64 `json:"count"`
	Searched uint64 `json:"searched"` // the last seq
	Trouble  string `json:"trouble,omitempty"`
}

// matches counts the matches from a seq on, and now and then sends how far it has come.
func (s *session) matches(r *request) error {
	f, err := filterOf(r)
	if err != nil {
		return err
	}
	info := s.log.Info()
	answer := countAnswer{Searched: max(r.seq("from"), info.FirstSeq) - 1}
	for ; answer.Searched < info.LastSeq; answer.Searched = f.To {
		if r.due() && f.To != 0 {
			_ = r.send(answer) // a lost browser cancels the context
		}
		f.From, f.To = answer.Searched+1, min(answer.Searched+maxWindow, info.LastSeq)
		for _, err := range s.log.Messages(r.Context(), f) {
			if errors.Is(err, state.ErrDamaged) {
				answer.Trouble = textOf(err)
				return r.send(answer)
			} else if err != nil {
				return err
			}
			answer.Count++
		}
	}
	return r.send(answer)
}

func filterOf(r *request) (replay.Filter, error) {
	f := replay.Filter{Text: r.text("text"), Source: r.text("source"), ID: r.id("involving")}
	if kind := r.text("kind"); kind == "refused" {
		f.Refused = true
	} else if f.Kind, _ = valid.Kind(kind); f.Kind == 0 && kind != "" {
		return f, fmt.Errorf("%.80q is not a kind of message", kind)
	}
	for _, word := range strings.Fields(strings.ReplaceAll(r.text("subject"), ",", " ")) {
		pattern, hide := strings.CutPrefix(word, "-")
		if bus.CheckName("domain", pattern) == nil {
			pattern += ".*"
		}
		if hide {
			f.Except = append(f.Except, pattern)
		} else {
			f.Subjects = append(f.Subjects, pattern)
		}
	}
	return f, nil
}

// searchOn adds the matches of the next window to the page, up to limit in all.
func (s *session) searchOn(ctx context.Context, page *pageAnswer, f replay.Filter, window uint64, limit int) error {
	f.From, f.To = page.Next, min(page.Next+window-1, s.log.Info().LastSeq)
	for m, err := range s.log.Messages(ctx, f) {
		if err != nil {
			return err
		}
		page.Messages, page.Next = append(page.Messages, rowOf(m, shortText)), m.Seq+1
		if len(page.Messages) == limit {
			return nil
		}
	}
	page.Next = f.To + 1
	return nil
}

// searchBack is searchOn for the window before.
func (s *session) searchBack(ctx context.Context, page *pageAnswer, f replay.Filter, window uint64, limit int) error {
	f.From, f.To = max(page.Next+1, s.log.Info().FirstSeq+window)-window, page.Next
	var found []row
	next := f.From - 1
	for m, err := range s.log.Messages(ctx, f) {
		if err != nil {
			return err
		}
		if found = append(found, rowOf(m, shortText)); len(found)+len(page.Messages) > limit {
			next, found = found[0].Seq, found[1:]
		}
	}
	page.Messages, page.Next = slices.Insert(page.Messages, 0, found...), next
	return nil
}
