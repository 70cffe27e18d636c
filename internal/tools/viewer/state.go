package viewer

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/internal/tools/lookup"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

const (
	// maxPicture is the size of the largest picture, in bytes.
	maxPicture = 4 << 20
	// usualChanged is how many changed components are listed above the state, until the user asks for more.
	usualChanged = 30
)

type stateAnswer struct {
	Exact   bool         `json:"exact"`
	Basis   replay.Basis `json:"basis"` // the weakest of the parts
	Parts   []partAnswer `json:"parts"`
	Input   uint64       `json:"input"`
	Through uint64       `json:"through"`

	Tree    tree   `json:"tree"`
	Picture string `json:"picture,omitempty"`
	Trouble string `json:"trouble,omitempty"`
}

type partAnswer struct {
	replay.Part
	Exact   bool       `json:"exact"`
	Meaning string     `json:"meaning"`
	Changes diffAnswer `json:"changes"`
}

// state shows the components just after a step. They come from the game's code
// where that does what was recorded, and otherwise, or if the page cannot wait,
// from the log alone.
func (s *session) state(r *request) error {
	ctx, seq, open := r.Context(), r.seq("seq"), param(r, "open", decode[opened])
	step, err := s.log.Step(seq)
	if err != nil {
		return err
	}
	answer := stateAnswer{Input: step.Input().Seq}
	var now *replay.State
	if s.game != nil && !r.flag("recorded") {
		now, err = s.replayed(ctx, seq, &answer)
	}
	_, unplayable := errors.AsType[*replay.Divergence](err)
	if now == nil && (err == nil || unplayable) {
		now, err = s.log.StateAt(ctx, seq)
	}
	if err != nil {
		return err
	}
	now.Parts[0].Diverges = now.Parts[0].Diverges || unplayable

	var changes []records.Difference
	for _, part := range now.Parts {
		own := func(list []state.Record) []state.Record {
			return slices.DeleteFunc(slices.Clone(list), func(r state.Record) bool { return now.Part(r.Process) != part })
		}
		diffs, err := records.Diff(own(now.Before), own(now.After))
		if err != nil {
			return err
		}
		changes = append(changes, diffs...)
		answer.Parts = append(answer.Parts, partAnswer{part, part.Basis.Exact(), part.String(), open.diff(diffs, usualChanged, shortText)})
	}
	slices.SortFunc(changes, func(a, b records.Difference) int { return a.ID.Compare(b.ID) })
	answer.Exact, answer.Basis, answer.Through = now.Exact, now.Basis, now.Through
	answer.Tree = treeOf(r, now.Records, s.summary.scenesAt(now.AsOf), changes)
	return r.send(answer)
}

// replayed runs the game to seq, and puts its picture in the answer.
func (s *session) replayed(ctx context.Context, seq uint64, answer *stateAnswer) (now *replay.State, err error) {
	err = s.play(ctx, func(player *replay.Player) (err error) {
		if now, err = player.SurestAt(ctx, seq); err != nil || now.Parts[0].Diverges {
			return err
		}
		switch picture, err := player.Picture(); {
		case err != nil:
			answer.Trouble = "The game could not draw this moment: " + textOf(err)
		case len(picture) > maxPicture:
			answer.Trouble = fmt.Sprintf("The game's picture has %d bytes, and the limit is %d.", len(picture), maxPicture)
		default:
			answer.Picture = picture
		}
		return nil
	})
	return now, err
}

// fork sends a moment as the file of a slot. A header says what is not exact in it.
func (s *session) fork(r *request) error {
	seq := r.seq("seq")
	name := fmt.Sprintf("seq-%d", seq)
	var slot *state.Slot
	var doubts []string
	err := s.play(r.Context(), func(player *replay.Player) (err error) {
		if err = player.Seek(r.Context(), seq); err == nil {
			doubts, err = lookup.ForkDoubts(r.Context(), player)
		}
		if err == nil {
			slot, err = player.Fork(name)
		}
		return err
	})
	if _, diverged := errors.AsType[*replay.Divergence](err); diverged {
		err = errors.New("this build does not reproduce this part of the log, so it cannot make a slot of it: choose a moment before the first divergence")
	}
	if err = errors.Join(r.bad, err); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "reprise-view-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	store := savestore.New(dir)
	if err := store.Write(slot, 0); err != nil {
		return err
	}
	r.out.Header().Set("Reprise-Doubts", url.PathEscape(strings.Join(doubts, "; ")))
	r.out.Header().Set("Content-Type", "application/octet-stream")
	r.out.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="%s.db"`, name))
	http.ServeFile(r.out, r.Request, store.Path(name))
	return nil
}
