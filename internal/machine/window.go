package machine

import (
	"slices"
	"sort"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
)

// ration is a limit that senders share. Once more than limit is used, use is cut
// back to budget. Whoever uses the most gives up its oldest first, so a flood
// costs only its sender. If that is not enough, since nobody is left with more
// than floor, the oldest of all go.
type ration struct {
	use                  func(*image.Sending) int
	limit, budget, floor int
	ofReplies            bool // only the reply is given up, and a resend still applies once
}

// rations are the window in which a resent id is known.
var rations = [...]ration{
	// Trusted senders are few: the owner and the adapter each keep 65,536 ids, whatever players send.
	{use: func(s *image.Sending) int { return 1 - playersID(s) }, limit: 2*65_536 + 16_384, budget: 2 * 65_536},
	// A player keeps its last 256 until 512 other players have sent ids since.
	{use: playersID, limit: 512*256 + 16_384, budget: 512 * 256, floor: 256},
	{use: replySize, limit: 20 << 20, budget: 16 << 20, ofReplies: true},
}

func playersID(s *image.Sending) int {
	if strings.HasPrefix(s.Source, bus.PlayerPrefix) {
		return 1
	}
	return 0
}

func replySize(s *image.Sending) int {
	if s.Err == nil || s.Err.Text == givenUp {
		return len(s.Answer)
	}
	return len(s.Answer) + len(s.Err.Text)
}

// A reply that was given up is kept as an error with this text. A refusal keeps its code, and an answer gets codeGone.
const (
	givenUp  = "…"
	codeGone = 410
)

// firstReply returns what a resend is told.
func firstReply(s *image.Sending) bus.Reply {
	reply := bus.Reply{Seq: s.Seq, Data: s.Answer, Err: s.Err}
	switch {
	case s.Err == nil || s.Err.Text != givenUp:
	case s.Err.Code == codeGone:
		reply.Err = s.Err.Withf("this id was answered at seq %d, and the game no longer keeps that answer: ask again under a new id", s.Seq)
	default:
		reply.Err = s.Err.Withf("this id was refused at seq %d, and the game no longer keeps the reason: the log has it", s.Seq)
	}
	return reply
}

func (o *once) count(s *image.Sending, sign int) {
	for i := range rations {
		o.used[i] += sign * rations[i].use(s)
	}
}

// trim holds each ration to its limit.
func (o *once) trim() {
	for i := range rations {
		r := &rations[i]
		if o.used[i] <= r.limit {
			continue
		}
		bySender := map[string]int{}
		for _, s := range o.Recent {
			bySender[s.Source] += r.use(s)
		}
		share := r.share(bySender)
		o.giveUp(r, func(s *image.Sending) bool {
			over := bySender[s.Source] > share
			bySender[s.Source] -= r.use(s)
			return over
		})
		o.giveUp(r, func(*image.Sending) bool { return o.used[i] > r.budget })
	}
}

// share returns the most that any one sender may keep.
func (r *ration) share(bySender map[string]int) int {
	return max(r.floor, sort.Search(r.budget, func(share int) bool {
		total := 0
		for _, used := range bySender {
			total += min(used, share+1)
		}
		return total > r.budget
	}))
}

// giveUp asks of each sending that uses a ration, oldest first, whether it goes.
func (o *once) giveUp(r *ration, goes func(*image.Sending) bool) {
	o.Recent = slices.DeleteFunc(o.Recent, func(s *image.Sending) bool {
		switch {
		case r.use(s) == 0 || !goes(s):
			return false
		case !r.ofReplies:
			o.unindex(s)
			return true
		case s.Err != nil:
			o.setReply(s, nil, &bus.Error{Code: s.Err.Code, Text: givenUp})
		default:
			o.setReply(s, nil, &bus.Error{Code: codeGone, Text: givenUp})
		}
		return false
	})
}
