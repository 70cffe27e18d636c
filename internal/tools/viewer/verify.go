package viewer

import (
	"fmt"
	"strings"

	"github.com/reprise/reprise/replay"
)

type verdict struct {
	Done       bool        `json:"done"`
	Progress   float64     `json:"progress"`
	Messages   uint64      `json:"messages"`
	Divergence *divergence `json:"divergence,omitempty"`
	Broken     *broken     `json:"broken,omitempty"`
	Unverified []string    `json:"unverified,omitempty"`
}

type divergence struct {
	Seq         uint64       `json:"seq"`
	What        string       `json:"what"`
	Differences []difference `json:"differences"`
	More        int          `json:"more"` // differences that are not listed
	Notes       []string     `json:"notes"`
}

// broken is the first step after which an invariant does not hold.
type broken struct {
	Invariant string `json:"invariant"`
	Process   string `json:"process,omitempty"`
	Cause     string `json:"cause"`
	Input     row    `json:"input"`
}

type difference struct {
	What     string `json:"what"`
	Recorded string `json:"recorded,omitempty"`
	Replayed string `json:"replayed,omitempty"`
}

// verify replays the session. It sends its progress, and then what it found.
func (s *session) verify(r *request) error {
	if s.game == nil {
		return errNoCode
	}
	result, err := replay.Verify(r.Context(), s.game, s.log, replay.VerifyOptions{Progress: func(done, total uint64) {
		if r.due() {
			_ = r.send(verdict{Progress: float64(done) / float64(total)}) // a lost browser cancels the context
		}
	}})
	if err != nil {
		return err
	}
	answer := verdict{Done: true, Progress: 1, Messages: result.Messages, Unverified: result.Unverified}
	if result.Divergence != nil {
		answer.Divergence = divergenceOf(result.Divergence)
	}
	if b := result.Broken; b != nil {
		answer.Broken = &broken{b.Invariant, b.Process, clip(b.Cause, longText), rowOf(&b.Input, shortText)}
	}
	return r.send(answer)
}

func divergenceOf(d *replay.Divergence) *divergence {
	answer := &divergence{Seq: d.Seq, What: "(" + d.Place() + ")", Differences: []difference{}, More: d.More, Notes: d.Remarks()}
	if one, other := routeOf(d.Recorded), routeOf(d.Replayed); one != other {
		answer.Differences = append(answer.Differences, difference{"message", one, other})
	}
	for _, each := range d.Differences {
		owner := "message"
		if each.Component != nil {
			owner = each.String()
		}
		what := strings.TrimSpace(owner + " " + clip(each.Field, shortText))
		recorded, replayed := clipPair(each.Recorded, each.Replayed, shortText)
		answer.Differences = append(answer.Differences, difference{what, recorded, replayed})
	}
	return answer
}

// routeOf names a message in JSON, or returns "" for none.
func routeOf(m *replay.Message) string {
	if m == nil {
		return ""
	}
	return fmt.Sprintf("%q", m.Kind.String()+" "+clip(m.Subject(), shortText))
}
