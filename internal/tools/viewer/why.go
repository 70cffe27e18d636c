package viewer

import (
	"fmt"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

const (
	// maxEffects is how many effects of a message the page lists.
	maxEffects = 300
	// nearby is how many seqs are searched for effects while the cursor moves.
	nearby = 500
)

type whyAnswer struct {
	Message     detail   `json:"message"`
	Causes      []row    `json:"causes"`
	Effects     []effect `json:"effects"`
	MoreCauses  bool     `json:"more_causes"`
	MoreEffects bool     `json:"more_effects"`
	Searched    uint64   `json:"searched"`
	Trouble     string   `json:"trouble,omitempty"`
}

type detail struct {
	row
	Cause    uint64       `json:"cause"`
	From     state.SaveID `json:"from,omitzero"`
	To       state.SaveID `json:"to,omitzero"`
	Audience string       `json:"audience,omitempty"`
	ID       string       `json:"id,omitempty"`
	Stream   string       `json:"stream,omitempty"`
	Deferred bool         `json:"deferred,omitempty"`
}

type effect struct {
	row
	Depth int `json:"depth"`
}

// why shows one message in full, with its causes and effects.
func (s *session) why(r *request) error {
	var reach uint64
	if r.flag("nearby") {
		reach = nearby
	}
	chain, err := s.log.Why(r.Context(), r.seq("seq"), reach)
	if err != nil {
		return err
	}
	m := &chain.Message
	answer := whyAnswer{
		Message: detail{
			row: rowOf(m, bus.MaxPayload), Cause: m.Cause, From: m.From, To: m.To,
			Audience: clip(m.Audience, shortText), ID: clip(m.ID, shortText), Deferred: m.Deferred,
		},
		Causes: []row{}, Effects: []effect{}, Searched: chain.Searched, Trouble: textOf(chain.Damage),
		MoreCauses: chain.MoreCauses, MoreEffects: chain.MoreEffects || len(chain.Effects) > maxEffects,
	}
	if m.Stream != "" {
		answer.Message.Stream = fmt.Sprintf("#%d of %s", m.N, clip(m.Stream, shortText))
	}
	for _, cause := range chain.Causes {
		answer.Causes = append(answer.Causes, rowOf(&cause, shortText))
	}
	for _, e := range head(chain.Effects, maxEffects) {
		answer.Effects = append(answer.Effects, effect{rowOf(&e.Message, shortText), e.Depth})
	}
	return r.send(answer)
}
