package jetstream

import (
	"context"
	"errors"
	"fmt"
	"os"

	natsgo "github.com/nats-io/nats.go"
)

// A game has forked if a node went on from a stream that had lost its end, and a
// folder with that end turns up later. Both sides have acknowledged inputs, so
// only a person can choose. The node that finds out puts an objection in the
// stream. That fences the host, and no node goes on with such a stream.

var errForked = errors.New("the game has forked")

// stranger is the error for a folder whose game the stream does not continue.
type stranger struct {
	space   *space
	log     string // the folder's newest
	seq     uint64 // the last in that
	objects bool   // this very cluster has acknowledged it
}

func (e stranger) Error() string {
	return fmt.Sprintf("%s, which reaches seq %d, is no part of the game in the cluster's namespace %q. The folder was left as it is\n"+
		"to join the cluster's game, keep this folder and run the node in another\n"+
		"to replace the cluster's game with this folder's: %s", e.log, e.seq, e.space.subjects, e.space.howToReplace())
}

func (s *space) howToReplace() string {
	return fmt.Sprintf("stop every node, keep the cluster's game with \"reprise replay pull URL/%s FOLDER --all\", "+
		"delete the stream with \"nats stream rm %s\", and start the first node in the folder that is to go on", s.subjects, s.streamName())
}

// object stops the game on the cluster, and returns why.
func (e stranger) object(ctx context.Context) error {
	machine, _ := os.Hostname() // it only helps to find the folder
	why := fmt.Sprintf("the cluster lost acknowledged inputs and went on without them, and %s on the machine %q holds them, up to seq %d", e.log, machine, e.seq)
	err := persist(ctx, func(ctx context.Context) error {
		_, err := e.space.api.Publish(ctx, e.space.subject(kindObjection), []byte(why))
		return err
	})
	if err != nil {
		return errors.Join(e, err)
	}
	return e.space.forked([]byte(why))
}

// objection returns an error if the stream has one.
func (s *space) objection(ctx context.Context) error {
	msg, err := s.leader.GetLastMsg(s.streamName(), s.subject(kindObjection), natsgo.Context(ctx))
	if errors.Is(err, natsgo.ErrMsgNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return s.forked(msg.Data)
}

func (s *space) forked(why []byte) error {
	return final{fmt.Errorf("%w: %.2000s\nno node goes on until you choose that folder's game or the cluster's: %s. Keep the other side's folders, and give their nodes new ones",
		errForked, why, s.howToReplace())}
}

// behind is the error for a node that can tell that neither it nor the cluster has the whole game.
func (s *space) behind(format string, args ...any) error {
	return final{fmt.Errorf("%s, and this folder cannot make up for that\n"+
		"first start the node whose folder holds the game, which restores the cluster\n"+
		"if no folder does, delete the streams %s and %s with \"nats stream rm\": the first node then goes on from what its folder has",
		fmt.Sprintf(format, args...), s.streamName(), s.objectsStream())}
}
