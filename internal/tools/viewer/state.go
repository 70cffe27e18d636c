package viewer

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"

	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

const (
	// maxPicture is the size of the largest picture, in bytes.
	maxPicture = 4 << 20
	// maxChanged is how many changed components are listed above the state.
	maxChanged = 30
)

type stateAnswer struct {
	Exact    bool   `json:"exact"`
	Replayed bool   `json:"replayed"`
	Since    uint64 `json:"since"`
	AsOf     uint64 `json:"as_of"`
	Input    uint64 `json:"input"`
	Through  uint64 `json:"through"`

	Tree    tree       `json:"tree"`
	Changes diffAnswer `json:"changes"`
	Picture string     `json:"picture,omitempty"`
	Trouble string     `json:"trouble,omitempty"`
}

// state shows the components just after a step. They come from the game's code
// where that does what was recorded, and otherwise, or if the page cannot wait,
// from the log's captures.
func (s *session) state(r *request) error {
	ctx, seq := r.Context(), r.seq("seq")
	step, err := s.log.Step(seq)
	if err != nil {
		return err
	}
	answer := stateAnswer{Input: step.Input().Seq}
	var now *replay.State
	if s.game != nil && !r.flag("recorded") {
		now, err = s.replayed(ctx, seq, &answer)
		if d, diverged := errors.AsType[*replay.Divergence](err); diverged {
			answer.Trouble = fmt.Sprintf("This build diverges at seq %d, so this is the state as it was recorded.", d.Seq)
		} else if err != nil {
			return err
		}
		answer.Replayed = err == nil
	}
	if !answer.Replayed {
		if now, err = s.log.StateAt(ctx, seq); err != nil {
			return err
		}
	}
	changes, err := records.Diff(now.Before, now.After)
	if err != nil {
		return err
	}
	answer.Exact, answer.Since, answer.AsOf, answer.Through = now.Exact, now.Since, now.AsOf, now.Through
	answer.Tree = treeOf(r, now.Records, s.summary.scenesAt(now.AsOf), changes)
	answer.Changes = diffOf(changes, maxChanged, shortText)
	return r.send(answer)
}

// replayed runs the game to seq, and puts its picture in the answer.
func (s *session) replayed(ctx context.Context, seq uint64, answer *stateAnswer) (now *replay.State, err error) {
	err = s.play(ctx, func(player *replay.Player) (err error) {
		if now, err = player.StateAt(ctx, seq); err != nil {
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

// fork sends a moment as the file of a slot.
func (s *session) fork(r *request) error {
	seq := r.seq("seq")
	name := fmt.Sprintf("seq-%d", seq)
	var slot *state.Slot
	err := s.play(r.Context(), func(player *replay.Player) (err error) {
		if err = player.Seek(r.Context(), seq); err == nil {
			slot, err = player.Fork(name)
		}
		return err
	})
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
	r.out.Header().Set("Content-Type", "application/octet-stream")
	r.out.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="%s.db"`, name))
	http.ServeFile(r.out, r.Request, store.Path(name))
	return nil
}
