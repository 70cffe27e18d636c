package machine

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/image"
)

// sendings drives a once as a host does.
type sendings struct {
	*once
	seq uint64
}

func newSendings() *sendings {
	return &sendings{once: newOnce(image.Once{Streams: map[string]*image.Stream{}})}
}

func (s *sendings) send(source string, id int, refusal *bus.Error) {
	s.seq++
	s.remember(&bus.Step{Messages: []bus.Message{{Seq: s.seq, Source: source, ID: strconv.Itoa(id), Err: refusal}}})
}

// resend returns the first reply, or nil if the input would apply again.
func (s *sendings) resend(source string, id int) *bus.Reply {
	if duplicate, is := errors.AsType[*Duplicate](s.check(&bus.Message{Source: source, ID: strconv.Itoa(id)})); is {
		return &duplicate.Reply
	}
	return nil
}

func TestOneSendersIDsPushOutOnlyItsOwn(t *testing.T) {
	for _, flooder := range []string{"player:bob", bus.SourceOwner} {
		s := newSendings()
		for id := range 1000 {
			s.send("player:ann", id, nil)
			s.send(bus.SourceAdapter, id, nil)
		}
		const flood = 200_000
		for id := range flood {
			s.send(flooder, id, nil)
		}
		assert.NotNil(t, s.resend("player:ann", 0), flooder)
		assert.NotNil(t, s.resend(bus.SourceAdapter, 0), flooder)
		assert.NotNil(t, s.resend(flooder, flood-65_536), flooder)
		assert.Nil(t, s.resend(flooder, 0), flooder)
	}
}

func TestAPlayersLastIDsOutlastThoseOf511Others(t *testing.T) {
	s := newSendings()
	crowd := func(name string, players, each int) {
		for player := range players {
			for id := range each {
				s.send(fmt.Sprint("player:", name, player), id, nil)
			}
		}
	}
	s.send(bus.SourceOwner, 0, nil)
	crowd("earlier", 20_000, 10)
	crowd("ann", 1, 256)
	crowd("later", 511, 600)
	assert.NotNil(t, s.resend("player:ann0", 0))
	assert.NotNil(t, s.resend(bus.SourceOwner, 0))
	assert.LessOrEqual(t, len(s.Recent), 147_456+1)
}

func TestRefusalTextsCountAgainstTheLimit(t *testing.T) {
	s, short, long := newSendings(), bus.ErrRefused.Withf("no"), bus.ErrForbidden.Withf("%s", strings.Repeat("x", 2000))
	s.send("player:ann", 0, short)
	for id := range 30_000 {
		s.send("player:bob", id, long)
	}
	encoded, err := codec.Encode(s.Once)
	require.NoError(t, err)
	assert.Less(t, len(encoded), 22<<20)
	assert.Equal(t, short, s.resend("player:ann", 0).Err)
	assert.Equal(t, long, s.resend("player:bob", 29_999).Err)
	assert.ErrorIs(t, s.resend("player:bob", 0).Err, bus.ErrForbidden, "only the text is gone")

	// A machine that is restored from here on must forget the same things at the same steps.
	var known image.Once
	require.NoError(t, codec.Decode(encoded, &known))
	restored := &sendings{newOnce(known), s.seq}
	for id := range 5000 {
		s.send("player:cat", id, long)
		restored.send("player:cat", id, long)
	}
	assert.True(t, assert.ObjectsAreEqual(s.Recent, restored.Recent))
}
